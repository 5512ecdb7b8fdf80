"""A normalization becomes a `qdq.norm`."""

from __future__ import annotations

from qdq_dialect.builtin.attributes import FloatAttr
from qdq_dialect.core.scalars import f64
from qdq_dialect.fused import NormOp
from qdq_dialect.fused.affine import AFFINE_OPS
from qdq_dialect.ir import Value, quantized, shape_of
from qdq_passes.grouping.exact import why_inexact
from qdq_passes.grouping.outline import Input, Outline, reshaped
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.layers.normalization import Norm, match_norm
from qdq_passes.rewriting import Builder, Declined


class Normalization(GroupingRule[Norm]):
    root = AFFINE_OPS
    benefit = 18

    def match(self, site: Site) -> Norm | Declined:
        norm = match_norm(site.op)
        if norm is None:
            return Declined("it is not a normalization")
        source, result = site.facts.exact.element(norm.source), quantized(site.result)
        if source is None:
            return Declined(why_inexact(norm.source))
        if source.is_per_axis or (result is not None and result.is_per_axis and norm.shape != shape_of(site.result)):
            return Declined("its data is quantized per axis")
        return norm

    def rewrite(self, site: Site, found: Norm, build: Worklist) -> Value:
        operand = reshaped(Builder(site.last), site.facts.exact.input(found.source).operand, found.shape)
        return Outline(site.result, [Input(found.source, operand)]).replace(
            NormOp,
            shape=found.shape,
            dimensions=found.dimensions,
            centered=found.centered,
            epsilon=FloatAttr(found.epsilon, f64),
            floor=FloatAttr(found.floor, f64),
            epilogue=found.epilogue.attribute,
        )
