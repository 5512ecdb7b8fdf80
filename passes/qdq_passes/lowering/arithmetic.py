"""Elementwise arithmetic: exact on the centered integers, then one rescale."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i64
from qdq_dialect.ir import Op, element_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.values import storage_magnitude
from qdq_passes.lowering.operands import all_quantized
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering, intervals
from qdq_passes.rewriting.patterns import AnyLowering


class QuantizedElementwise(Lowering[Op, list[QuantizedType]]):
    """Matches when the operands and the result are all quantized, and finds their element types."""

    def match(self, op: Op) -> list[QuantizedType] | Declined:
        return all_quantized((*op.inputs, op.output))


class SignedSum(QuantizedElementwise):
    """Each of these ops is a sum of its operands, with signs."""

    SIGNS = ((hlo.AddOp, (1, 1)), (hlo.SubtractOp, (1, -1)), (hlo.NegateOp, (-1,)))
    root = tuple(kind for kind, _ in SIGNS)

    def rewrite(self, op: Op, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        signs = next(signs for kind, signs in self.SIGNS if isinstance(op, kind))
        terms = [Term.of(build, operand).times(sign) for operand, sign in zip(op.inputs, signs, strict=True)]
        return rescale(build, terms, element_of(op.output))


class CenteredAbs(QuantizedElementwise):
    """Scales are positive, so `abs(s * (q - z)) = s * abs(q - z)`."""

    root = hlo.AbsOp

    def rewrite(self, op: Op, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        x = Term.of(build, op.inputs[0])
        return rescale(build, [Term(abs(x.centered()), x.scale)], element_of(op.output))


class CenteredProduct(QuantizedElementwise):
    """Multiply the centered integers, and the scales."""

    root = hlo.MultiplyOp

    def match(self, op: Op) -> list[QuantizedType] | Declined:
        found = super().match(op)
        if not isinstance(found, Declined) and storage_magnitude(found[0]) * storage_magnitude(found[1]) > i64.max:
            return Declined("the product of the operands may not fit i64")
        return found

    def rewrite(self, op: Op, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        a, b = (Term.of(build, operand) for operand in op.inputs)
        wide = intervals.accumulator(max(a.magnitude, 1) * max(b.magnitude, 1))
        product = Term(a.centered().to(wide or i64) * b.centered().to(wide or i64), a.scale).times(b.scale)
        return rescale(build, [product], element_of(op.output))


class FixedPointQuotient(QuantizedElementwise):
    """Divide the centered integers, with fractional bits. That is slow, so it is for targets without floats."""

    root = hlo.DivideOp
    wide = i64
    FRACTION = 45  # with 16-bit operands the quotient keeps at least 29 bits

    def match(self, op: Op) -> list[QuantizedType] | Declined:
        found = super().match(op)
        if isinstance(found, Declined):
            return found
        bits = max(found[0].bits, found[1].bits)
        return Declined(f"{bits}-bit operands leave the quotient too few bits") if bits > 16 else found

    def rewrite(self, op: Op, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        a, b = (Term.of(build, operand) for operand in op.inputs)
        dividend, divisor, result = a.centered(self.wide), b.centered(self.wide), found[2]
        is_zero = divisor.compare("EQ", 0)
        terms = self.quotient(dividend, build.select(is_zero, 1, divisor), np.divide(a.scale, b.scale), result)
        stored = rescale(build, terms, result)
        # Over zero, an infinity saturates and a NaN becomes the stored 0, as they do in the fallback.
        over_zero = build.select(dividend.compare("GT", 0), result.storage_max, stored.like(result.storage_min))
        of_zero = min(max(0, result.storage_min), result.storage_max)
        return build.select(is_zero, build.select(dividend.compare("EQ", 0), of_zero, over_zero), stored)

    def quotient(self, dividend: Expr, divisor: Expr, scale: Array, result: QuantizedType) -> list[Term]:
        """Terms whose sum is `dividend / divisor * scale`, as far as `result` can tell."""
        bound = dividend.magnitude << self.FRACTION
        return [Term(((dividend << self.FRACTION) / divisor).within(-bound, bound), scale / 2**self.FRACTION)]


PATTERNS: list[AnyLowering] = [SignedSum(), CenteredAbs(), CenteredProduct()]
INTEGER_ONLY: list[AnyLowering] = [FixedPointQuotient()]
