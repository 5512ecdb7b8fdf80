"""Rounding weights: symmetric, with a scale for each output channel, each group or the whole tensor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log, prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.scalars import Array, ScalarType, f32
from qdq_dialect.fused import Blocks
from qdq_dialect.interpreter.blocks import scaled
from qdq_dialect.quant import QuantizedType
from qdq_dialect.quant.blocks import PACKED_BITS, pack, split_shape, unpack, within_dims
from qdq_dialect.stablehlo.attributes import Dims
from qdq_passes.rewriting import Builder, Expr
from qdq_passes.transforms.blocks.building import build_dequantize

GROUP_SIZE = 32
LEAST_SCALE = float(np.finfo(np.float32).tiny)
"""XLA flushes anything less to zero."""
_NIBBLE = ScalarType.integer(PACKED_BITS)
_GROUP_STEPS = (-9.0, -8.5, -8.0, -7.5, -7.0, 7.0, 7.5)
"""What the greatest weight of a group may be worth. A scale of either sign can put it on the longer side of zero."""
_PIECE = 1 << 16
"""So many weights are worked on at once, in the cache and with no copy of the whole."""


@dataclass(frozen=True)
class ChannelWeights:
    """Integers of a quantized type."""

    data: Array
    element: QuantizedType
    factor: Array | None = None
    """What the type lacks of each scale, laid out as the weights. It has one dimension of scales at most."""

    @property
    def limits(self) -> tuple[int, int]:
        return self.element.storage_min, self.element.storage_max

    @property
    def steps(self) -> Array:
        """The scale of each weight, `factor` included."""
        scales, _ = self.element.parameters(self.data.ndim)
        return (scales if self.factor is None else scales * self.factor).astype(self.element.expressed.dtype)

    def with_integers(self, integers: Array) -> ChannelWeights:
        return replace(self, data=integers.astype(self.data.dtype))

    def no_finer_than(self, least: Array, powers_of_two: bool) -> ChannelWeights:
        """Rounded again in the channels whose steps are less than `least`, which is laid out as the weights."""
        if (least <= self.steps).all():
            return self
        least, old = (up_to_power_of_two(least) if powers_of_two else least).astype(self.steps.dtype), self.steps
        channels = tuple(dim for dim in range(self.data.ndim) if max(least.shape[dim], old.shape[dim]) > 1)
        return _at_scales(self.real(), np.maximum(old, least), channels, self.element.storage)

    def real(self) -> Array:
        """The weights that the layer computes with."""
        return np.asarray(self.data * self.steps)

    def build(self, build: Builder) -> Expr:
        """The dequantized constant, without `factor`."""
        type = TensorType(self.data.shape, self.element)
        stored = build.make(hlo.ConstantOp, (), type, value=DenseAttr.of(self.data, self.element.storage))
        return build.make(hlo.UniformDequantizeOp, [stored], type.with_element(self.element.expressed))


@dataclass(frozen=True)
class GroupWeights:
    """Integers of four bits, two to a byte, with a scale for each group. It has the methods of `ChannelWeights`."""

    packed: DenseAttr
    scales: Array
    block_shape: Shape
    type: TensorType
    """Of the float weights."""

    factor = None
    limits = _NIBBLE.min, _NIBBLE.max

    @property
    def steps(self) -> Array:
        return self._times_scales(np.broadcast_to(np.int8(1), self.type.shape))

    def with_integers(self, integers: Array) -> GroupWeights:
        return replace(self, packed=DenseAttr.of(pack(integers.astype(np.int8))))

    def real(self) -> Array:
        return self._times_scales(unpack(self.packed.array, self.type.shape[-1]))

    def _times_scales(self, integers: Array) -> Array:
        return scaled(integers, self.block_shape, self.scales.astype(self.type.stored.dtype))

    def build(self, build: Builder) -> Expr:
        stored, scales = build.dense(self.packed).value, build.dense(DenseAttr.of(self.scales)).value
        blocks = Blocks(stored, scales, None, self.block_shape, self.type.shape, is_packed=True)
        return build.expr(build_dequantize(build, blocks, self.type.stored))


StoredWeights = ChannelWeights | GroupWeights


def round_weights(
    weights: Array, channels: Dims, bits: int, group_size: int = GROUP_SIZE, powers_of_two: bool = False
) -> StoredWeights:
    if bits == PACKED_BITS and weights.ndim:
        return in_groups(weights, group_shape(weights.shape, channels, group_size))
    return per_channel(weights, channels, bits, powers_of_two)


def per_channel(weights: Array, channels: Dims, bits: int, powers_of_two: bool = False) -> ChannelWeights:
    """Round to nearest, with a scale for each index along `channels`, or with one if there are none."""
    storage = ScalarType.integer(bits)
    scales = scales_for(peaks_along(weights, channels), storage.max)
    return _at_scales(weights, up_to_power_of_two(scales) if powers_of_two else scales, channels, storage)


def up_to_power_of_two(scales: Array) -> Array:
    mantissas, exponents = np.frexp(scales)
    return np.asarray(np.ldexp(np.where(mantissas > 0.5, 1, mantissas), exponents), scales.dtype)


def _at_scales(weights: Array, scales: Array, channels: Dims, storage: ScalarType) -> ChannelWeights:
    axis = max(reversed(channels), key=weights.shape.__getitem__, default=None)
    shared = scales.max(tuple(dim for dim in channels if dim != axis), keepdims=True)
    limits = (-storage.max, storage.max)
    element = QuantizedType(storage, shared.ravel(), expressed=ScalarType.of(weights.dtype), axis=axis, limits=limits)
    factor = None if (scales == shared).all() else scales / shared
    return ChannelWeights(nearest_integers(weights, scales, storage), element, factor)


def nearest_integers(weights: Array, scales: Array, storage: ScalarType) -> Array:
    """In the symmetric range of `storage`."""
    integers, (weights, scales) = np.empty(weights.shape, storage.dtype), np.broadcast_arrays(weights, scales)
    for piece in pieces(weights) if weights.ndim else [...]:
        integers[piece] = np.clip(np.rint(weights[piece] / scales[piece]), -storage.max, storage.max)
    return integers


def pieces(array: Array) -> Iterator[slice]:
    """Runs of the first dimension."""
    step = max(_PIECE // prod(array.shape[1:]), 1)
    return (slice(start, start + step) for start in range(0, len(array), step))


def group_shape(shape: Shape, channels: Dims, group_size: int) -> Shape:
    """A run of weights that are summed together: whole last dimensions, and a divisor of the one before.

    Its size is the nearest to `group_size`, but not under a quarter of it, where the scales would outweigh the weights.
    """
    choices = [(1,) * len(shape)]
    for dim in (dim for dim in reversed(range(len(shape))) if dim not in channels):
        whole = choices[-1]
        divisors = (size for size in range(1, shape[dim] + 1) if shape[dim] % size == 0)
        choices += [(*whole[:dim], size, *whole[dim + 1 :]) for size in divisors]
    large = [block for block in choices if 4 * prod(block) >= group_size]
    return min(large, key=lambda block: abs(log(prod(block) / group_size)), default=choices[-1])


def in_groups(weights: Array, block_shape: Shape) -> GroupWeights:
    """Round to four bits, at the scale that leaves each group the least error. Scales of f32 weights have 16 bits."""
    real, within = ScalarType.of(weights.dtype), within_dims(block_shape)
    split = weights.reshape(split_shape(weights.shape, block_shape))
    moved = np.moveaxis(split, within, range(-len(within), 0))
    groups = moved.reshape(-1, prod(block_shape))
    scales = np.empty(len(groups), (ScalarType("bf16") if real is f32 else real).dtype)
    integers = np.empty(groups.shape, np.int8)
    for piece in pieces(groups):
        columns = np.ascontiguousarray(groups[piece].T)
        scales[piece] = _best_scales(columns, scales.dtype)
        integers[piece] = _nibbles(columns / scales[piece].astype(weights.dtype)).T
    packed = pack(np.moveaxis(integers.reshape(moved.shape), range(-len(within), 0), within).reshape(weights.shape))
    grid = moved.shape[: weights.ndim]
    return GroupWeights(DenseAttr.of(packed), scales.reshape(grid), block_shape, TensorType(weights.shape, real))


def _best_scales(groups: Array, dtype: np.dtype[np.generic]) -> Array:
    """For each column of `groups`: each of `_GROUP_STEPS` gives integers, and least squares the scale for those."""
    high, low = groups.max(0), groups.min(0)
    peaks = np.where(high > -low, high, low)
    peaks = np.where(peaks == 0, 1, peaks)
    shares = groups / peaks
    importance = np.square(shares)  # the large weights of trained models matter more than their share of the error
    best, most = np.full(len(peaks), 1 / _NIBBLE.min, groups.dtype), np.zeros(len(peaks), groups.dtype)
    for steps in _GROUP_STEPS:
        integers = _nibbles(shares * steps)
        weighed = importance * integers
        products, squares = np.einsum("kg,kg->g", weighed, shares), np.einsum("kg,kg->g", weighed, integers)
        scales = products / np.maximum(squares, LEAST_SCALE)
        explained = scales * products
        best, most = np.where(explained > most, scales, best), np.maximum(explained, most)
    scales = best * peaks
    return np.asarray(np.copysign(np.maximum(np.abs(scales), LEAST_SCALE), scales), dtype)


def _nibbles(steps: Array) -> Array:
    return np.asarray(np.rint(steps, out=steps).clip(_NIBBLE.min, _NIBBLE.max, out=steps))


def peaks_along(weights: Array, channels: Dims) -> Array:
    """The greatest size at each index along `channels`, laid out as the weights."""
    others = tuple(dim for dim in range(weights.ndim) if dim not in channels)
    return np.asarray(np.maximum(weights.max(others, keepdims=True), -weights.min(others, keepdims=True)))


def scales_for(peaks: Array, steps: float) -> Array:
    """The scales at which each peak is `steps`. A channel of zeros takes the least of the others, to add no spread."""
    fill = peaks[peaks > 0].min() if peaks.any() else 1
    return np.asarray(np.maximum(np.where(peaks > 0, peaks, fill) / steps, LEAST_SCALE), peaks.dtype)
