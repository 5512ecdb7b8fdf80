"""Without floats: the values that rounding must not change, since they are tested for equality or used as indices."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.ir import BlockArgument, OpResult

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.ir import Op, Value, blocks_of, producer, terminator
from qdq_dialect.stablehlo.constant_values import constant_number, is_constant
from qdq_passes.analysis.graphs import reachable
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.analysis.values import is_quantizable_float
from qdq_passes.layers.kinds import LayerKind, kind_by_itself

_TO_WHOLE = (hlo.FloorOp, hlo.CeilOp, hlo.RoundNearestAfzOp, hlo.RoundNearestEvenOp)


class ExactGroup(NamedTuple):
    """Values that must have one type, so that an element which passes from one to another stays the same."""

    values: frozenset[Value]
    number: float
    """The type holds this number and its multiples: that of the test, or one."""


def exact_groups(ops: Iterable[Op]) -> list[ExactGroup]:
    """The groups that the comparisons and the conversions to integers among `ops` call for."""
    links: dict[Value, list[Value]] = defaultdict(list)
    numbers: dict[Value, float] = {}
    for op in ops:
        members = list(_must_be_exact(op))
        for value in members:
            links[members[0]].append(value)
            links[value].append(members[0])
        for number in filter(None, map(constant_number, op.inputs)) if members else ():
            if not float(number).is_integer():
                numbers[members[0]] = abs(float(number))
    groups, seen = [], set[Value]()
    for value in links:
        if value not in seen:
            values = frozenset(reachable([value], links))
            groups.append(ExactGroup(values, min((numbers[x] for x in values if x in numbers), default=1)))
            seen |= values
    return groups


def _must_be_exact(op: Op) -> Iterator[Value]:
    if not op.inputs or not is_quantizable_float(op.inputs[0]):
        return
    if isinstance(op, hlo.ConvertOp) and is_discrete(op.output):
        yield from _sources(op.operand)
    elif isinstance(op, hlo.CompareOp) and op.lhs is not op.rhs:
        if not all(math.isfinite(constant_number(operand) or 0) for operand in op.inputs):
            return
        left, right = _sources(op.lhs), _sources(op.rhs)
        # `x >= max(x)` is a test for equality too.
        if op.comparison_direction.data in ("EQ", "NE") or not left.keys().isdisjoint(right):
            yield from left | right


def _sources(value: Value) -> dict[Value, None]:
    """`value`, and the variables whose elements it may hold, as they are or rounded to whole numbers."""
    found: dict[Value, None] = {}
    pending = [value]
    while pending:
        value = pending.pop()
        if value in found or not is_quantizable_float(value) or is_constant(value):
            continue
        found[value] = None
        pending += _carried_with(value)
        op = producer(value)
        if op is not None and (
            kind_by_itself(op) is LayerKind.CHOICE or isinstance(op, _TO_WHOLE) or op.name == "chlo.top_k"
        ):
            pending += op.inputs
    return found


def _carried_with(value: Value) -> list[Value]:
    """The values that a loop or a branch passes on in the place of `value`."""
    owner = value.owner if isinstance(value.owner, Op) else value.owner.parent_op()
    if not isinstance(owner, CONTROL_FLOW):
        return []
    assert isinstance(value, OpResult | BlockArgument)
    blocks = blocks_of(owner)
    if isinstance(owner, hlo.WhileOp):
        places = [owner.inputs, terminator(blocks[1]).inputs, *(block.args for block in blocks)]
    else:
        places = [terminator(block).inputs for block in blocks]
    return [place[value.index] for place in places]
