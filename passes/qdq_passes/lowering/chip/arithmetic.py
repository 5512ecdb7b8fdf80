"""Division and comparison in 32-bit integers, a few bits at a time."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i32
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.arithmetic import FixedPointQuotient
from qdq_passes.lowering.ordering import CompareInFixedPoint
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import ConversionBuilder, Expr
from qdq_passes.rewriting.chip import RESCALE_ERROR, Unfit

_DIGIT_BITS, _MOST_DIGITS = 14, 3
_LIMB_BITS, _LIMBS = 12, 4


class LongDivision(FixedPointQuotient):
    """Fourteen bits at a time, until the rest is far below a step of the result."""

    wide = i32

    def quotient(self, dividend: Expr, divisor: Expr, scale: Array, result: QuantizedType) -> list[Term]:
        terms: list[Term] = []
        for _ in range(_MOST_DIGITS):
            dividend, scale = dividend << _DIGIT_BITS, scale / 2**_DIGIT_BITS
            greatest = 2**_DIGIT_BITS if terms else dividend.magnitude
            digit = (dividend / divisor).within(-greatest, greatest)
            terms.append(Term(digit, scale))
            if np.max(scale) / result.scales.min() <= RESCALE_ERROR**2:
                return terms
            dividend = (dividend - digit * divisor).within(-divisor.magnitude, divisor.magnitude)
        raise Unfit("the steps of the result are too fine")


class LongComparison(CompareInFixedPoint):
    """The sign of the difference, from its digits, the lowest first."""

    def rewrite(self, op: hlo.CompareOp, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        a, b = (Term.of(build, operand) for operand in op.inputs)
        if max(a.magnitude, b.magnitude) > 2**17:
            raise Unfit("an operand has more than 16 bits")
        a_factor, b_factor = (np.int64(factor) for factor in self.factors(a, b, _LIMB_BITS * _LIMBS - 1))
        lhs, rhs, mask = a.centered(i32), b.centered(i32), 2**_LIMB_BITS - 1
        carry, rest = lhs.like(0), lhs.like(0)
        for shift in range(0, _LIMB_BITS * _LIMBS, _LIMB_BITS):
            column = lhs * (a_factor >> shift & mask) - rhs * (b_factor >> shift & mask) + carry
            carry, rest = column >> _LIMB_BITS, (column & mask) | rest
        return (carry * 2 + rest.minimum(1)).compare(op.comparison_direction.data, 0)
