"""Reading `(integers - zero_point) * scale` as a dequantize. The integers are stored, or a rounding gives them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType, f32, i32
from qdq_dialect.fused import Blocks
from qdq_dialect.ir import Op, Value, producer, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_chain
from qdq_passes.analysis import budgets
from qdq_passes.analysis.float_limits import converts_exactly
from qdq_passes.analysis.movement import moves_data
from qdq_passes.analysis.whole_numbers import is_power_of_two, is_whole, type_holding
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.transforms.blocks.building import build_dequantize, constant_parameters
from qdq_passes.transforms.importer.casts import retyped
from qdq_passes.transforms.importer.parameters import Unconvertible, type_of_arrays
from qdq_passes.transforms.importer.plain_ops.known import KnownValues
from qdq_passes.transforms.importer.plain_ops.quantizes import Rounding
from qdq_passes.transforms.importer.plain_ops.steps import (
    MAX_BITS,
    Kind,
    Step,
    check_holds,
    integer_range,
    is_narrow_integer,
    start_of,
    steps_behind,
    straight_through,
    total_shift,
)


class Origin(Enum):
    """Where integers come from."""

    WEIGHT = auto()
    """An integer constant."""
    QUANTIZED = auto()
    """A rounding, a quantize, or a lookup in a constant."""
    UNKNOWN = auto()
    """Anything else. They may be pixels or a mask, in a model that is not quantized at all."""


class Dequantize(NamedTuple):
    real: TensorType
    stored: Callable[[Builder], Value | Blocks]
    """Builds its operands."""

    def build(self, build: Builder) -> Value:
        stored = self.stored(build)
        if isinstance(stored, Blocks):
            return build_dequantize(build, stored, self.real.stored)
        return build.make(hlo.UniformDequantizeOp, [stored], self.real).value


class ScaledIntegers(NamedTuple):
    """The ops of a dequantize, each list from last to first. Finding them reads no constant."""

    real: TensorType
    scalings: list[Step]
    offsets: list[Step]
    integers: Value
    rounding: Rounding | None
    """That gives the integers, if they are not held in a narrow type."""
    origin: Origin

    @staticmethod
    def ending_at(value: Value, real: ScalarType, known: KnownValues) -> ScaledIntegers | None:
        """Those that give `value`, which is to have the float type `real`."""
        type = type_of(value).with_element(real)
        scalings = steps_behind(value, known, Kind.SCALE)
        centered = start_of(scalings, value)
        if is_float(centered, least_bits=32) and (estimate := straight_through(centered)):
            centered, _ = estimate
        offsets = steps_behind(centered, known, Kind.SHIFT | Kind.CONVERT)
        values = [centered, *(step.data for step in offsets)]
        if not type.size or (values[-1] in known and not type.is_static):
            return None
        if (index := _narrowest(values, offsets)) is not None:
            return ScaledIntegers(type, scalings, offsets[:index], values[index], None, _origin(values[index], known))
        rounding = Rounding.ending_at(values[-1], known)
        if rounding is None or (rounding.step.function in (hlo.FloorOp, hlo.CeilOp) and not _is_clamped(rounding)):
            return None
        return ScaledIntegers(type, scalings, offsets, values[-1], rounding, Origin.QUANTIZED)

    def as_dequantize(self, known: KnownValues) -> Dequantize:
        """It raises an `Error` if none keeps the values."""
        if self.integers in known:
            return self._of_constant(known)
        if self.rounding is not None:
            return self._of_rounding(self.rounding, known)
        storage, source = type_of(self.integers).stored, _quantized_behind(self.integers)
        limits = (storage.min, storage.max)
        if source is not None and source.storage is storage and _is_made_by_quantize(self.integers):
            limits = source.storage_min, source.storage_max
        type = self.real.with_element(_reconciled(self._element(storage, limits, 0, known), source))
        return Dequantize(self.real, lambda build: retyped(self.integers, type, build))

    def _of_constant(self, known: KnownValues) -> Dequantize:
        """The source's own ops compute the integers, so they are the same whatever it rounds with."""
        array, storage, shift = known.array(self.integers), _storage_of(self.integers), 0
        if storage is None:
            array = array.astype(np.float64)
            storage, shift = _narrow_storage(array.min(), array.max())
            if (array % 1).any():
                raise Unconvertible("a limit or a shift after its rounding leaves fractions")
        stored = array.astype(np.int32) + shift
        low, high = int(stored.min()) - shift, int(stored.max()) - shift
        scales, zero_points = map(without_repeats, self._parameters((low, high), shift, known))
        if sum(size > 1 for size in np.broadcast_shapes(scales.shape, zero_points.shape)) > 1:
            return self._in_blocks(stored, storage, scales, zero_points)
        element = self._element(storage, (low, high), shift, known).replace(limits=(storage.min, storage.max))
        return Dequantize(self.real, lambda build: build_constant(build, stored, self.real.with_element(element)))

    def _in_blocks(self, stored: Array, storage: ScalarType, scales: Array, zero_points: Array) -> Dequantize:
        """A block is all along the dimensions that no parameter varies along."""
        shape, grid = self.real.shape, np.broadcast_shapes(scales.shape, zero_points.shape)
        block_shape = tuple(size // count for size, count in zip(shape, grid, strict=True))

        def blocks(build: Builder) -> Blocks:
            parameters = constant_parameters(build, scales.reshape(scales.shape or (1,) * len(shape)), zero_points)
            return Blocks(build.constant(stored, storage, shape).value, *parameters, block_shape, shape)

        return Dequantize(self.real, blocks)

    def _of_rounding(self, rounding: Rounding, known: KnownValues) -> Dequantize:
        limits = rounding.limits(known)
        storage, shift = _narrow_storage(*limits)
        element = self._element(storage, limits, shift, known)
        try:
            quantize = rounding.as_quantize(storage, shift, known)
        except Error:  # the rounding stays as it is, and its integers are stored

            def stored(build: Builder) -> Value:
                integers = (build.expr(self.integers).to(i32) + shift).to(storage)
                return retyped(integers.value, self.real.with_element(element), build)

            return Dequantize(self.real, stored)
        type = self.real.with_element(_reconciled(element, quantize.types[-1]))
        return Dequantize(self.real, lambda build: retyped(quantize.build(build), type, build))

    def _element(self, storage: ScalarType, limits: tuple[int, int], shift: int, known: KnownValues) -> QuantizedType:
        """The type that stores the integers, which lie within `limits`, plus `shift`."""
        scales, zero_points = self._parameters(limits, shift, known)
        stored = limits[0] + shift, limits[1] + shift
        is_range = stored[0] <= zero_points.min() and zero_points.max() <= stored[1] and stored[0] < stored[1]
        return type_of_arrays(storage, scales, zero_points, self.real, stored if is_range else None)

    def _parameters(self, limits: tuple[int, int], shift: int, known: KnownValues) -> tuple[Array, Array]:
        """The scales and the zero points of those stored integers."""
        low, high = (np.array(limit, np.float64) for limit in limits)
        least, greatest = integer_range(self.offsets, low, high, known)
        offset = total_shift(self.offsets, known)
        check_holds(self.real.stored, least, greatest)
        if (least != low + offset).any() or (greatest != high + offset).any():
            raise Unconvertible("a convert between its integers and its scale may saturate")
        scales = np.ones(())
        for step in self.scalings:
            scales = step.apply(scales, known)
        if self.real.stored.bits < 32 and self.origin is not Origin.WEIGHT and not is_power_of_two(scales).all():
            raise Unconvertible(f"{self.real.stored} rounds its products, so they are not whole steps")
        return np.asarray(scales), np.asarray(shift - offset)


def before_moves(value: Value) -> tuple[Value, list[Op]]:
    """The value that `value` is moved from, and the moves, from last to first."""
    moves: list[Op] = []
    while len(moves) < budgets.MOVES_IN_A_LAYER and (op := producer(value)) is not None and moves_data(op):
        moves.append(op)
        value = op.inputs[0]
    return value, moves


def _storage_of(value: Value) -> ScalarType | None:
    """The narrow integer type of `value`, or of the constant that it is if each convert on the way is exact."""
    chain = constant_chain(value)
    if chain and is_narrow_integer(chain[0].output):
        storage = type_of(chain[0].output).stored
        if all(converts_exactly(storage, type_of(op.output).stored) for op in chain):
            return storage
    return type_of(value).stored if is_narrow_integer(value) else None


def _narrowest(values: Sequence[Value], offsets: Sequence[Step]) -> int | None:
    """Which of `values` holds the stored integers: the last to have a narrow type, or a narrower one before it."""
    found = None
    for index, value in enumerate(values):
        if found is not None and not converts_exactly(type_of(value).stored, offsets[index - 1].element):
            break
        storage = _storage_of(value)
        if storage is not None and (found is None or storage.bits < found[1].bits):
            found = index, storage
    return None if found is None else found[0]


def _origin(integers: Value, known: KnownValues) -> Origin:
    if chain := constant_chain(integers):
        return Origin.WEIGHT if type_of(chain[0].output).size > 1 else Origin.UNKNOWN
    source, _ = before_moves(integers)
    return Origin.QUANTIZED if source in known or _quantized_behind(source) else Origin.UNKNOWN


def _is_clamped(rounding: Rounding) -> bool:
    return any(step.kind is Kind.LIMIT for step in (*rounding.after, *rounding.before))


def _quantized_behind(integers: Value) -> QuantizedType | None:
    op = producer(integers)
    is_retyped = isinstance(op, hlo.BitcastConvertOp) and type_of(op.operand).shape == type_of(integers).shape
    return quantized(op.inputs[0]) if op is not None and is_retyped else None


def _is_made_by_quantize(integers: Value) -> bool:
    """Whether the integers behind a bitcast are sure to lie within the limits of their type. An argument may not."""
    op = producer(integers)
    return op is not None and isinstance(producer(op.inputs[0]), hlo.UniformQuantizeOp)


def _narrow_storage(low: float, high: float) -> tuple[ScalarType, int]:
    """A type for the integers from `low` to `high`, and what must be added to them to fit it."""
    element = type_holding((int(low), int(high)), 1.0, f32) if np.isfinite([low, high]).all() else None
    if element is None or element.bits > MAX_BITS:
        raise Unconvertible(f"its integers need more than {MAX_BITS} bits")
    return element.storage, element.zero_point


def _reconciled(element: QuantizedType, source: QuantizedType | None) -> QuantizedType:
    """`source`, if it is `element` but for the rounding of a reciprocal. Then the two ops are a pair of one type."""
    if source is None or (source.axis, len(source.scales)) != (element.axis, len(element.scales)):
        return element
    ratios = element.scales / source.scales
    is_near = is_whole(ratios) and (np.rint(ratios) == 1).all()
    return source if is_near and source.replace(scales=element.scales) is element else element
