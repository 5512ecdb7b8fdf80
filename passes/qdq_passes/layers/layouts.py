"""How the dimensions of a value line up with those of a layer's result, through broadcasts, reshapes and transposes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, shape_of
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, broadcast_dimensions


class Axis(NamedTuple):
    """A dimension of the result, or a factor of one: at index `i` of `dim`, its own index is `i // stride % size`."""

    dim: int
    stride: int
    size: int


Layout = tuple[tuple[Axis, ...], ...]
"""For each dimension of a value, the axes that it runs through, the slowest first. One of size one has none."""


def own_layout(shape: Shape) -> Layout:
    """The layout of the result itself."""
    return tuple(() if size == 1 else (Axis(dim, 1, size),) for dim, size in enumerate(shape))


def axes_of(layout: Iterable[Iterable[Axis]]) -> tuple[Axis, ...]:
    """The axes in row-major order, with neighbouring factors of one dimension joined."""
    joined: list[Axis] = []
    for axis in chain.from_iterable(layout):
        if joined and joined[-1].dim == axis.dim and joined[-1].stride == axis.stride * axis.size:
            axis = axis._replace(size=joined.pop().size * axis.size)
        joined.append(axis)
    return tuple(joined)


def layout_before(op: Op, layout: Layout) -> Layout | None:
    """The layout of the operand of a broadcast, reshape or transpose whose result has `layout`."""
    if isinstance(op, hlo.TransposeOp):
        return tuple(layout[index] for index in np.argsort(op.permutation.data))
    if isinstance(op, BROADCASTS):
        pairs = zip(shape_of(op.inputs[0]), broadcast_dimensions(op), strict=True)
        return tuple(() if size == 1 else layout[dim] for size, dim in pairs)
    if isinstance(op, RESHAPES) and shape_of(op.inputs[0]).count(DYNAMIC) <= 1:
        return _distributed(axes_of(layout), shape_of(op.inputs[0]))
    return None


def layout_after(op: Op, layout: Layout) -> Layout | None:
    """The layout of the result of a transpose or a static reshape whose operand has `layout`."""
    if isinstance(op, hlo.TransposeOp):
        return tuple(layout[index] for index in op.permutation.data)
    return _distributed(axes_of(layout), shape_of(op.output)) if isinstance(op, hlo.ReshapeOp) else None


def reduced_axes(layout: Layout, shape: Shape) -> tuple[Axis, ...] | None:
    """The axes of a result of `shape` that a statistic with `layout` does not have, in row-major order."""
    missing: list[Axis] = []
    for dim, size in enumerate(shape):
        present = sorted((axis for axis in axes_of(layout) if axis.dim == dim), key=lambda axis: -axis.stride)
        for axis in present:
            span = axis.stride * axis.size
            if span and size % span:
                return None
            if size != span:
                missing.append(Axis(dim, span, size // span))
            size = axis.stride
        if size != 1:
            missing.append(Axis(dim, 1, size))
    return tuple(missing)


def layout_inside(reduction: hlo.ReduceOp, layout: Layout, shape: Shape) -> Layout | None:
    """The layout of the operand of a reduction that removes all the axes which its result's `layout` lacks."""
    operand, dimensions = shape_of(reduction.inputs[0]), sorted(reduction.dimensions.data)
    missing = reduced_axes(layout, shape)
    removed = None if missing is None else _distributed(missing, [operand[dim] for dim in dimensions])
    if removed is None:
        return None
    kept = iter(layout)
    return tuple(removed[dimensions.index(dim)] if dim in dimensions else next(kept) for dim in range(len(operand)))


def laid_out(array: Array, layout: Layout, shape: Shape) -> Array:
    """A compact constant with `layout`, as a compact array against the result, which has `shape`."""
    if not array.ndim:
        return array
    indices = []
    for size, axes in zip(array.shape, layout, strict=True):
        index = np.zeros((1,) * len(shape), np.intp)
        for axis in axes if size > 1 else ():
            count = size if axis.size == DYNAMIC else axis.size
            along = np.arange(max(shape[axis.dim], count)) // axis.stride % count
            index = index * count + align(along, [axis.dim], len(shape))
        indices.append(index)
    return np.asarray(array[tuple(indices)])


def _distributed(axes: Sequence[Axis], shape: Sequence[int]) -> Layout | None:
    """`axes`, in order, cut into dimensions of these sizes; `None` if a cut would not fall on a factor."""
    pending, layout = list(axes), []
    for position, size in enumerate(shape):
        if size == DYNAMIC and DYNAMIC not in shape[position + 1 :]:
            size = _static_part(pending) // max(prod(shape[position + 1 :]), 1)
            taken = _take(pending, size, dynamic_count=sum(axis.size == DYNAMIC for axis in pending))
        else:
            taken = _take(pending, 1, dynamic_count=1) if size == DYNAMIC else _take(pending, size)
        if taken is None:
            return None
        layout.append(taken)
    return None if pending else tuple(layout)


def _static_part(axes: Iterable[Axis]) -> int:
    return prod(axis.size for axis in axes if axis.size != DYNAMIC)


def _take(pending: list[Axis], size: int, dynamic_count: int = 0) -> tuple[Axis, ...] | None:
    """Remove leading axes from `pending`: so many dynamic ones, and static ones whose sizes multiply to `size`."""
    taken = []
    while size != 1 or dynamic_count:
        if not pending or not size or not pending[0].size:
            return None
        axis = pending.pop(0)
        if axis.size == DYNAMIC:
            if not dynamic_count:
                return None
            dynamic_count -= 1
        elif size % axis.size == 0:
            size //= axis.size
        elif axis.size % size == 0 and not dynamic_count:
            rest = axis._replace(size=axis.size // size)
            pending.insert(0, rest)
            axis, size = Axis(axis.dim, rest.stride * rest.size, size), 1
        else:
            return None
        taken.append(axis)
    return tuple(taken)
