"""Moving between element types: conversion, quantization and bit patterns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.floats import bits_of, round_to_odd
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant import QuantizedType

_NATIVE = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfdFD")


def expand(array: Array, shape: Shape) -> Array:
    if array.shape == shape:
        return array
    if array.size == 1 and array.ndim <= len(shape):  # the usual case, at a fifth of the cost
        view: Array = np.ndarray(shape, array.dtype, array.tobytes(), strides=(0,) * len(shape))
        return view
    return np.broadcast_to(array, shape)


def is_native(dtype: np.dtype[Any]) -> bool:
    return dtype in _NATIVE


def widen(array: Array) -> Array:
    """The same values in a type that NumPy computes in: `f32` for narrow floats, a byte for sub-byte integers."""
    if array.dtype in _NATIVE:
        return array
    narrow = ScalarType.of(array.dtype)
    wide = np.float32 if narrow.is_float else np.uint8 if narrow.is_unsigned else np.int8
    return expand(compact(array).astype(wide), array.shape)


def as_double(array: Array) -> Array:
    """The same values in `f64`, or in complex numbers of it."""
    return array.astype(np.promote_types(array.dtype, np.float64), copy=False)


def convert(array: Array, element: ScalarType) -> Array:
    """Integers wrap, floats round to even, and a float becomes an integer by truncating and saturating."""
    if array.dtype == element.dtype and (element.bits == 8 * array.itemsize or not element.is_integer):
        return array
    source = widen(compact(array))
    if source.dtype.kind == "c" and not element.is_complex:
        source = source.real
    if element.is_integer:
        source = _saturate(source, element) if source.dtype.kind == "f" else _wrap(source, element)
    elif element.is_float and element.bits <= 16 and source.itemsize >= 4 and source.dtype != np.float32:
        source = round_to_odd(source.astype(np.float64))
    elif element.is_float and element.bits <= 16:
        source = source.astype(np.float32, copy=False)
    return expand(np.asarray(source.astype(element.dtype, copy=False)), array.shape)


def _wrap(array: Array, element: ScalarType) -> Array:
    if element.bits in (8, 16, 32, 64):
        return array
    spare = 64 - element.bits
    return np.asarray(array.astype(np.uint64 if element.is_unsigned else np.int64) << spare >> spare)


def _saturate(array: Array, element: ScalarType) -> Array:
    # The greatest integer may be no float, but the power of two above it is.
    over = array >= float(element.max + 1)
    inside = np.where(over | np.isnan(array), 0, np.maximum(array, float(element.min)))
    wide = np.uint64 if element.is_unsigned else np.int64
    return np.where(over, wide(element.max), inside.astype(wide))


def dequantize(stored: ArrayLike, type: TensorType) -> Array:
    """The real values of a quantized tensor, in `f64`."""
    assert isinstance(type.element, QuantizedType)
    scale, zero_point = type.element.parameters(type.rank)
    stored = np.asarray(stored)
    real = np.asarray((compact(stored).astype(np.float64) - zero_point) * scale)
    return expand(real, _joint_shape(stored, real))


def dequantize_to_f32(stored: Array, type: TensorType) -> Array | None:
    """The same bits as `dequantize` and `convert`, several times sooner; `None` where `f32` cannot give them.

    If a centered integer and a scale are both exact in `f32`, their product is exact in `f64`, and is rounded once.
    """
    element = type.element
    assert isinstance(element, QuantizedType)
    scale, zero_point = element.parameters(type.rank)
    single, centre = scale.astype(np.float32), element.zero_point_range
    if element.bits > 16 or max(-centre[0], centre[1]) > 1 << 16 or not np.array_equal(single, scale):
        return None
    least = compact(stored)
    real = np.array(expand(least, _joint_shape(least, scale)) if scale.ndim else least, np.float32)
    if not element.is_symmetric:
        real -= zero_point.astype(np.float32)
    real *= single
    return expand(real, _joint_shape(stored, real))


def quantize(real: ArrayLike, type: TensorType) -> Array:
    """The stored integers nearest to `real`. Ties go to even, after the zero point is added; NaN is stored as 0."""
    element = type.element
    assert isinstance(element, QuantizedType)
    scale, zero_point = element.parameters(type.rank)
    real = np.asarray(real)
    with np.errstate(all="ignore"):
        steps = np.asarray(compact(real).astype(np.float64, copy=False) / scale)
    steps += zero_point
    np.rint(np.clip(steps, element.storage_min, element.storage_max, out=steps), out=steps)
    steps[np.isnan(steps)] = 0
    whole = steps if element.storage.dtype in _NATIVE else steps.astype(np.int8)
    return expand(whole.astype(element.storage.dtype), _joint_shape(real, steps))


def _joint_shape(first: Array, second: Array) -> Shape:
    return first.shape if first.shape == second.shape else np.broadcast_shapes(first.shape, second.shape)


def load(array: Array, type: TensorType) -> Array:
    """The numbers that a tensor stands for, ready for arithmetic."""
    return dequantize(array, type) if type.has_quantized else widen(array)


def store(array: ArrayLike, type: TensorType) -> Array:
    """The result of arithmetic as a tensor of `type`."""
    return quantize(array, type) if type.has_quantized else convert(np.asarray(array), type.stored)


def recast(array: Array, source: TensorType, destination: TensorType) -> Array:
    """The specification's `to_destination_type`."""
    return array if source.element is destination.element else store(load(array, source), destination)


def to_bits(array: Array, bits: int) -> Array:
    """The bit pattern of each element, as an unsigned integer of the same size."""
    patterns = bits_of(np.asarray(array))
    return patterns if bits == 8 * array.itemsize else np.asarray(patterns & ((1 << bits) - 1))


def from_bits(patterns: Array, element: ScalarType) -> Array:
    if element.is_integer or element.is_bool:
        return convert(patterns, element)
    return np.asarray(patterns.astype(f"u{element.dtype.itemsize}")).view(element.dtype)


def total_order(array: Array) -> Array:
    """Integers that sort as IEEE's `totalOrder` sorts these floats: -NaN, -inf, ..., -0, 0, ..., inf, NaN."""
    signed = np.asarray(array).view(f"i{array.itemsize}")
    return np.where(signed < 0, signed ^ np.iinfo(signed.dtype).max, signed)
