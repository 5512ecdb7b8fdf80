"""Ops that only move data: which operands they move, and where a dimension ends up."""

from __future__ import annotations

from itertools import pairwise
from math import prod

import numpy as np
from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, ops_of, shape_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, broadcast_dimensions, with_repeated_parameters

# How many of the leading operands are data; `None` for all. The others are indices or shapes.
_DATA_OPERANDS: dict[type[Op], int | None] = {
    **dict.fromkeys((*BROADCASTS, *RESHAPES, hlo.TransposeOp, hlo.ReverseOp), 1),
    **dict.fromkeys((hlo.SliceOp, hlo.DynamicSliceOp, hlo.RealDynamicSliceOp), 1),
    **dict.fromkeys((hlo.GatherOp, hlo.DynamicGatherOp, hlo.TorchIndexSelectOp), 1),
    **dict.fromkeys((hlo.PadOp, hlo.DynamicPadOp, hlo.DynamicUpdateSliceOp), 2),
    hlo.ConcatenateOp: None,
}
MOVEMENTS = tuple(_DATA_OPERANDS)
"""Each element of the one result of these ops is an element of a data operand."""

_COMMUTATIVE = (hlo.AddOp, hlo.MultiplyOp, hlo.MaximumOp, hlo.MinimumOp, hlo.AndOp, hlo.OrOp, hlo.XorOp)
_TAKE_PER_AXIS = (hlo.BroadcastInDimOp, hlo.DynamicBroadcastInDimOp, hlo.TransposeOp, *RESHAPES)


def moves_data(op: Op) -> bool:
    return type(op) in _DATA_OPERANDS


def data_operands(op: Op) -> tuple[Value, ...]:
    """The operands whose elements `op` moves, which always come first. Empty for an op that computes."""
    return op.inputs[: _DATA_OPERANDS.get(type(op), 0)]


def follow_axis(op: Op, axis: int) -> int | None:
    """The dimension of the result that dimension `axis` of the data becomes, whole and in order, if there is one."""
    before, after = shape_of(op.inputs[0]), shape_of(op.output)
    if isinstance(op, hlo.TransposeOp):
        return op.permutation.data.index(axis)
    if isinstance(op, BROADCASTS):
        return broadcast_dimensions(op)[axis]
    if isinstance(op, RESHAPES):
        return _reshaped_axis(before, after, axis)
    if isinstance(op, hlo.GatherOp):
        dims = op.dimension_numbers.data
        kept = [d for d in range(len(before)) if d not in dims.collapsed_slice_dims + dims.operand_batching_dims]
        is_whole = axis in kept and op.slice_sizes.data[axis] == before[axis]
        return dims.offset_dims[kept.index(axis)] if is_whole else None
    if isinstance(op, hlo.ReverseOp):
        return None if axis in op.dimensions.data else axis
    if isinstance(op, hlo.ConcatenateOp):
        return None if axis == op.dimension.data else axis
    if isinstance(op, hlo.PadOp):
        edges = (op.edge_padding_low, op.edge_padding_high, op.interior_padding)
        return None if any(edge.data[axis] for edge in edges) else axis
    if isinstance(op, hlo.SliceOp | hlo.DynamicSliceOp):
        return axis if before[axis] == after[axis] != DYNAMIC else None
    return None


def _reshaped_axis(before: Shape, after: Shape, axis: int) -> int | None:
    """Where a reshape puts `axis`: at a dimension of its size, with as many elements ahead of it or behind it."""

    def agree(old: Shape, new: Shape) -> bool:
        return DYNAMIC not in old + new and prod(old) == prod(new)

    for dim, size in enumerate(after):
        if size != before[axis] or size <= 0:
            continue
        if agree(before[:axis], after[:dim]) or agree(before[axis + 1 :], after[dim + 1 :]):
            return dim
    return None


def moved_element(op: Op, element: QuantizedType) -> QuantizedType | None:
    """The element type of the result if `op` moved data of type `element`; `None` where no valid op would."""
    if element.axis is None:
        return element
    axis = follow_axis(op, element.axis) if isinstance(op, _TAKE_PER_AXIS) else None
    if axis is None:
        return None
    size = shape_of(op.output)[axis]
    if size in (0, DYNAMIC):
        return None
    return (with_repeated_parameters(element, size) if len(element.scales) == 1 else element).replace(axis=axis)


def is_lookup(op: Op) -> bool:
    """Whether `op` is a gather that gives, for each of its indices, that entry of a vector."""
    if not isinstance(op, hlo.GatherOp) or len(shape_of(op.operand)) != 1:
        return False
    dims = op.dimension_numbers.data
    takes_entries = dims.start_index_map == dims.collapsed_slice_dims == (0,)
    return takes_entries and shape_of(op.start_indices) == shape_of(op.output)


def reducer_of(op: Op) -> type[Op] | None:
    """The class of the one binary op that the body of a `reduce` or `reduce_window` applies to its two arguments."""
    if not isinstance(op, hlo.ReduceOp | hlo.ReduceWindowOp) or len(op.outputs) != 1:
        return None
    return combiner_of(op.body.block)


def combiner_of(body: Block) -> type[Op] | None:
    """The class of the op that is all of `body`, if the order of its two arguments does not matter or is kept."""
    *ops, end = ops_of(body)
    if len(ops) != 1 or len(body.args) != 2 or end.inputs != ops[0].outputs:
        return None
    is_swapped = isinstance(ops[0], _COMMUTATIVE) and ops[0].inputs == body.args[::-1]
    return type(ops[0]) if is_swapped or ops[0].inputs == body.args else None


def is_max_pool(op: Op) -> bool:
    """Whether `op` takes the greatest element of each window, or of whole dimensions."""
    return reducer_of(op) is hlo.MaximumOp


def pull_back(op: Op, array: Array) -> Array | None:
    """The compact array that a transpose or a reshape would turn into `array`."""
    if not array.ndim:
        return array
    if array.size == 1:  # this much holds for dynamic shapes too
        return array.reshape((1,) * len(shape_of(op.inputs[0])))
    if isinstance(op, hlo.TransposeOp):
        return array.transpose(np.argsort(op.permutation.data))
    old, new = shape_of(op.inputs[0]), shape_of(op.output)
    if DYNAMIC in old + new or 0 in old:
        return None
    expanded: list[int] = []
    compact: list[int] = []
    for before, after in _equal_runs(old, new):
        varies = prod(array.shape[after]) > 1
        expanded += new[after] if varies else array.shape[after]
        compact += old[before] if varies else (1,) * len(old[before])
    return without_repeats(np.broadcast_to(array, expanded).reshape(compact))


def _equal_runs(old: Shape, new: Shape) -> list[tuple[slice, slice]]:
    """Both shapes cut into as many runs of dimensions as can be, so that the runs of a pair have equal sizes."""
    cuts = {prod(old[:i]): i for i in range(len(old) + 1)}
    ends = {prod(new[:j]): j for j in range(len(new) + 1)}
    bounds = [(0, 0), *((cuts[size], j) for size, j in ends.items() if size in cuts)]
    return [(slice(i, k), slice(j, m)) for (i, j), (k, m) in pairwise(bounds)]
