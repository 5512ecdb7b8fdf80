"""A rescale as a chip does it.

One term takes its bias at its own scale, and then one multiplier and the chip's rounding. Otherwise each term is scaled
to steps with some fractional bits, and their sum is rounded by a shift.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.dense import squeezed
from qdq_dialect.core.scalars import Array, i32
from qdq_passes.lowering.fixed_point import Product, bound_of, cut_down
from qdq_passes.lowering.instructions import chip_of, instructions_of, reduced
from qdq_passes.lowering.multipliers import bit_length, fraction_bits, rounded_to_bits
from qdq_passes.rewriting import ConversionBuilder, Expr, intervals
from qdq_passes.rewriting.arithmetic_notes import IntegerRescale
from qdq_passes.rewriting.chip import HALF_UP, RESCALE_ERROR, Multiplier, Unfit

SCALED_BITS = 28
"""Of what `Instructions.scale` gives."""
_MANTISSA_BITS, _GREATEST_SHIFT, _SUM_BITS = 31, 62, 30
_NEGLIGIBLE = 2.0**-10
"""In steps: what a multiplier may cost, where the chip leaves its bits open."""
_HARMLESS_BOUND = 2.0**20
"""Sums below it keep eight fractional bits, so a clamp would gain nothing."""


def round_on_chip(
    products: Sequence[Product], offset: Array, zero_point: Array, limit: int, build: ConversionBuilder
) -> Expr:
    """`sum(values * factor) + offset`, rounded, plus `zero_point`. A result of magnitude over `limit` stays over it."""
    products = [product._replace(values=_in_32_bits(product.values)) for product in products]
    limit += intervals.magnitude_of(zero_point)
    (x, factor, magnitude), *others = products
    bias = _bias_for(x, factor, offset, _NEGLIGIBLE if others else RESCALE_ERROR - _NEGLIGIBLE)
    if bias is not None:
        products, offset = [Product(x + bias, factor, magnitude + np.abs(bias)), *others], np.zeros(())
    if others or bias is None:
        return _round_sum(products, offset, zero_point, limit, build)
    (product,), _ = cut_down(products, offset, limit, 2.0**SCALED_BITS)
    return _scale(product, 0, chip_of(build).rounding, zero_point, build)


def _round_sum(
    products: Sequence[Product], offset: Array, zero_point: Array, limit: int, build: ConversionBuilder
) -> Expr:
    products, offset = cut_down(products, offset, limit, _HARMLESS_BOUND)
    bound = float((bound_of(products) + np.abs(offset)).max())
    exact_bits = max(int(fraction_bits(number).max()) for number in (offset, *(each.factor for each in products)))
    largest = max(bound_of([product]).max() for product in products)
    room = min(SCALED_BITS - int(bit_length(max(largest, 1))), _SUM_BITS - int(bit_length(bound)))
    needed = max(exact_bits, _SUM_BITS - SCALED_BITS) if exact_bits else 0
    bits = min(room, needed)
    error = (len(products) + 1) * (_NEGLIGIBLE + 2.0 ** -(bits + 1))
    if bits < needed and error > RESCALE_ERROR:
        raise Unfit(f"its terms reach {bound:.3g} steps of the result, which 32 bits cannot sum precisely enough")
    scaled = [_scale(product, bits, HALF_UP, np.array(0), build) for product in products]
    total: Expr = reduce(add, scaled) + np.rint(np.ldexp(offset, bits)).astype(np.int64)
    if not bits:
        return total + zero_point
    return scale_exactly(total, np.array(2.0**-bits), build, chip_of(build).rounding, zero_point)


def scale_exactly(
    x: Expr, factor: ArrayLike, build: ConversionBuilder, rounding: str = HALF_UP, zero_point: ArrayLike = 0
) -> Expr:
    """`x * factor`, rounded, with a multiplier of 31 bits. The caller knows that it stays within `SCALED_BITS`."""
    factor = rounded_to_bits(np.asarray(factor), _MANTISSA_BITS)
    ends = [np.clip(end * factor, -(2**SCALED_BITS), 2**SCALED_BITS) for end in x.bounds]
    result = instructions_of(build).scale(x, _multiplier(factor), rounding, np.asarray(zero_point))
    low, high = np.floor(np.min(ends[0] + zero_point)), np.ceil(np.max(ends[1] + zero_point))
    return result if result.known is not None else result.within(low, high)


def _multiplier(factor: Array) -> Multiplier:
    shift = _MANTISSA_BITS - bit_length(factor)
    vanishes = (factor == 0) | (shift > _GREATEST_SHIFT)
    mantissa = np.where(vanishes, 0, np.ldexp(factor, shift)).astype(np.int64)
    return Multiplier(mantissa, np.where(vanishes, _GREATEST_SHIFT, shift))


def _scale(product: Product, bits: int, rounding: str, zero_point: Array, build: ConversionBuilder) -> Expr:
    """With the chip's multiplier, which has no sign. The result has `bits` fractional bits."""
    if np.ldexp(bound_of([product]).max(), bits) > 2**SCALED_BITS:
        raise Unfit(f"its result may pass 2^{SCALED_BITS}, which is more than a rescale in 32 bits gives")
    x, multiplier_bits = product.values, chip_of(build).multiplier_bits
    if multiplier_bits is None:
        factor = product.shortened(_NEGLIGIBLE).factor
    else:
        factor = rounded_to_bits(product.factor, multiplier_bits - 1)
    factor = np.asarray(squeezed(np.where(product.magnitude > 0, factor, 0)))
    if (factor < 0).any():
        x = x.clamp(-i32.max, i32.max) * np.asarray(squeezed(np.where(factor < 0, -1, 1)))
    if build.notes is not None:
        build.notes.append(IntegerRescale(*reduced(_multiplier(np.abs(factor)))))
    return scale_exactly(x, np.ldexp(np.abs(factor), bits), build, rounding, zero_point)


def _bias_for(x: Expr, factor: Array, offset: Array, tolerance: float) -> Array | None:
    """`offset` in the units of `x`, if that is within `tolerance` and their sum fits i32."""
    if not offset.any():
        return np.zeros((), np.int64)
    with np.errstate(all="ignore"):
        bias: Array = np.rint(np.where(factor == 0, 0, offset / factor))
        fits = (np.abs(bias) <= i32.max - x.magnitude) & (np.abs(offset - bias * factor) <= tolerance)
    return bias.astype(np.int64) if fits.all() else None


def _in_32_bits(x: Expr) -> Expr:
    if not intervals.fits(x.bounds, i32):
        raise Unfit(f"a term of its rescale may reach {float(x.magnitude):.3g}, and a rescale takes 32 bits")
    return x.to(i32)
