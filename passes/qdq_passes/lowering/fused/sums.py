"""Residual adds, poolings and means: exact sums of integers, and one rescale."""

from collections.abc import Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i8, i64
from qdq_dialect.fused import AffineOp, PoolOp, SumOp
from qdq_dialect.ir import element_of, quantized, type_of
from qdq_passes.analysis.values import summed_count
from qdq_passes.lowering.rescaling import Term, real_type, rescale
from qdq_passes.rewriting import ConversionBuilder, Expr, Lowering, intervals


def finish(op: AffineOp, terms: Sequence[Term], build: ConversionBuilder) -> Expr:
    """The factors, the bias, the clamp and the rounding of `op`."""
    result, low, high = quantized(op.output), op.low.array, op.high.array
    assert result is not None
    scaled = [term.times(factor.array) for term, factor in zip(terms, op.factors.data, strict=True)]  # type: ignore[attr-defined]
    real = real_type([result, *map(element_of, op.inputs)])
    stored = rescale(build, scaled, result, op.bias.array, float(low.min()), float(high.max()), real)
    if not low.ndim and not high.ndim:
        return stored

    # Rounding keeps order, so limits that vary by channel can be rounded themselves.
    def rounded(limit: Array) -> Array:
        scales, zero_points = result.parameters(stored.rank)
        steps: Array = np.rint(np.clip(limit / scales + zero_points, result.storage_min, result.storage_max))
        return steps.astype(np.int64)

    return stored.maximum(rounded(low)).minimum(rounded(high))


class RescaledSum(Lowering[SumOp]):
    root = SumOp

    def rewrite(self, op: SumOp, found: None, build: ConversionBuilder) -> Expr:
        terms = [Term.of(build, x) for x in op.inputs[: len(op.factors.data)]]
        return finish(op, [Term(t.values.to(i8).within(0, 1)) if t.values.element.is_bool else t for t in terms], build)


class ExactPool(Lowering[PoolOp]):
    """Padding adds nothing, since the zero point is subtracted first."""

    root = PoolOp

    def rewrite(self, op: PoolOp, found: None, build: ConversionBuilder) -> Expr:
        reduction, term, result = op.reduction, Term.of(build, op.inputs[0]), quantized(op.output)
        count = summed_count(reduction)
        assert count is not None and result is not None
        wide = intervals.accumulator(max(term.magnitude * count, term.magnitude, term.values.magnitude)) or i64
        values = term.centered(wide)
        operands, body = [values, build.constant(0, wide)], build.reducer(hlo.AddOp, wide)
        total = build.expr(build.like(reduction, operands, [type_of(op.output).with_element(wide)], [body]).output)
        total.within(*intervals.multiply(values.bounds, (0, count)))
        return rescale(build, [Term(total, result.parameters(total.rank)[0])], result)
