"""A softmax or log-softmax, with its scale and its masks, becomes a `qdq.softmax`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, FloatAttr, UnitAttr
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.core.scalars import f64, i1
from qdq_dialect.fused import ChainOp, Condition, Mask, SoftmaxOp
from qdq_dialect.ir import Op, Value, producer, replace_uses, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import element_like
from qdq_passes.analysis.whole_numbers import type_holding
from qdq_passes.grouping.chains import Chain, find_chain
from qdq_passes.grouping.exact import ExactValues, why_inexact
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.layers.logits import REARRANGING, LogitTerm, linear_operands, terms_of
from qdq_passes.layers.softmax import SOFTMAX_ENDS, Softmax, match_softmax
from qdq_passes.rewriting import Builder, Declined
from qdq_passes.rewriting.constants import build_constant

_CAP_STEPS = 2**24
"""The `tanh` that caps the scores is held to as many bits as f32 gives it."""

_NO_SOFTMAX = Declined("it is not a softmax")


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
            return _NO_SOFTMAX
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


class _Found(NamedTuple):
    softmax: Softmax
    scores: LogitTerm
    masks: list[LogitTerm]
    caps: dict[Value, Chain]
    """For each input that is the `tanh` of few bits, the chain that gives it."""


class MaskedSoftmax(GroupingRule[_Found]):
    root = SOFTMAX_ENDS
    benefit = 18

    def match(self, site: Site) -> _Found | Declined:
        softmax = match_softmax(site.op)
        if softmax is None:
            return _NO_SOFTMAX
        terms = terms_of(softmax.logits) or []
        real = [term for term in terms if term.source is not None and not is_discrete(term.source)]
        if not real or not all(np.isfinite(term.weight) for term in terms if term.source is not None):
            return Declined("its logits are not scores with a scale and masks")
        caps = {}
        for source in filter(None, (term.source for term in real)):
            element = site.facts.exact.element(source)
            if element is None:
                chain = _cap(source, site.facts.exact)
                if isinstance(chain, Declined):
                    return chain
                caps[source] = chain
            elif element.is_per_axis:
                return Declined("its data is quantized per axis")
        return _Found(softmax, real[0], [term for term in terms if term is not real[0]], caps)

    def rewrite(self, site: Site, found: _Found, build: Worklist) -> Value:
        inputs: dict[Value, Input] = {}

        def operand(value: Value) -> int:
            if value not in inputs:
                inputs[value] = _input_for(value, site, found.caps, next(iter(inputs.values()), None))
            return list(inputs).index(value)

        def condition(term: LogitTerm) -> Condition:
            where = tuple(operand(guard.predicate) for guard in term.guards if guard.expected)
            return Condition(where, tuple(operand(guard.predicate) for guard in term.guards if not guard.expected))

        assert found.scores.source is not None
        operand(found.scores.source)
        kept = condition(found.scores)
        masks = [Mask(x.weight, None if x.source is None else operand(x.source), condition(x)) for x in found.masks]
        return Outline(site.result, list(inputs.values())).replace(
            SoftmaxOp,
            site.op.location,
            dimensions=found.softmax.dimensions,
            scale=FloatAttr(float(found.scores.weight), f64),
            masks=ArrayAttr(mask.attribute for mask in masks) if masks else None,
            log=UnitAttr() if found.softmax.is_log else None,
            zeroes_masked_rows=UnitAttr() if found.softmax.zeroes_masked_rows else None,
            **kept.entries,
        )


def _cap(scores: Value, exact: ExactValues) -> Chain | Declined:
    """The chain that gives soft-capped scores. They lie within one, so a fixed-point type holds them well enough."""
    op = producer(scores)
    return find_chain(op, exact, budgets.TABLE_BITS) if isinstance(op, hlo.TanhOp) else Declined(why_inexact(scores))


def _input_for(value: Value, site: Site, caps: dict[Value, Chain], scores: Input | None) -> Input:
    """The operand that stands for a source or a predicate of the logits."""
    exact = site.facts.exact
    if is_discrete(value):
        return Input(value, value)
    if value in caps:
        element = type_holding((-_CAP_STEPS, _CAP_STEPS), 1 / _CAP_STEPS, type_of(value).stored)
        assert element is not None
        return Input(value, Outline(value, [exact.input(x) for x in caps[value].inputs]).beside(ChainOp, element))
    array = real_constant(value)
    if scores is None or array is None:
        return exact.input(value)
    # A constant of zeros and ones that the scores are multiplied by.
    builder, type = Builder(site.last), element_like(value, i1)
    sizes = None if type.is_static else builder.sizes(builder.expr(scores.operand))
    predicate = build_constant(builder, np.asarray(array != 0).reshape(array.shape or (1,) * type.rank), type, sizes)
    return Input(predicate, predicate)
