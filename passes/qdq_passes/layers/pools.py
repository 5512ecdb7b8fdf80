"""Ops that combine the elements of one tensor: reductions, poolings, cumulative ops and scatters."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.fused.sums import NEUTRAL_ELEMENTS, POOLING
from qdq_dialect.ir import Op, Value, ops_of, shape_of
from qdq_dialect.stablehlo.constant_values import real_number
from qdq_passes.analysis.movement import combiner_of


@dataclass(frozen=True)
class Pool:
    """A `reduce`, `reduce_window` or `scatter` that adds or multiplies, with no initial value of its own.

    A scatter may also subtract.
    """

    op: Op
    combiner: type[Op]

    @property
    def data(self) -> tuple[Value, ...]:
        """The operands whose elements are combined."""
        return self.op.inputs[::2]

    @property
    def count(self) -> int | None:
        """The most elements that go into one result; `None` if that depends on a dynamic size."""
        op = self.op
        if isinstance(op, hlo.ScatterOp):
            window = op.get("scatter_dimension_numbers").update_window_dims
            sizes = [size for dim, size in enumerate(shape_of(op.inputs[-1])) if dim not in window]
            return None if DYNAMIC in sizes else prod(sizes) + 1
        if isinstance(op, hlo.ReduceOp):
            sizes = [shape_of(op.inputs[0])[dim] for dim in op.dimensions.data]
            return None if DYNAMIC in sizes else prod(sizes)
        return int(prod(op.get("window_dimensions")))


def match_pool(op: Op) -> Pool | None:
    if not isinstance(op, POOLING) or len(op.outputs) != 1:
        return None
    combiner = combiner_of(op.regions[0].block)
    if combiner is hlo.SubtractOp and isinstance(op, hlo.ScatterOp):
        return Pool(op, hlo.SubtractOp)
    if combiner is None or combiner not in NEUTRAL_ELEMENTS:
        return None
    is_plain = isinstance(op, hlo.ScatterOp) or real_number(op.inputs[1]) == NEUTRAL_ELEMENTS[combiner]
    return Pool(op, combiner) if is_plain else None


def summed_count(op: Op) -> int | None:
    """How many elements go into each sum of a `reduce` or `reduce_window`; `None` if dynamic, and for any other op."""
    pool = match_pool(op)
    return None if pool is None or pool.combiner is not hlo.AddOp or isinstance(op, hlo.ScatterOp) else pool.count


def chooses_elements(op: Op) -> bool:
    """Whether it is a reduction, pooling or scatter that takes the greatest, the least or the latest element."""
    if not isinstance(op, POOLING) or len(op.outputs) != 1:
        return False
    body = op.regions[0].block
    overwrites = isinstance(op, hlo.ScatterOp) and len(ops_of(body)) == 1 and ops_of(body)[0].inputs[0] in body.args
    return overwrites or combiner_of(body) in (hlo.MaximumOp, hlo.MinimumOp)
