"""Sums of quantized values become a `qdq.sum`, and sums or products within one a `qdq.pool`."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.fused import Epilogue, PoolOp, SumOp
from qdq_dialect.fused.affine import AFFINE_OPS, Affine, loses_precision
from qdq_dialect.fused.sums import POOLING
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.movement import MOVEMENTS
from qdq_passes.analysis.values import is_shared, storage_magnitude
from qdq_passes.grouping.exact import why_inexact
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.grouping.rules import Facts, GroupingRule, Site, Worklist
from qdq_passes.layers.pools import Pool, match_pool
from qdq_passes.layers.sums import match_sum
from qdq_passes.rewriting import Declined


class Sum(GroupingRule[Affine]):
    """Adds, constant factors and clamps of values that are integers times a scale, up to a quantize."""

    root = (*AFFINE_OPS, *POOLING, *MOVEMENTS)
    benefit = 16

    def match(self, site: Site) -> Affine | Declined:
        facts = site.facts

        def may_be_inside(op: Op) -> bool:
            """With floats a shared value is computed anyway. Without them, each user computes it for itself."""
            rounds = loses_precision(op) and dequantized(op.inputs[0]) is None
            return not (facts.has_float and (rounds or is_shared(op.output)))

        form = match_sum(site.last.inputs[0], may_be_inside)
        if form is None or any(shape_of(term) != shape_of(site.result) for term in form.terms):
            return Declined("it is no sum of tensors with finite factors")
        for term in form.terms:
            if _integers_behind(term, facts) is None and facts.exact.element(term) is None:
                return Declined(why_inexact(term))
        return form

    def rewrite(self, site: Site, found: Affine, build: Worklist) -> Value:
        integers = {term: _integers_behind(term, site.facts) for term in found.terms}
        inputs = [site.facts.exact.input(term) if x is None else Input(term, x) for term, x in integers.items()]
        return Outline(site.result, inputs).replace(SumOp, epilogue=Epilogue.of(found).attribute)


def _integers_behind(term: Value, facts: Facts) -> Value | None:
    """The integers that are converted to `term`, where the target cannot convert them."""
    op = producer(term)
    if facts.has_float or not isinstance(op, hlo.ConvertOp) or not is_discrete(op.operand):
        return None
    return op.operand if type_of(op.operand).stored.max <= i64.max else None


class WidePool(GroupingRule[Pool]):
    """A sum that needs 64 bits, a scatter that adds values of different types, or a product."""

    root = POOLING
    benefit = 9

    def match(self, site: Site) -> Pool | Declined:
        pool = match_pool(site.op)
        if pool is None:
            return Declined("it does not add to zero or multiply by one")
        for data in pool.data:
            element = site.facts.exact.element(data)
            if element is None:
                return Declined(why_inexact(data))
            if element.is_per_axis:
                return Declined("its data is quantized per axis")
            if (pool.count or i32.max) * storage_magnitude(element) > i64.max:
                return Declined("the sum may not fit i64")
        return pool

    def rewrite(self, site: Site, found: Pool, build: Worklist) -> Value:
        operands = site.op.inputs if isinstance(site.op, hlo.ScatterOp) else found.data
        inputs = [Input(x, x) if is_discrete(x) else site.facts.exact.input(x) for x in operands]
        return Outline(site.result, inputs, main=site.op).replace(PoolOp, site.op.location)
