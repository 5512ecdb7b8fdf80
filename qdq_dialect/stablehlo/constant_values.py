"""The elements of a value that is a constant behind broadcasts and other views.

Arrays here are compact: they have the rank of their value, and size one along each dimension where it only repeats.
So they broadcast against the value, even where its shape is dynamic. Those of quantized values hold stored integers.
"""

from __future__ import annotations

from itertools import product
from math import prod
from typing import Any

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align, compact, squeezed
from qdq_dialect.builtin.types import DYNAMIC, Shape, TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo.views import (
    BROADCASTS,
    VIEWS,
    broadcast_dimensions,
    dequantized,
    keeps_quantization,
)

SMALL = 64
"""The most elements of a tensor that is taken for a shape or a parameter, and not for a weight."""

_MOST_VIEWS = 16  # ops looked through, so that asking about each value of a long chain stays linear


def constant_array(value: Value) -> Array | None:
    """The compact array of a constant behind views and converts, in the type of `value`; else `None`."""
    chain = constant_chain(value)
    if not chain:
        return None
    source, *steps = chain
    assert isinstance(source, hlo.ConstantOp)
    array: Array | None = compact(source.array)
    for op in steps:
        if array is not None:
            array = _converted(array, type_of(op.output).stored) if isinstance(op, hlo.ConvertOp) else viewed(op, array)
    return array


def constant_number(value: Value) -> Any:
    """The Python number that each element of `value` is; else `None`."""
    chain = constant_chain(value)
    if not chain or not chain[0].properties["value"].is_splat:
        return None
    array = constant_array(value)
    return None if array is None or array.size != 1 else array.item()


def constant_chain(value: Value) -> list[Op]:
    """A constant, then the views and converts that make `value` of it. Empty for any other value. It reads no data."""
    chain: list[Op] = []
    for _ in range(_MOST_VIEWS):
        op = producer(value)
        if op is None or not isinstance(value.type, TensorType):
            break
        chain.append(op)
        if isinstance(op, hlo.ConstantOp):
            return chain[::-1]
        if not isinstance(op, (*VIEWS, hlo.ConvertOp)) or not keeps_quantization(op.inputs[0], value):
            break
        value = op.inputs[0]
    return []


def viewed(op: Op, array: Array) -> Array | None:
    """The compact result of one of the `VIEWS`, from that of its operand; `None` where a broadcast would expand."""
    if isinstance(op, BROADCASTS):
        return align(array, broadcast_dimensions(op), type_of(op.output).rank)
    if isinstance(op, hlo.TransposeOp):
        return array.transpose(op.permutation.data)
    if isinstance(op, hlo.ReverseOp):
        return np.flip(array, op.dimensions.data) if array.ndim else array
    if isinstance(op, hlo.SliceOp):
        cuts = map(slice, op.start_indices.data, op.limit_indices.data, op.strides.data)
        index: Any = (*(slice(None) if size == 1 else cut for size, cut in zip(array.shape, cuts, strict=True)), ...)
        return np.asarray(array[index])
    return _reshaped(array, shape_of(op.inputs[0]), shape_of(op.output))


def _reshaped(array: Array, old: Shape, new: Shape) -> Array | None:
    if array.size == 1:
        return array.reshape((1,) * len(new))
    if DYNAMIC in old or DYNAMIC in new:
        return _with_static_ends_reshaped(array, old, new)
    if array.shape == old:
        return array.reshape(new)
    full = np.broadcast_to(np.ascontiguousarray(array), old)
    try:
        return compact(np.reshape(full, new, copy=False))
    except ValueError:
        return full.reshape(new) if full.size <= SMALL else None


def _with_static_ends_reshaped(array: Array, old: Shape, new: Shape) -> Array | None:
    """For an array that varies only along last dimensions, which the reshape turns into last dimensions."""
    first_varying = next(dim for dim, size in enumerate(array.shape) if size != 1)
    for old_start, new_start in product(range(first_varying, -1, -1), range(len(new))):
        old_end, new_end = old[old_start:], new[new_start:]
        if DYNAMIC not in old_end + new_end and prod(old_end) == prod(new_end):
            end = _reshaped(array.reshape(array.shape[old_start:]), old_end, new_end)
            return None if end is None else end.reshape((1,) * new_start + end.shape)
    return None


def _converted(array: Array, element: ScalarType) -> Array | None:
    """`None` where the result is up to the back end."""
    source = ScalarType.of(array.dtype)
    if source is element:
        return array
    if source.is_complex:
        return None
    if source.bits < 8 or (source.is_float and source.bits < 32):  # ml_dtypes casts only some pairs of its types
        array = array.astype(np.float32 if source.is_float else np.int8)
    if element.is_integer and array.size and not element.min <= array.min().item() <= array.max().item() <= element.max:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(element.dtype)


def is_constant(value: Value) -> bool:
    return bool(constant_chain(dequantized(value) or value))


def real_constant(value: Value) -> Array | None:
    """The real numbers of a constant, quantized or not, in f64: a scalar, or a compact array of the value's rank."""
    source = dequantized(value) or value
    array = constant_array(source)
    if array is None or array.dtype.kind == "c" or not array.size:
        return None
    array = array.astype(np.float64)
    if element := quantized(source):
        scales, zero_points = element.parameters(array.ndim)
        array = (array - zero_points) * scales
    return squeezed(array)


def real_number(value: Value) -> float | None:
    array = real_constant(value)
    return None if array is None or array.ndim else float(array)
