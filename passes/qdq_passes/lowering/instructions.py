"""A chip's instructions, spelled in plain StableHLO."""

from dataclasses import dataclass

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i16, i32, i64
from qdq_passes.lowering.multipliers import fraction_bits, shift_to_even, times
from qdq_passes.lowering.tables import lookup
from qdq_passes.rewriting import Chip, ConversionBuilder, Expr
from qdq_passes.rewriting.chip import EVEN, TWICE, Instructions, Multiplier

_FIRST_SHIFT = 31
"""Rounding twice is rounding half up at this bit, and then away from zero."""


def chip_of(build: ConversionBuilder) -> Chip:
    assert build.chip is not None
    return build.chip


def instructions_of(build: ConversionBuilder) -> Instructions:
    chip = chip_of(build)
    return chip.instructions or PlainInstructions(chip.widest_integer)


def reduced(multiplier: Multiplier) -> tuple[Array, Array]:
    """The least multiplier and shift of the same ratio."""
    factor = np.ldexp(multiplier.mantissa, -multiplier.shift)
    shift = fraction_bits(factor)
    return np.ldexp(factor, shift).astype(np.int64), shift


@dataclass(frozen=True)
class PlainInstructions:
    widest_integer: int

    def scale(self, x: Expr, multiplier: Multiplier, rounding: str, zero_point: Array) -> Expr:
        factor, shift = reduced(multiplier)
        if not shift.any():
            return times(x, factor) + zero_point
        # A channel with a whole factor gets a shift of one, since rounding needs a bit to shift out.
        factor, shift = np.where(shift, factor, 2 * factor), np.maximum(shift, 1)
        # Both roundings of `twice` are one, after a half of the first has been added away from zero.
        nudge = np.where((rounding == TWICE) & (multiplier.shift > _FIRST_SHIFT) & (factor > 0), 1 << 30, 0)
        bound = max(x.magnitude, 1) * int(factor.max()) + (1 << int(shift.max()))
        if bound > i32.max and (self.widest_integer < 64 or bound > i64.max):
            total, shift = _long_product(x, multiplier, nudge, rounding == EVEN)
        else:
            x = x.to(i32 if bound <= i32.max else i64)
            total = _away_from_zero(times(x, factor), x, nudge >> np.clip(multiplier.shift - shift, 0, 30))
        if rounding == EVEN:
            return shift_to_even(total, shift, zero_point).to(i32)
        rounded: Expr = ((total + (1 << (shift - 1))) >> shift) + zero_point
        return rounded.to(i32)

    def high_product(self, a: Expr, b: Expr) -> Expr:
        if self.widest_integer == 64:
            return ((a.to(i64) * b.to(i64) + 2**29) >> 30).to(i32)
        (a_high, a_low), (b_high, b_low) = _halves(a, 15), _halves(b, 15)
        return a_high * b_high + ((a_high * b_low + a_low * b_high + 2**14) >> 15)

    def interpolate(self, x: Expr, knots: Array) -> Expr:
        segment_bits = (len(knots) - 1).bit_length() - 1
        bits = 16 - segment_bits  # of the offset within a segment
        segment, offset = _halves(x - i16.min, bits)
        start, end = (lookup(x.build, segment + side, knots, i16).to(i32) for side in (0, 1))
        return ((start << bits) + (end - start) * offset) >> (bits - 7)


def _halves(x: Expr, bits: int) -> tuple[Expr, Expr]:
    return x >> bits, x & ((1 << bits) - 1)


def _away_from_zero(total: Expr, sign: Expr, amount: Array) -> Expr:
    """`total + amount`, or less that where `sign` is negative."""
    return total + ((sign >> (sign.element.bits - 1)) & (-2 * amount)) + amount if amount.any() else total


def _long_product(x: Expr, multiplier: Multiplier, nudge: Array, tells_ties: bool) -> tuple[Expr, Array]:
    """The top of the 64-bit product, from four of 16 bits, and the shift of two or more that is left to do.

    If it `tells_ties`, its last bit is set wherever the rest of the product is not zero.
    """
    (x_high, x_low), high, low = _halves(x, 16), multiplier.mantissa >> 16, multiplier.mantissa & 0xFFFF
    top, middle, lowest = x_high * high, x_low * high, x.like(0)
    if low.any():  # a multiplier of 16 bits needs only those two products
        lowest = x_low * low  # unsigned: it may take all 32 bits
        carry, rest = _halves(x_high * low + _shift_unsigned(lowest, 16), 16)
        top, middle = top + carry, middle + rest
    middle = _away_from_zero(middle, x, nudge >> 16)
    top = top + (middle >> 16)
    lift = np.maximum(34 - multiplier.shift, 0)
    if lift.any() or tells_ties:
        rest = (middle << 16) | (lowest & 0xFFFF) if low.any() else middle << 16
        if lift.any():
            top = (top << lift) | (_shift_unsigned(rest, 1) >> (31 - lift))
        if tells_ties:
            top = top | (rest << lift).compare("NE", 0).to(i32)
    return top, multiplier.shift + lift - 32


def _shift_unsigned(x: Expr, bits: int) -> Expr:
    return x.apply(hlo.ShiftRightLogicalOp, bits).within(0, (1 << (32 - bits)) - 1)
