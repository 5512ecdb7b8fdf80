"""Softmax and log-softmax, with or without the subtraction of each row's maximum."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.ir import Op, Value, producer, shape_of
from qdq_dialect.stablehlo.constant_values import real_number
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.values import before_converts, ops_behind, real_variables, variables
from qdq_passes.layers.layouts import layout_before, own_layout
from qdq_passes.layers.logits import REARRANGING, linear_operands, scores_of
from qdq_passes.layers.row_statistics import is_plain_maximum, replaces_infinity, row_statistic, same_statistic

SOFTMAX_ENDS = (hlo.DivideOp, hlo.MultiplyOp, hlo.SubtractOp, hlo.LogOp, hlo.SelectOp)
"""The ops in which a softmax may end."""


@dataclass(frozen=True)
class Softmax:
    logits: Value
    """The scores, after their scale and their masks."""
    exponentials: Value
    dimensions: tuple[int, ...]
    is_shifted: bool
    """Whether each row's maximum is subtracted first, so that its greatest exponential is one."""
    is_log: bool
    zeroes_masked_rows: bool
    """Whether a row of minus infinity gives zeros."""
    ops: list[Op]
    """All that it is made of, but for constants and for the ops that give its masks as integers or booleans."""


class _Rows(NamedTuple):
    """`sum(exp(logits - maximum))` along each row."""

    logits: Value
    exponential: hlo.ExponentialOp
    maximum: hlo.ReduceOp | None
    total: hlo.ReduceOp


def match_softmax(op: Op) -> Softmax | None:
    """The softmax or log-softmax that ends at `op`."""
    if not isinstance(op, SOFTMAX_ENDS) or not is_float(op.output):
        return None
    is_log = isinstance(op, hlo.SubtractOp | hlo.LogOp)
    if isinstance(op, hlo.SubtractOp):
        rows = _rows_of_difference(op)
    elif isinstance(op, hlo.SelectOp):
        rows = _rows_of_guarded_quotient(op)
    else:
        rows = _rows_of_quotient(producer(before_converts(op.inputs[0])) if is_log else op)
    scores = None if rows is None else scores_of(rows.logits)
    if rows is None or scores is None:
        return None
    ops = _members(op, rows.logits, scores)
    if ops is None:
        return None
    dimensions, is_shifted = rows.total.dimensions.data, rows.maximum is not None
    is_guarded = isinstance(op, hlo.SelectOp)
    return Softmax(rows.logits, rows.exponential.result, dimensions, is_shifted, is_log, is_guarded, ops)


def match_exponentials(value: Value) -> tuple[Value, hlo.ReduceOp] | None:
    """The logits and their maximum, if `value` is `exp(logits - maximum)`: a softmax that is yet to be divided."""
    exponential = producer(value)
    return match_shift(exponential.operand) if isinstance(exponential, hlo.ExponentialOp) else None


def match_shift(value: Value) -> tuple[Value, hlo.ReduceOp] | None:
    """The logits and their maximum, if `value` is `logits - maximum`."""
    shift = producer(before_converts(value))
    maximum = row_statistic(shift.rhs, hlo.MaximumOp) if isinstance(shift, hlo.SubtractOp) else None
    if shift is None or maximum is None:
        return None
    logits = before_converts(shift.inputs[0])
    return (logits, maximum) if _covers(maximum.inputs[0], logits, logits, -inf) else None


def peaks_at_one(softmax: Softmax) -> bool:
    """Whether the greatest exponential of each row is one.

    Folding may have left the maximum before a transpose of the logits, where it is no part of the softmax.
    """
    shift = producer(softmax.logits)
    if softmax.is_shifted or not isinstance(shift, hlo.SubtractOp):
        return softmax.is_shifted
    own = own_layout(shape_of(shift.result))
    statistic, kept = same_statistic(shift.rhs, own)
    maximum = producer(statistic)
    if not isinstance(maximum, hlo.ReduceOp) or not is_plain_maximum(maximum):
        return False
    value, layout = shift.lhs, own
    while value is not maximum.inputs[0]:
        op = producer(value)
        if op is None or (moved := layout_before(op, layout)) is None:
            return False
        value, layout = op.inputs[0], moved
    reduced = maximum.dimensions.data
    is_aligned = kept == tuple(axes for dim, axes in enumerate(layout) if dim not in reduced)
    axes_of_maximum = {axis for dim in reduced for axis in layout[dim]}
    axes_of_row = {axis for dim in softmax.dimensions for axis in own[dim]}
    return is_aligned and axes_of_maximum == axes_of_row


def _members(last: Op, logits: Value, scores: Value) -> list[Op] | None:
    """The ops from the scores to the logits, and from those to the result."""
    starts = (logits, dequantized(logits))

    def after_logits(op: Op) -> list[Value] | None:
        if any(result in starts for result in op.outputs):
            return None
        # Only the predicates of `_tests_for_masked_rows` and of `same_statistic` are computed from the logits.
        is_own_predicate = isinstance(op, hlo.SelectOp) and (op is last or replaces_infinity(op))
        if is_own_predicate or is_discrete(op.outputs[0]):
            return variables(op)[:1] if isinstance(op, REARRANGING) else variables(op)
        return real_variables(op)

    before = ops_behind(logits, lambda op: None if scores in op.outputs else linear_operands(op))
    after = ops_behind(last.output, after_logits)
    return None if before is None or after is None else before.ops + after.ops


def _rows_of_quotient(op: Op | None) -> _Rows | None:
    """For `e / sum(e)` and `e * (1 / sum(e))`."""
    if isinstance(op, hlo.DivideOp):
        choices = [(op.lhs, row_statistic(op.rhs, hlo.AddOp))]
    elif isinstance(op, hlo.MultiplyOp):
        choices = [(a, row_statistic(b, hlo.AddOp, through=hlo.DivideOp)) for a, b in (op.inputs, op.inputs[::-1])]
    else:
        return None
    for numerator, total in choices:
        rows = None if total is None else _rows_of_total(total)
        if rows is not None and rows.exponential.result is before_converts(numerator):
            return rows
    return None


def _rows_of_guarded_quotient(op: hlo.SelectOp) -> _Rows | None:
    """For PyTorch's `select(all(logits == -inf), 0, softmax)`."""
    rows = _rows_of_quotient(producer(before_converts(op.on_false))) if real_number(op.on_true) == 0 else None
    return rows if rows is not None and _tests_for_masked_rows(op.pred, rows) else None


def _tests_for_masked_rows(predicate: Value, rows: _Rows) -> bool:
    everywhere = row_statistic(predicate, hlo.AndOp)
    if everywhere is None or everywhere.dimensions != rows.total.dimensions:
        return False
    test = producer(everywhere.inputs[0])
    if not isinstance(test, hlo.CompareOp) or test.comparison_direction.data != "EQ":
        return False
    return before_converts(test.lhs) is rows.logits and real_number(test.rhs) == -inf


def _rows_of_difference(op: hlo.SubtractOp) -> _Rows | None:
    """For `(logits - maximum) - log(total)` and `logits - (log(total) + maximum)`."""
    layout = own_layout(shape_of(op.result))
    subtracted, inner = same_statistic(op.rhs, layout)
    addition = producer(subtracted)
    readings: list[tuple[Value, Value | None]] = [(subtracted, None)]
    if isinstance(addition, hlo.AddOp):
        readings = [(addition.lhs, addition.rhs), (addition.rhs, addition.lhs)]
    for logarithm, addend in readings:
        total = row_statistic(logarithm, hlo.AddOp, hlo.LogOp, inner, layout)
        rows = None if total is None else _rows_of_total(total)
        if rows is None:
            continue
        if addend is None:
            return rows if before_converts(op.lhs) is before_converts(rows.exponential.operand) else None
        maximum = row_statistic(addend, hlo.MaximumOp, None, inner, layout)
        adds_own_maximum = maximum is not None and maximum is rows.maximum
        return rows if adds_own_maximum and before_converts(op.lhs) is rows.logits else None
    return None


def _rows_of_total(total: hlo.ReduceOp) -> _Rows | None:
    summed = before_converts(total.inputs[0])
    choice = producer(summed)
    exponential = producer(before_converts(choice.on_true)) if isinstance(choice, hlo.SelectOp) else choice
    if not isinstance(exponential, hlo.ExponentialOp):
        return None
    logits, maximum = match_exponentials(exponential.result) or (before_converts(exponential.operand), None)
    if maximum is not None and maximum.dimensions != total.dimensions:
        return None
    return _Rows(logits, exponential, maximum, total) if _covers(summed, exponential.result, logits, 0) else None


def _covers(reduced: Value, whole: Value, logits: Value, neutral: float) -> bool:
    """Whether `reduced` is `whole`, or leaves out only elements whose logit is minus infinity."""
    reduced = before_converts(reduced)
    if reduced is whole or reduced is dequantized(whole):
        return True
    choice, mask = producer(reduced), producer(logits)
    if not (isinstance(choice, hlo.SelectOp) and isinstance(mask, hlo.SelectOp) and choice.pred is mask.pred):
        return False
    fills = real_number(choice.on_false), real_number(mask.on_false)
    return before_converts(choice.on_true) is whole and fills == (neutral, -inf)
