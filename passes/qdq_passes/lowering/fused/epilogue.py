"""The epilogue of any fused op is one rescale."""

from collections.abc import Sequence

from qdq_dialect.fused import EpilogueOp
from qdq_dialect.ir import element_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.whole_numbers import nearest_stored
from qdq_passes.lowering.rescaling import Term, real_type, rescale
from qdq_passes.rewriting import ConversionBuilder, Expr


def finish(op: EpilogueOp, terms: Sequence[Term | list[Term]], build: ConversionBuilder) -> Expr:
    """Apply the factors, the bias and the clamp of `op` to its `terms`, and round once. A list is a term in parts."""
    parts = [[term] if isinstance(term, Term) else term for term in terms]
    result = element_of(op.output)
    real = real_type([result, *map(element_of, op.inputs)])
    if "epilogue" not in op.properties:
        return rescale(build, [part for term in parts for part in term], result, real=real)
    factors, bias, low, high = op.epilogue
    scaled = [part.times(factor) for term, factor in zip(parts, factors, strict=True) for part in term]
    total = rescale(build, scaled, result, bias, float(low.min()), float(high.max()), real)
    if not low.ndim and not high.ndim:
        return total
    if isinstance(result, QuantizedType):  # rounding keeps order, so the limits can be rounded themselves
        low, high = nearest_stored(low, result, total.rank), nearest_stored(high, result, total.rank)
    return total.maximum(low).minimum(high)
