"""One float op between dequantize and quantize, as a layer by itself."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.fused import MixedOp
from qdq_dialect.ir import Value
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.grouping.exact import why_inexact
from qdq_passes.grouping.outline import Outline
from qdq_passes.grouping.rules import Ending, GroupingRule, Site, Worklist
from qdq_passes.rewriting import Declined
from qdq_passes.transforms.qdq_to_quantized_op import FUSABLE, QuantizedForm, quantized_form, replace_by_quantized


class QuantizedOp(GroupingRule[QuantizedForm]):
    """The op itself on quantized types, where the specification has that form and it keeps the values."""

    root = FUSABLE
    endings = Ending.QUANTIZE | Ending.DISCRETE
    benefit = 12

    def match(self, site: Site) -> QuantizedForm | Declined:
        if isinstance(site.op, Contraction):
            return Declined("a contraction has rules of its own")
        return quantized_form(site.op)

    def rewrite(self, site: Site, found: QuantizedForm, build: Worklist) -> Value:
        return replace_by_quantized(site.op, found).outputs[0]


class MixedTypes(GroupingRule[None]):
    """A product, a quotient or a comparison whose operands no valid quantized op takes."""

    root = (hlo.MultiplyOp, hlo.DivideOp, hlo.CompareOp)
    endings = Ending.QUANTIZE | Ending.DISCRETE
    benefit = 7

    def match(self, site: Site) -> Declined | None:
        inexact = [x for x in site.op.inputs if site.facts.exact.element(x) is None]
        return Declined(why_inexact(inexact[0])) if inexact else None

    def rewrite(self, site: Site, found: None, build: Worklist) -> Value:
        inputs = [site.facts.exact.input(x) for x in site.op.inputs]
        return Outline(site.result, inputs, main=site.op).replace(MixedOp, site.op.location)
