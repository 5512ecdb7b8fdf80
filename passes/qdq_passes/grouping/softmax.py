"""A softmax or log-softmax, with its scale and its masks, becomes a `qdq.softmax`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, FloatAttr, UnitAttr
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.core.scalars import f64, i1
from qdq_dialect.fused import ChainOp, Condition, Mask, SoftmaxOp
from qdq_dialect.ir import Value, producer, type_of
from qdq_dialect.stablehlo.constant_values import real_constant
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import element_like
from qdq_passes.analysis.whole_numbers import type_holding
from qdq_passes.grouping.chains import Chain, find_chain
from qdq_passes.grouping.exact import ExactValues, why_inexact
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.layers.logits import LogitTerm, terms_of
from qdq_passes.layers.softmax import SOFTMAX_ENDS, Softmax, match_softmax
from qdq_passes.rewriting import Builder, Declined
from qdq_passes.rewriting.constants import build_constant

_CAP_STEPS = 2**24
"""The `tanh` that caps the scores is held to as many bits as f32 gives it."""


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
            return Declined("it is not a softmax")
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
