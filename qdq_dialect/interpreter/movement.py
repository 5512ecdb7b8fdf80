"""Ops that make tensors, or move elements to places that do not depend on the data."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import expand, store
from qdq_dialect.interpreter.errors import RunError
from qdq_dialect.interpreter.kernels import checked_shape, integers, moving, structural
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op, shape_of, type_of


@structural("constant chlo.constant")
def constant(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    data: Any = op.get_attr_or_prop("value")
    stored = type_of(op.output).stored
    return [data.array if data.type.stored is stored else data.array.view(stored.dtype)]


@structural("iota dynamic_iota")
def iota(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    shape = checked_shape(integers(operands[0])) if operands else shape_of(op.output)
    dimension = op.get("iota_dimension")
    indices = np.arange(shape[dimension] if prod(shape) else 0)
    if not indices.size:
        return [np.empty(shape, type_of(op.output).stored.dtype)]
    return [store(broadcast_to_dimensions(indices, shape, (dimension,)), type_of(op.output))]


@structural("get_dimension_size")
def get_dimension_size(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    return [store(operands[0].shape[op.get("dimension")], type_of(op.output))]


@structural("shape.shape_of")
def shape_of_operand(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    return [np.array(operands[0].shape, np.int64)]


@moving("set_dimension_size")
def set_dimension_size(op: Op, operand: Array, size: Array) -> Array:
    """Elements past the operand's end are undefined, and are zero here."""
    dimension = op.get("dimension")
    high = [int(size) - extent if d == dimension else 0 for d, extent in enumerate(operand.shape)]
    zeros = (0,) * operand.ndim
    return padded(operand, np.zeros((), operand.dtype), zeros, high, zeros)


def broadcast_to_dimensions(operand: Array, shape: Shape, dimensions: Sequence[int]) -> Array:
    if not dimensions:
        return expand(operand, shape)
    placed = [1] * len(shape)
    for size, dimension in zip(operand.shape, dimensions, strict=True):
        placed[dimension] = size
    return expand(operand.transpose(sorted(range(operand.ndim), key=dimensions.__getitem__)).reshape(placed), shape)


@moving("broadcast_in_dim")
def broadcast_in_dim(op: Op, operand: Array) -> Array:
    dimensions, shape = op.get("broadcast_dimensions"), list(shape_of(op.output))
    for size, dimension in zip(operand.shape, dimensions, strict=True):
        shape[dimension] = size if shape[dimension] < 0 else shape[dimension]
    return broadcast_to_dimensions(operand, tuple(shape), dimensions)


@moving("dynamic_broadcast_in_dim")
def dynamic_broadcast_in_dim(op: Op, operand: Array, output_dimensions: Array) -> Array:
    return broadcast_to_dimensions(operand, checked_shape(integers(output_dimensions)), op.get("broadcast_dimensions"))


@moving("broadcast")
def broadcast(op: Op, operand: Array) -> Array:
    return expand(operand, (*op.get("broadcast_sizes"), *operand.shape))


@moving("reshape dynamic_reshape")
def reshape(op: Op, operand: Array, output_shape: Array | None = None) -> Array:
    return operand.reshape(shape_of(op.output) if output_shape is None else checked_shape(integers(output_shape)))


@moving("transpose")
def transpose(op: Op, operand: Array) -> Array:
    return operand.transpose(op.get("permutation"))


@moving("reverse")
def reverse(op: Op, operand: Array) -> Array:
    return np.flip(operand, op.get("dimensions"))


@moving("concatenate")
def concatenate(op: Op, *inputs: Array) -> Array:
    return np.concatenate(inputs, op.get("dimension"))


def _sliced(operand: Array, start: Shape, limit: Shape, strides: Shape) -> Array:
    bounds = zip(start, limit, strides, operand.shape, strict=True)
    if not all(0 <= first <= end <= size and stride > 0 for first, end, stride, size in bounds):
        raise RunError(f"{list(start)} to {list(limit)} by {list(strides)} is no slice of {list(operand.shape)}")
    return operand[tuple(map(slice, start, limit, strides))]


@moving("slice")
def static_slice(op: Op, operand: Array) -> Array:
    return _sliced(operand, op.get("start_indices"), op.get("limit_indices"), op.get("strides"))


@moving("real_dynamic_slice")
def real_dynamic_slice(op: Op, operand: Array, start: Array, limit: Array, strides: Array) -> Array:
    return _sliced(operand, integers(start), integers(limit), integers(strides))


def _clamped_window(operand: Array, start_indices: Sequence[Array], sizes: Shape) -> Any:
    if any(size > extent for size, extent in zip(sizes, operand.shape, strict=True)):
        raise RunError(f"a slice of {list(sizes)} does not fit in {list(operand.shape)}")
    starts = (max(0, min(int(i), n - size)) for i, n, size in zip(start_indices, operand.shape, sizes, strict=True))
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


@moving("dynamic_slice")
def dynamic_slice(op: Op, operand: Array, *start_indices: Array) -> Any:
    return operand[_clamped_window(operand, start_indices, op.get("slice_sizes"))]


@moving("dynamic_update_slice")
def dynamic_update_slice(op: Op, operand: Array, update: Array, *start_indices: Array) -> Array:
    result = operand.copy()
    result[_clamped_window(operand, start_indices, update.shape)] = update
    return result


def padded(operand: Array, value: Any, low: Sequence[int], high: Sequence[int], interior: Sequence[int]) -> Array:
    """Negative padding removes elements."""
    if not (any(low) or any(high) or any(interior)):
        return operand
    shape, sources, destinations = [], [], []
    for size, before, after, gap in zip(operand.shape, low, high, interior, strict=True):
        if gap < 0:
            raise RunError(f"the interior padding {list(interior)} is negative")
        step = gap + 1
        extent = before + size + max(size - 1, 0) * gap + after
        # Element i lands at before + i * step. These are the ones that land inside.
        first, end = max(0, -(before // step)), min(size, -((before - extent) // step))
        count, start = max(end - first, 0), before + first * step
        shape.append(extent)
        sources.append(slice(first, first + count))
        destinations.append(slice(start, start + count * step, step))
    result = np.full(checked_shape(shape), compact(np.asarray(value)), operand.dtype)
    result[tuple(destinations)] = operand[tuple(sources)]
    return result


@moving("pad")
def pad(op: Op, operand: Array, padding_value: Array) -> Array:
    low, high = op.get("edge_padding_low"), op.get("edge_padding_high")
    return padded(operand, padding_value, low, high, op.get("interior_padding"))


@moving("dynamic_pad")
def dynamic_pad(op: Op, operand: Array, padding_value: Array, low: Array, high: Array, interior: Array) -> Array:
    return padded(operand, padding_value, integers(low), integers(high), integers(interior))
