"""Prepares a softmax for grouping: its scores and masks get the shape of the logits before they are combined."""

from __future__ import annotations

from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.ir import Op, Value, producer, replace_uses, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import element_like
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.layers.logits import REARRANGING, linear_operands
from qdq_passes.layers.softmax import SOFTMAX_ENDS, match_softmax
from qdq_passes.rewriting import Builder, Declined


class _Moved(NamedTuple):
    """A value, as it is after `moves`."""

    value: Value
    moves: tuple[Op, ...]


class AlignMasks(GroupingRule[list[_Moved]]):
    """Moves each broadcast, reshape and transpose of the logits above their arithmetic, which is then elementwise."""

    root = SOFTMAX_ENDS
    benefit = 19

    def match(self, site: Site) -> list[_Moved] | Declined:
        """Finds the values to compute anew, each after its operands."""
        softmax = match_softmax(site.op)
        if softmax is None:
            return Declined("it is not a softmax")
        order: dict[_Moved, None] = {}
        stack = [_Moved(softmax.logits, ())]
        while stack and len(order) + len(stack) <= budgets.SHARED_VALUES:
            missing = [operand for operand in _moved_operands(stack[-1]) if operand not in order]
            if missing:
                stack += missing
            else:
                order[stack.pop()] = None
        if stack or not any(item.moves and _is_arithmetic(item.value) for item in order):
            return Declined("no data movement needs to leave its logits")
        return list(order)

    def rewrite(self, site: Site, found: list[_Moved], build: Worklist) -> Value:
        logits = found[-1].value
        source = producer(logits)
        assert source is not None
        builder, made = Builder(source), dict[_Moved, Value]()
        for item in found:
            op, operands = producer(item.value), [made[operand] for operand in _moved_operands(item)]
            if op is None or not operands:
                made[item] = _after_moves(builder, item)
            elif isinstance(op, REARRANGING):
                made[item] = operands[0]
            else:
                made[item] = builder.like(op, operands, [element_like(logits, type_of(op.output).element)]).output
        replace_uses(logits, made[found[-1]])
        build.revisit([site.last])
        return made[found[-1]]


def _is_arithmetic(value: Value) -> bool:
    op = producer(value)
    if op is None or isinstance(op, REARRANGING) or is_constant(value):
        return False
    return linear_operands(op) is not None


def _moved_operands(item: _Moved) -> list[_Moved]:
    """What `item` is computed from once its moves have gone up; nothing for an input or a constant."""
    op = producer(item.value)
    if isinstance(op, REARRANGING) and is_float(item.value) and not is_constant(item.value):
        return [_Moved(op.inputs[0], (op, *item.moves))]
    if op is None or not _is_arithmetic(item.value):
        return []
    rank = type_of(item.value).rank
    return [_Moved(x, item.moves if type_of(x).rank == rank else ()) for x in op.inputs]  # a predicate may be a scalar


def _after_moves(build: Builder, item: _Moved) -> Value:
    value = item.value
    for move in item.moves:
        array, type = real_constant(value), element_like(move.output, type_of(value).element)
        if array is not None and isinstance(move, hlo.ReshapeOp) and type_of(value).is_static:
            value = build.constant(array, type.stored, shape_of(value)).reshape(type.shape).value
        else:
            value = build.like(move, [value, *move.inputs[1:]], [type]).output
    return value
