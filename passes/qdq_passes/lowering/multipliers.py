"""A real factor as an integer multiplier and a shift, and the shift that rounds."""

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.core.scalars import Array
from qdq_passes.analysis.whole_numbers import is_power_of_two
from qdq_passes.rewriting import Expr

GOOD_BITS = 22
"""A multiplier within 2^-22 of its factor takes half of what the contract allows."""


def bit_length(number: ArrayLike) -> Array:
    """The least `n` with `abs(number) < 2^n`. It is negative for a small fraction."""
    return np.asarray(np.frexp(number)[1].astype(np.int64))


def rounded_to_bits(factor: Array, bits: ArrayLike) -> Array:
    """`factor` with so many significant bits. A tie goes away from zero, as in TFLite."""
    shift = bits - bit_length(factor)
    return np.asarray(np.copysign(np.ldexp(np.floor(np.ldexp(np.abs(factor), shift) + 0.5), -shift), factor))


def with_fewest_bits(factor: Array, tolerance: ArrayLike) -> Array:
    """For each channel, the shortest number that has `GOOD_BITS` of `factor`, or is within `tolerance` of it."""
    factor, tolerance = np.broadcast_arrays(factor, tolerance)
    allowed = np.maximum(np.abs(factor) * 2.0**-GOOD_BITS, tolerance)
    candidates = rounded_to_bits(factor[..., None], np.arange(1, GOOD_BITS + 1))
    first = (np.abs(candidates - factor[..., None]) <= allowed[..., None]).argmax(-1)
    shortest = np.take_along_axis(candidates, first[..., None], -1)[..., 0]
    return np.where(np.abs(factor) <= tolerance, 0, shortest)


def fraction_bits(number: Array) -> Array:
    """The least `n`, of zero or more, for which `number * 2^n` is whole."""
    mantissa = np.ldexp(np.frexp(number)[0], 53).astype(np.int64)
    return np.where(number == 0, 0, np.maximum(54 - bit_length(mantissa & -mantissa) - bit_length(number), 0))


def times(x: Expr, multiplier: ArrayLike) -> Expr:
    """`x * multiplier`, by a shift if that is a power of two."""
    is_power = is_power_of_two(multiplier).all()
    return x << (bit_length(multiplier) - 1) if is_power else x * multiplier


def shift_to_even(total: Expr, shift: Array, zero_point: ArrayLike = 0) -> Expr:
    """`total / 2^shift + zero_point`, with ties to even, for a shift of one or more.

    It adds just under a half, and the rest of the half only to an odd quotient.
    """
    just_under_half: Array = (1 << (shift - 1)) - 1
    parity = ((total >> shift) + np.bitwise_and(zero_point, 1)) & 1
    rounded: Expr = ((total + parity + just_under_half) >> shift) + zero_point
    return rounded
