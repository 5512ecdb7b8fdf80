"""Finds a softmax, with the scale and the masks of its scores."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import Op, Value, ops_of, producer, quantized
from qdq_dialect.stablehlo.constant_values import constant_number, is_constant, real_constant, real_number
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, dequantized, is_float_convert
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.analysis.values import before_converts, is_constant_mask, ops_behind, real_variables, variables
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.layers.layouts import own_places, places_before, reduced_places

_REACH = 64  # ops between a statistic and its use, and between the scores and the logits
_VIEWS = (*BROADCASTS, *RESHAPES, hlo.TransposeOp)


@dataclass(frozen=True)
class Softmax:
    source: Value
    """The scores, before their factor and their masks."""
    logits: Value
    dimensions: tuple[int, ...]
    ops: list[Op]
    """All that it is made of, but for constants."""


def match_softmax(op: Op) -> Softmax | None:
    """The softmax that ends at `op`: `e / sum(e)`, where `e` is `exp(logits)` or `exp(logits - max(logits))`."""
    if not isinstance(op, hlo.DivideOp | hlo.MultiplyOp) or not is_float(op.output):
        return None
    for powers, other in (op.inputs, op.inputs[::-1])[: 1 + isinstance(op, hlo.MultiplyOp)]:
        exponential = producer(before_converts(powers))
        if isinstance(exponential, hlo.ExponentialOp):
            total = _statistic(other, hlo.AddOp, 0, inverted=isinstance(op, hlo.MultiplyOp))
            return _match_rows(op, exponential, total) if total else None
    return None


def _match_rows(root: Op, exponential: hlo.ExponentialOp, total: hlo.ReduceOp) -> Softmax | None:
    logits = before_converts(exponential.operand)
    if isinstance(shift := producer(logits), hlo.SubtractOp) and (top := _statistic(shift.rhs, hlo.MaximumOp, -inf)):
        logits = before_converts(shift.lhs)
        if top.dimensions != total.dimensions or not _is_all_of(top.inputs[0], logits, logits, -inf):
            return None
    if not _is_all_of(total.inputs[0], exponential.result, logits, 0) or (source := _scores(logits)) is None:
        return None
    starts = (source, dequantized(source))
    behind = ops_behind(root.output, lambda op: None if op.outputs[0] in starts else real_variables(op))
    return behind and Softmax(source, logits, total.dimensions.data, behind[0])


def _statistic(value: Value, reducer: type[Op], initial: float, inverted: bool = False) -> hlo.ReduceOp | None:
    """The reduction of the rows that `value` repeats along them, or whose reciprocal it does."""
    places = own_places(value)
    for _ in range(_REACH):
        if (op := producer(value)) is None:
            return None
        if isinstance(op, hlo.ReduceOp):
            is_plain = reducer_of(op) is reducer and _starts_from(op, initial)
            return op if is_plain and not inverted and places == reduced_places(op) else None
        if (moved := places_before(op, places)) is not None:
            value, places = op.inputs[0], moved
        elif is_float_convert(op) or isinstance(op, hlo.UniformDequantizeOp):
            value = op.inputs[0]
        elif inverted and isinstance(op, hlo.DivideOp) and real_number(op.lhs) == 1:
            value, inverted = op.rhs, False
        elif isinstance(op, hlo.MaximumOp) and -inf in (numbers := [real_number(x) for x in op.inputs]):
            value = op.inputs[1 - numbers.index(-inf)]
        else:
            return None
    return None


def _starts_from(op: hlo.ReduceOp, initial: float) -> bool:
    """A maximum may have been moved above the dequantize, where it starts from the least stored integer."""
    if element := quantized(op.inputs[1]):
        return initial == -inf and bool(constant_number(op.inputs[1]) == element.storage_min)
    return real_number(op.inputs[1]) == initial


def _is_all_of(reduced: Value, whole: Value, logits: Value, neutral: float) -> bool:
    """Whether `reduced` is `whole`, or leaves out only elements whose logit is minus infinity."""
    reduced = before_converts(reduced)
    if reduced is whole or reduced is dequantized(whole):
        return True
    choice, mask = producer(reduced), producer(logits)
    if not (isinstance(choice, hlo.SelectOp) and isinstance(mask, hlo.SelectOp) and choice.pred is mask.pred):
        return False
    fills = real_number(choice.on_false), real_number(mask.on_false)
    return before_converts(choice.on_true) is whole and fills == (neutral, -inf)


def _logit_sources(op: Op) -> list[Value] | None:
    """The operands of an op that scales, shifts, selects or lines up real values; `None` for any other op."""
    if isinstance(op, hlo.ConvertOp):
        return [op.operand] if is_float_convert(op) or (is_float(op.result) and is_discrete(op.operand)) else None
    if not op.outputs or not is_float(op.outputs[0]):
        return None
    if isinstance(op, _VIEWS):
        return [op.inputs[0]]
    if isinstance(op, hlo.MultiplyOp):
        return variables(op) if any(_is_factor(x) or is_constant_mask(x) for x in op.inputs) else None
    if isinstance(op, hlo.DivideOp):
        return variables(op) if _is_factor(op.rhs) else None
    if not isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.NegateOp | hlo.SelectOp):
        return None
    is_known = all(real_constant(x) is not None for x in op.inputs if is_constant(x))
    return variables(op) if is_known else None


def _is_factor(value: Value) -> bool:
    return 0 < abs(real_number(value) or 0) < inf


def _is_mask(value: Value) -> bool:
    """Whether it is computed from integers, booleans and constants alone."""
    found = ops_behind(value, _logit_sources)
    return found is not None and all(map(is_discrete, found[1]))


def _scores(logits: Value) -> Value | None:
    source = logits
    for _ in range(_REACH):
        op = producer(source)
        scores = [x for x in (op and _logit_sources(op)) or () if not _is_mask(x)]
        if len(scores) != 1:
            return source
        (source,) = scores
    return None


def group_softmax(quantize: Op, exact: Exact) -> bool:
    root = producer(before_converts(quantize.inputs[0]))
    found = match_softmax(root) if root else None
    behind = ops_behind(found.logits, _logit_sources) if found else None
    if not found or not behind or not behind[1]:
        return False
    scores = [x for x in behind[1] if not is_discrete(x)]
    if not all((element := exact.element(x)) and not element.is_per_axis for x in scores):
        return False
    masks = [Input(x, x) for x in behind[1] if is_discrete(x)]
    outline = Outline(quantize.output, [*map(exact.input, scores), *masks])
    logits = producer(outline.copies[found.logits])
    assert logits is not None and logits.parent is not None
    location, position = root.location if root else None, ops_of(logits.parent).index(logits)
    outline.replace(SoftmaxOp, location, dimensions=found.dimensions, logits=position)
    return True
