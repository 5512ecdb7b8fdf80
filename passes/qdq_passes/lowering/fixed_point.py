"""Rescaling without floats: multiply, and shift with one rounding.

The exact result, in steps, is `sum(x * factor) + offset` for integer tensors `x`. With `shift` fractional bits, it is

    sum(x * round(factor * 2^shift)) + round_to_odd(offset * 2^shift)

Precision. Half a step is the nearest that a tie can be to zero, and there the contract allows an error of 2^-22 steps.
So each product needs either `GOOD_BITS`, or an error below 2^-25 steps. `shift` is the least that gives that, and the
sum is in i32 if it fits.

Range. A bound on the sum must fit 61 bits. A large bound would leave few fractional bits, but a result beyond the
storage range needs only its sign. So the offset, and then the largest product, are first cut down to where they still
outweigh all the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.dense import squeezed
from qdq_dialect.core.scalars import Array, i32, i64
from qdq_passes.lowering.multipliers import bit_length, fraction_bits, shift_to_even, times, with_fewest_bits
from qdq_passes.rewriting import Expr
from qdq_passes.rewriting.arithmetic_notes import IntegerRescale, Note


class Product(NamedTuple):
    """An integer tensor times a real factor. The arrays have an entry for each channel."""

    values: Expr
    factor: Array
    magnitude: Array
    """A bound on the values."""

    @staticmethod
    def of(values: Expr, factor: ArrayLike) -> Product:
        return Product(values, np.asarray(factor), np.array(float(values.magnitude)))

    def shortened(self, tolerance: float) -> Product:
        """With the fewest bits in its factor, where an error of `tolerance` in the product does no harm."""
        return self._replace(factor=with_fewest_bits(self.factor, tolerance / np.maximum(self.magnitude, 1)))


_SUM_BITS = 61  # leaves room for the sign and for the half that rounds
_NEGLIGIBLE = 2.0**-25
_LEAST_SHIFT = 2
_GREATEST_SHIFT = 63  # which leaves only the sign of an i64

_MARGIN = 1 + 2.0**-5  # for the error of the coarsest multiplier
_PAST_ANY_STORAGE = 2.0**40
_GREATEST_FACTOR = 2.0**900  # times any i64, it is still finite in f64
_LEAST_DIVISOR = 2.0**-80  # a limit that is divided by anything smaller is past i64 either way
_GREATEST_I64_IN_F64 = 2.0**63 - 1024

# Below this bound `shift` can be 25, so an error of one unit is small enough, and a clamp would gain nothing.
_HARMLESS_BOUND = 2.0**_SUM_BITS * _NEGLIGIBLE

# A factor of 30 bits times a value of 32 fits i64. A wider value is split at bit 31.
_FACTOR_BITS, _VALUE_BITS, _LOW_BITS = 30, 32, 31


def round_in_fixed_point(
    products: Sequence[Product], offset: Array, limit: int, notes: list[Note] | None = None
) -> Expr:
    """`sum(values * factor) + offset`, rounded to even. A result of magnitude over `limit` only stays over it."""
    products, offset = cut_down(products, offset, limit, _HARMLESS_BOUND)
    products = [product.shortened(_NEGLIGIBLE) for product in products]
    bound = bound_of(products) + np.abs(offset)
    # An inexact offset takes one bit more, which tells it from a tie.
    needed = reduce(np.maximum, [fraction_bits(product.factor) for product in products])
    needed = np.maximum(np.where(fraction_bits(offset) > needed, needed + 1, needed), _LEAST_SHIFT)
    shift = np.minimum(np.minimum(_SUM_BITS - bit_length(bound), _SUM_BITS), needed)
    # With several huge products the shift may be too small still. Every sum but an exact cancellation then saturates,
    # and still does when the huge parts shrink together.
    shrink = np.ldexp(1.0, np.minimum(shift - _LEAST_SHIFT, 0))
    shift = np.asarray(squeezed(np.maximum(shift, _LEAST_SHIFT)))
    is_huge = np.abs(offset) * shrink > _PAST_ANY_STORAGE
    offset = np.where(is_huge, offset * shrink, np.clip(offset, -_PAST_ANY_STORAGE, _PAST_ANY_STORAGE))

    greatest = max(np.ldexp(bound + 2, shift).max(), *(product.values.magnitude for product in products))
    wide = i32 if greatest <= i32.max else i64
    total: Expr = reduce(add, [_multiply(x.to(wide), factor * shrink, shift, notes) for x, factor, _ in products])
    return shift_to_even(total + _round_to_odd(np.ldexp(offset, shift)), shift)


def _round_to_odd(exact: Array) -> Array:
    """Round down, and set the last bit of an inexact value, so that it is never taken for a tie."""
    floor = np.floor(exact)
    integers = floor.astype(np.int64)
    return np.where(floor == exact, integers, integers | 1)


def bound_of(products: Sequence[Product]) -> Array:
    """A bound on the sum of the products, for each channel."""
    return np.asarray(sum(magnitude * np.abs(factor) for _, factor, magnitude in products))


def cut_down(products: Sequence[Product], offset: Array, limit: int, harmless: float) -> tuple[list[Product], Array]:
    """Cut the offset and the largest product down to about all the rest, so that no bits go to what saturates.

    `rest` is `limit` plus the other terms. A product beyond it saturates the sum with its own sign. So the factor may
    be clipped to `rest`, and the value to `rest / factor + 1`, which leaves at most twice `rest`.
    A product that stays below `harmless` is spared that clamp.
    """
    products = [each._replace(factor=np.clip(each.factor, -_GREATEST_FACTOR, _GREATEST_FACTOR)) for each in products]
    saturating_offset = (limit + 1 + bound_of(products)) * _MARGIN
    offset = np.clip(offset, -saturating_offset, saturating_offset)
    largest = max(reversed(range(len(products))), key=lambda index: float(bound_of([products[index]]).max()))
    before, (x, factor, magnitude), after = products[:largest], products[largest], products[largest + 1 :]
    rest = (limit + 1 + np.abs(offset) + bound_of(before + after)) * _MARGIN
    factor = np.clip(factor, -rest, rest)
    if (magnitude * np.abs(factor) > np.maximum(rest + np.abs(factor), harmless)).any():
        saturating = rest / np.maximum(np.abs(factor), _LEAST_DIVISOR) + 1
        greatest = np.minimum(saturating, _GREATEST_I64_IN_F64).astype(np.int64)
        greatest = np.minimum(greatest, x.element.max)
        x = x.maximum(-greatest).minimum(greatest) if greatest.ndim else x.clamp(-int(greatest), int(greatest))
        magnitude = np.minimum(magnitude, greatest)
    return [*before, Product(x, factor, magnitude), *after], offset


def _multiply(x: Expr, factor: Array, shift: Array, notes: list[Note] | None) -> Expr:
    """`x * factor` with `shift` fractional bits."""
    exact = np.ldexp(factor if x.magnitude else np.zeros_like(factor), shift)
    if (np.abs(exact - np.rint(exact)) <= np.ldexp(_NEGLIGIBLE, shift) / (x.magnitude or 1)).all():
        multiplier: Array = np.rint(exact).astype(np.int64)
        if notes is not None:
            notes.append(IntegerRescale(multiplier, shift))
        return times(x, multiplier)

    # So wide a value leaves the factor too few bits. It takes `extra` more, which are shifted out of the product.
    extra: Array = np.clip(_FACTOR_BITS - bit_length(exact), 0, _LOW_BITS + _GREATEST_SHIFT)
    precise: Array = np.rint(np.ldexp(exact, extra)).astype(np.int64)
    if notes is not None:
        notes.append(IntegerRescale(precise, shift + extra))
    if x.magnitude <= 2**_VALUE_BITS:
        return (x * precise) >> np.minimum(extra, _GREATEST_SHIFT)
    # x = high * 2^31 + low, so the product is high * precise * 2^(31 - extra) + low * precise * 2^-extra.
    high, low = (x >> _LOW_BITS) * precise, (x & (2**_LOW_BITS - 1)) * precise
    high = (high << np.maximum(_LOW_BITS - extra, 0)) >> np.maximum(extra - _LOW_BITS, 0)
    product: Expr = high + (low >> np.minimum(extra, _GREATEST_SHIFT))
    return product
