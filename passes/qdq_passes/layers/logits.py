"""The logits of a softmax, as scores with a scale, biases and masks."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant, real_number
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, is_float_convert
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import Subgraph, is_constant_mask, ops_behind, variables

REARRANGING = (*BROADCASTS, *RESHAPES, hlo.TransposeOp)
"""The ops that a `Layout` can be followed through."""


class Guard(NamedTuple):
    """A term counts only where `predicate`, a boolean or a constant of zeros and ones, is `expected`."""

    predicate: Value
    expected: bool


class LogitTerm(NamedTuple):
    """`weight * source` wherever all guards hold. Without a source it is a constant, whose weight may be an array."""

    source: Value | None
    weight: Array
    guards: tuple[Guard, ...] = ()


def linear_operands(op: Op) -> list[Value] | None:
    """The variables of an op that scales, adds, selects or rearranges real values; `None` for any other op."""
    if isinstance(op, hlo.ConvertOp):
        return [op.operand] if is_float_convert(op) or (is_float(op.result) and is_discrete(op.operand)) else None
    if not op.outputs or not is_float(op.outputs[0]):
        return None
    if isinstance(op, REARRANGING):
        return [op.inputs[0]]
    if isinstance(op, hlo.MultiplyOp):
        return variables(op) if any(_is_factor(x) or is_constant_mask(x) for x in op.inputs) else None
    if isinstance(op, hlo.DivideOp):
        return variables(op) if _is_factor(op.rhs) else None
    if not isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.NegateOp | hlo.SelectOp):
        return None
    is_known = all(real_constant(x) is not None for x in op.inputs if is_constant(x))
    return variables(op) if is_known else None


def is_made_of_masks(value: Value) -> bool:
    """Whether it is a linear function of integers, booleans and constants alone."""
    found = ops_behind(value, linear_operands)
    return found is not None and all(map(is_discrete, found.inputs))


def scores_of(logits: Value) -> Value | None:
    """The real value that `logits` is, but for a scale, rearranging and masks."""
    scores = logits
    for _ in range(budgets.OPS_IN_A_SOFTMAX):
        op = producer(scores)
        operands = [] if op is None else linear_operands(op) or []
        data = [x for x in operands if not is_made_of_masks(x)]
        if len(data) != 1:
            return scores
        (scores,) = data
    return None


def elementwise_part(logits: Value) -> Subgraph | None:
    """The linear ops that give `logits`, back to the nearest rearranged values."""
    return ops_behind(logits, lambda op: None if isinstance(op, REARRANGING) else linear_operands(op))


def terms_of(logits: Value) -> list[LogitTerm] | None:
    """The terms whose sum `logits` is, over the inputs of its `elementwise_part`; `None` if there are too many."""
    part = elementwise_part(logits)
    if part is None:
        return None
    terms = {value: [LogitTerm(value, np.ones(()))] for value in part.inputs}

    def read(value: Value) -> list[LogitTerm]:
        constant = None if value in terms else real_constant(value)
        if constant is None:
            return terms[value]
        return [LogitTerm(None, np.asarray(constant))] if constant.any() else []

    for op in part.ops:
        terms[op.output] = _combined(op, [[] if is_discrete(x) and x not in terms else read(x) for x in op.inputs])
        if len(terms[op.output]) > budgets.OPS_IN_A_SOFTMAX:
            return None
    return terms[logits]


def _combined(op: Op, operands: list[list[LogitTerm]]) -> list[LogitTerm]:
    """The terms of the result of a linear op, from those of its operands."""
    match op:
        case hlo.AddOp():
            return operands[0] + operands[1]
        case hlo.SubtractOp():
            return operands[0] + _scaled(operands[1], -1)
        case hlo.NegateOp():
            return _scaled(operands[0], -1)
        case hlo.DivideOp():
            return _scaled(operands[0], 1 / (real_number(op.rhs) or inf))
        case hlo.SelectOp():
            return _guarded(operands[1], Guard(op.pred, True)) + _guarded(operands[2], Guard(op.pred, False))
        case hlo.MultiplyOp():
            return _multiplied(op, operands)
    return operands[0]  # a convert


def _multiplied(op: hlo.MultiplyOp, operands: list[list[LogitTerm]]) -> list[LogitTerm]:
    sides = ((op.rhs, operands[0]), (op.lhs, operands[1]))
    for constant, terms in sides:
        if _is_factor(constant):
            return _scaled(terms, real_number(constant) or 0)
    constant, terms = next(side for side in sides if is_constant_mask(side[0]))
    return _guarded(terms, Guard(constant, True))


def _scaled(terms: list[LogitTerm], factor: float) -> list[LogitTerm]:
    return [term._replace(weight=np.asarray(term.weight * factor)) for term in terms]


def _guarded(terms: list[LogitTerm], guard: Guard) -> list[LogitTerm]:
    return [term._replace(guards=(*term.guards, guard)) for term in terms]


def _is_factor(value: Value) -> bool:
    return 0 < abs(real_number(value) or 0) < inf
