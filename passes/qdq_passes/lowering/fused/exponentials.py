"""The exponential and the logarithm of wide integers, from small lookup tables."""

from math import ceil, log

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i32, i64
from qdq_passes.lowering.tables import lookup
from qdq_passes.rewriting import Builder, Expr

VANISHING = 28.0
"""`exp(-VANISHING)` is below 2^-40."""

POWER_BITS = 38
_FACTOR_BITS = 24  # a power times a factor fits i64
_DIGIT_BITS = 8  # the bits that index one table

LOG_BITS = 30
_SEGMENT_BITS = 10  # a chord over 2^-10 is within 2^-23 of the logarithm
_OFFSET_BITS = 21


def negative_exponential(distance: Expr, unit: float, bits: int, build: Builder) -> Expr:
    """`exp(-distance * unit)` with `bits` fractional bits: a product of one table entry for each digit."""
    distance = distance.clamp(0, ceil(VANISHING / unit))
    shift = max(distance.magnitude.bit_length() - _DIGIT_BITS, 0)

    def entries(digits: Expr, position: int, precision: int) -> Expr:
        exponents = np.arange(digits.magnitude + 1) * (-unit * 2.0**position)
        return lookup(build, digits.to(i32), np.rint(np.exp(exponents) * 2.0**precision).astype(np.int64), i64)

    powers = entries(distance >> shift, shift, bits)
    for position in range(0, shift, _DIGIT_BITS):
        digits = (distance >> position) & (2 ** min(_DIGIT_BITS, shift - position) - 1)
        powers = (powers * entries(digits, position, _FACTOR_BITS)) >> _FACTOR_BITS
    return powers


def logarithm(x: Expr, bits: int, build: Builder) -> Expr:
    """`log(x / 2^bits)` with `LOG_BITS` fractional bits, for an i64 `x` of at least 2^31.

    With `x = 2^e * (1 + f)`, that is `(e - bits) * log(2)` plus `log(1 + f)`, which is interpolated in a table.
    """
    fraction_bits = _SEGMENT_BITS + _OFFSET_BITS
    x = x.maximum(2**fraction_bits)
    exponent = 63 - x.apply(hlo.CountLeadingZerosOp).within(1, 63 - fraction_bits)
    fraction = (x >> (exponent - fraction_bits)) & (2**fraction_bits - 1)
    segment, offset = (fraction >> _OFFSET_BITS).to(i32), fraction & (2**_OFFSET_BITS - 1)
    knots = np.rint(np.log1p(np.arange(2**_SEGMENT_BITS + 1) / 2**_SEGMENT_BITS) * 2**LOG_BITS).astype(np.int64)
    rise = (lookup(build, segment, np.diff(knots), i64) * offset) >> _OFFSET_BITS
    total: Expr = (exponent - bits) * round(log(2) * 2**LOG_BITS) + lookup(build, segment, knots[:-1], i64) + rise
    return total
