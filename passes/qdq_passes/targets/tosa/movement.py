"""Data movement in TOSA, in whatever order the dimensions have in memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import IntAttr
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType, i1, i8, i16, i32
from qdq_dialect.ir import Value, shape_of, type_of
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.targets.tosa.elementwise import add, as_tensor, in_one_type, multiply, settled
from qdq_passes.targets.tosa.graph import Graph
from qdq_passes.targets.tosa.tensors import Operand, Tensor, inverse, narrowest_for

_MOST_JOINED = 64


def axis(x: Tensor, dim: int) -> IntAttr:
    return IntAttr(x.order[dim], i32)


def _in_memory(x: Tensor, entries: Sequence[int]) -> Shape:
    return tuple(entries[dim] for dim in x.inverse_order)


def cut(x: Tensor, start: Sequence[int], limit: Sequence[int], strides: Sequence[int] | None = None) -> Tensor:
    sizes = tuple(end - first for first, end in zip(start, limit, strict=True))
    if sizes != x.shape:
        x, graph = x.whole(), x.graph
        first, shape = _in_memory(x, start), _in_memory(x, sizes)
        x = x.moved(graph.like("slice", x.in_memory(), graph.sizes(first), graph.sizes(shape), shape=shape), x.order)
    for dim, stride in enumerate(strides or ()):
        if stride > 1:
            count = -(-x.shape[dim] // stride)
            x = _regrouped(_with_size(x, dim, count * stride, x.filler), dim, stride, 1, 0)
    return x


def cut_along(x: Tensor, dim: int, start: int, limit: int, stride: int = 1) -> Tensor:
    starts, limits, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    starts[dim], limits[dim], strides[dim] = start, limit, stride
    return cut(x, starts, limits, strides)


def _with_size(x: Tensor, dim: int, size: int, fill: int) -> Tensor:
    """Padded or cut at the end of one dimension."""
    return pad(x, fill, [0] * len(x.shape), [size - own if other == dim else 0 for other, own in enumerate(x.shape)])


def _regrouped(x: Tensor, dim: int, old: int, new: int, fill: int) -> Tensor:
    """Each run of `old` elements along `dim` is padded or cut to `new`, which makes a stride or its opposite."""
    stored, place = x.transpose(x.inverse_order), x.order[dim]
    before, size, after = stored.shape[:place], stored.shape[place] // old, stored.shape[place + 1 :]
    runs = _with_size(stored.reshape([prod(before) * size, old, prod(after)]), 1, new, fill)
    return runs.reshape([*before, size * new, *after]).transpose(x.order)


def pad(x: Tensor, fill: int, low: Sequence[int], high: Sequence[int], interior: Sequence[int] = ()) -> Tensor:
    high = list(high)
    for dim, holes in enumerate(interior):
        if holes:
            x, high[dim] = _regrouped(x, dim, 1, holes + 1, fill), high[dim] - holes
    edges = [(max(first, 0), max(last, 0)) for first, last in zip(low, high, strict=True)]
    if any(map(any, edges)):
        if not x.bounds[0] <= fill <= x.bounds[1]:
            least, greatest = intervals.union([x.bounds, (fill, fill)])
            x = settled(x, narrowest_for((max(least, i32.min), min(greatest, i32.max))))
        x, graph = x.whole(), x.graph
        padding = graph.sizes([size for dim in x.inverse_order for size in edges[dim]])
        shape = _in_memory(x, [size + sum(pair) for size, pair in zip(x.shape, edges, strict=True)])
        padded = graph.like("pad", x.in_memory(), padding, graph.constant([fill - x.offset], x.element), shape=shape)
        x = x.moved(padded, x.order)
    return cut(x, [max(-first, 0) for first in low], [n + min(last, 0) for n, last in zip(x.shape, high, strict=True)])


def reverse(x: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in (dim for dim in dims if x.own_shape[dim] > 1):
        x = x.moved(x.graph.like("reverse", x.in_memory(), axis=axis(x, dim)), x.order).broadcast(
            x.shape, range(len(x.shape))
        )
    return x


def concatenate(graph: Graph, operands: Sequence[Operand], dim: int, element: ScalarType) -> Tensor:
    stored, storage, offset = in_one_type(graph, [x for x in operands if x.shape[dim]], element)
    storage = i32 if storage is i16 else storage  # Arm's validator takes no CONCAT of i16 in TOSA 1.0
    parts = [settled(as_tensor(graph, x), storage).whole() for x in stored]
    lead = max(parts, key=lambda part: part.shape[dim])
    values, place = [part.transpose(lead.inverse_order).viewed() for part in parts], lead.order[dim]

    def joined(group: Sequence[Value]) -> Value:
        shape = list(shape_of(group[0]))
        shape[place] = sum(shape_of(value)[place] for value in group)
        return graph.like("concat", *group, shape=tuple(shape), axis=axis(lead, dim)) if group[1:] else group[0]

    while values[1:]:
        values = [joined(values[start : start + _MOST_JOINED]) for start in range(0, len(values), _MOST_JOINED)]
    return lead.moved(values[0], lead.order).plus(offset)


def gather(graph: Graph, op: hlo.GatherOp, operand: Tensor, indices: Tensor) -> Tensor:
    """TOSA picks whole rows from a matrix, for each of a batch."""
    numbers, sizes, shape = op.dimension_numbers.data, op.slice_sizes.data, operand.shape
    indexed = {dim: part for part, dim in enumerate(numbers.start_index_map) if sizes[dim] < shape[dim]}
    if any(sizes[dim] > 1 for dim in indexed):
        raise Unfit("TOSA gathers single rows, and not slices of several")
    batch, vector = list(numbers.operand_batching_dims), numbers.index_vector_dim
    rest = [dim for dim in range(len(shape)) if dim not in (*batch, *indexed)]
    operand = cut(operand, [0] * len(shape), [sizes[dim] if dim in rest else size for dim, size in enumerate(shape)])
    if vector == len(indices.shape):
        indices = indices.reshape([*indices.shape, 1])
    outer = list(numbers.start_indices_batching_dims)
    outer += [dim for dim in range(len(indices.shape)) if dim not in (*outer, vector)]
    count, picks = prod(shape[dim] for dim in batch), [indices.shape[dim] for dim in outer]
    indices = indices.transpose([*outer, vector]).reshape([count, prod(picks) // count, indices.shape[vector]])

    def with_next(row: Operand, dim: int) -> Operand:
        part = cut_along(indices, 2, indexed[dim], indexed[dim] + 1).clamped(0, shape[dim] - 1)
        return add(
            graph, multiply(graph, row, np.full(part.shape, shape[dim])) if isinstance(row, Tensor) else row, part
        )

    first: Operand = np.zeros((*indices.shape[:2], 1), np.int32)
    rows = settled(as_tensor(graph, reduce(with_next, indexed, first)), i32).reshape(indices.shape[:2]).whole()
    width = prod(sizes[dim] for dim in rest)
    table = (settled(operand, i8) if operand.element is i1 else operand).transpose([*batch, *indexed, *rest])
    table = table.reshape([count, prod(shape[dim] for dim in indexed), width]).whole()
    picked = table.moved(graph.like("gather", table.viewed(), rows.viewed(), shape=(*rows.shape, width)))
    if type_of(op.output).stored is i1:
        picked = settled(picked, i1)
    result = shape_of(op.output)
    places = [dim for dim in range(len(result)) if dim not in numbers.offset_dims]
    order = [*(places[dim - (dim > vector)] for dim in outer), *numbers.offset_dims]
    return picked.reshape([result[dim] for dim in order]).transpose(inverse(order))
