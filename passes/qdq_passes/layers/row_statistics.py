"""Finds the reduction behind a value that repeats the maximum or the sum of each row along that row."""

from __future__ import annotations

from math import inf

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_number, real_number
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis import budgets
from qdq_passes.analysis.float_limits import limits_of
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.layers.layouts import Layout, layout_before, own_layout

_NEUTRAL: dict[type[Op], float] = {hlo.AddOp: 0, hlo.MaximumOp: -inf, hlo.AndOp: 1}


def row_statistic(
    value: Value,
    reducer: type[Op],
    through: type[Op] | None = None,
    layout: Layout | None = None,
    data: Layout | None = None,
) -> hlo.ReduceOp | None:
    """The reduction of each row that `value` repeats along it; with `through`, its reciprocal or its logarithm.

    By default `value` has the shape of the data. Otherwise it has `layout`, against `data`.
    """
    if layout is None or data is None:
        layout = data = own_layout(shape_of(value))
    value, layout = same_statistic(value, layout)
    op = producer(value)
    if through is not None:
        is_reciprocal = isinstance(op, hlo.DivideOp) and real_number(op.lhs) == 1
        if not isinstance(op, through) or not (is_reciprocal or isinstance(op, hlo.LogOp)):
            return None
        value, layout = same_statistic(op.inputs[-1], layout, is_positive=True)
        op = producer(value)
    if not isinstance(op, hlo.ReduceOp) or reducer_of(op) is not reducer or not _starts_from_nothing(op, reducer):
        return None
    kept = tuple(axes for dim, axes in enumerate(data) if dim not in op.dimensions.data)
    return op if own_layout(shape_of(op.inputs[0])) == data and layout == kept else None


def same_statistic(value: Value, layout: Layout, is_positive: bool = False) -> tuple[Value, Layout]:
    """`value` before the ops that leave a row's statistic as it is, and its layout there."""
    for _ in range(budgets.OPS_IN_A_SOFTMAX):
        op = producer(value)
        if op is None:
            break
        moved = layout_before(op, layout)
        if moved is not None:
            value, layout = op.inputs[0], moved
        elif is_float_convert(op) or isinstance(op, hlo.UniformDequantizeOp):
            value = op.inputs[0]
        elif isinstance(op, hlo.AbsOp) and is_positive:
            value = op.operand
        elif isinstance(op, hlo.MaximumOp) and -inf in map(real_number, op.inputs):
            value = op.rhs if real_number(op.lhs) == -inf else op.lhs
        elif isinstance(op, hlo.SelectOp) and replaces_infinity(op):
            value = op.on_true
        else:
            break
    return value, layout


def replaces_infinity(op: hlo.SelectOp) -> bool:
    """Whether it is `select(is_finite(x), x, ...)`, as `logsumexp` has it for a row that is masked throughout."""
    test = producer(op.pred)
    return isinstance(test, hlo.IsFiniteOp) and test.inputs[0] is op.on_true and real_number(op.on_false) is not None


def is_plain_maximum(op: hlo.ReduceOp) -> bool:
    """Whether it gives the greatest element of each finite row, and never an initial value above them all."""
    if reducer_of(op) is not hlo.MaximumOp:
        return False
    if _starts_from_nothing(op, hlo.MaximumOp):
        return True
    initial = op.inputs[1]
    return is_float(initial) and real_number(initial) == float(limits_of(type_of(initial).stored).min)


def _starts_from_nothing(op: hlo.ReduceOp, reducer: type[Op]) -> bool:
    """Whether the initial value of `op` is neutral.

    A maximum may have been moved above the dequantize, where it starts from the least stored integer.
    """
    initial = op.inputs[1]
    if element := quantized(initial):
        return reducer is hlo.MaximumOp and bool(constant_number(initial) == element.storage_min)
    return real_number(initial) == _NEUTRAL[reducer]
