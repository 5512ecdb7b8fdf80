"""Attention: a dot whose operand is a softmax along the very dimensions that the dot sums over."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, Value, producer, shape_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_number
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis import budgets
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.analysis.values import before_converts, real_variables
from qdq_passes.layers.chains import is_elementwise
from qdq_passes.layers.layouts import axes_of, layout_before, own_layout
from qdq_passes.layers.logits import REARRANGING, scores_of
from qdq_passes.layers.softmax import Softmax, match_exponentials, match_softmax


@dataclass(frozen=True)
class Attention:
    values_dot: Contraction
    """Sums the values, by weights that are its operand number `side`."""
    side: int
    steps: tuple[Op, ...]
    """From the softmax to that operand: reshapes, transposes, converts, roundings, masks and selects of zero."""
    softmax: Softmax | None
    """`None` where the dot reads the exponentials, and the division comes after it."""
    scores_dot: Contraction | None
    """Multiplies queries by keys, unless the scores are made in another way."""


def match_attention(op: Op) -> Attention | None:
    """The attention whose second dot is `op`."""
    if not isinstance(op, hlo.DotGeneralOp | hlo.DotOp):
        return None
    for side in (0, 1):
        found = None if is_constant(op.inputs[1 - side]) else _match_weights(op, side)
        if found is not None:
            return found
    return None


def _match_weights(dot: Contraction, side: int) -> Attention | None:
    """Follow one operand of `dot` back to a softmax, or to its exponentials."""
    value, steps = dot.inputs[side], list[Op]()
    while len(steps) <= budgets.MOVES_IN_A_LAYER and (op := producer(value)) is not None:
        softmax = softmax_at(op)
        if softmax is not None:
            logits, dimensions = softmax.logits, softmax.dimensions
        elif (undivided := match_exponentials(value)) is not None:
            logits, maximum = undivided
            dimensions = maximum.dimensions.data
        elif (operand := passed_weights(op)) is not None:
            value, steps = operand, [op, *steps]
            continue
        else:
            return None
        if not _sums_rows(dot, side, steps, dimensions):
            return None
        return Attention(dot, side, tuple(steps), softmax, _dot_behind(logits))
    return None


def softmax_at(op: Op | None) -> Softmax | None:
    """The softmax whose probabilities `op` gives, be it as the exponential of a log-softmax."""
    is_log = isinstance(op, hlo.ExponentialOp)
    last = producer(op.operand) if isinstance(op, hlo.ExponentialOp) else op
    softmax = None if last is None else match_softmax(last)
    return softmax if softmax is not None and softmax.is_log == is_log else None


def passed_weights(op: Op) -> Value | None:
    """The operand that `op` hands on as attention weights: rearranged, rounded, or with some of them set to zero."""
    if isinstance(op, hlo.SelectOp):
        if real_number(op.on_false) == 0:
            return op.on_true
        return op.on_false if real_number(op.on_true) == 0 else None
    if isinstance(op, hlo.MultiplyOp):  # Keras masks the probabilities a second time
        found = [operand for operand in op.inputs if softmax_at(producer(before_converts(operand))) is not None]
        return found[0] if len(found) == 1 else None
    is_rounding = isinstance(op, QDQ_OPS) or is_float_convert(op)
    return op.inputs[0] if is_rounding or isinstance(op, REARRANGING) else None


def _sums_rows(dot: Contraction, side: int, steps: list[Op], dimensions: tuple[int, ...]) -> bool:
    """Whether the dimensions that `dot` sums over are, before `steps`, the softmax's `dimensions`."""
    shape = shape_of(dot.inputs[side])
    own, summed = own_layout(shape), dot.geometry.operands[side].summed
    layout = own
    for op in reversed(steps):
        moved = layout_before(op, layout) if isinstance(op, REARRANGING) else layout
        if moved is None:
            return False
        layout = moved
    rows = sorted(axes_of([layout[dim] for dim in sorted(dimensions)]))
    return rows == sorted(axes_of([own[dim] for dim in summed]))


def _dot_behind(logits: Value) -> Contraction | None:
    """The dot that gives the scores, behind their scale, masks, biases and a cap such as `tanh`."""
    value = scores_of(logits)
    for _ in range(budgets.OPS_IN_A_SOFTMAX):
        op = None if value is None else producer(before_converts(value))
        if op is None or isinstance(op, Contraction):
            return op
        operands = real_variables(op) if is_elementwise(op) or isinstance(op, REARRANGING) else []
        value = operands[0] if operands else None
    return None


def attention_dots(ops: Iterable[Op]) -> set[Op]:
    """Both dots of each attention among `ops`."""
    found = filter(None, map(match_attention, ops))
    return {dot for attention in found for dot in (attention.scores_dot, attention.values_dot) if dot is not None}
