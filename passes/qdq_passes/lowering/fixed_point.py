"""Rescaling without floats: multiply in i64, and shift with one rounding.

Half a step is the nearest that a tie can be to zero, and there the contract allows an error of 2^-22 steps. So each
product needs either 24 good bits, or an error below 2^-25 steps.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from qdq_dialect.core.scalars import Array, i64
from qdq_passes.rewriting import Expr

Product = tuple[Expr, Array]

_SUM_BITS = 61  # leaves room for the sign and for the half that rounds
_GOOD_BITS = 24
_LEAST_SHIFT = 2
_HUGE = 2.0**40  # past every storage type
_GREATEST_FACTOR = 2.0**900


def round_in_fixed_point(products: Sequence[Product], offset: Array, reach: int) -> Expr:
    """`sum(values * factor) + offset`, rounded to even. A result beyond `reach` only stays beyond it."""
    products = [(x.to(i64), np.clip(factor, -_GREATEST_FACTOR, _GREATEST_FACTOR)) for x, factor in products]
    spread = reach + 1 + _bound(products)
    offset = np.clip(offset, -spread, spread)
    products = _tame_largest(products, reach + 1 + np.abs(offset))

    bound = _bound(products) + np.abs(offset)
    if bound.max() < 2**20 and all(x.magnitude < 2**12 for x, _ in products):
        bound = bound.max()  # one shift is exact enough for every channel
    shift = np.minimum(_SUM_BITS - np.frexp(bound)[1].astype(np.int64), _SUM_BITS)
    # Several huge parts: every sum but an exact cancellation saturates, and still does when they shrink together.
    shrink, shift = np.ldexp(1.0, np.minimum(shift - _LEAST_SHIFT, 0)), np.maximum(shift, _LEAST_SHIFT)
    offset = np.where(np.abs(offset) * shrink > _HUGE, offset * shrink, np.clip(offset, -_HUGE, _HUGE))

    total: Expr = reduce(add, [_multiply(x, factor * shrink, shift) for x, factor in products])
    total = total + _round_to_odd(np.ldexp(offset, shift))
    just_under_half: Array = (1 << (shift - 1)) - 1
    rounded: Expr = (total + ((total >> shift) & 1) + just_under_half) >> shift
    return rounded


def _round_to_odd(exact: Array) -> Array:
    """An inexact value gets its last bit set, so that it is never taken for a tie."""
    floor = np.floor(exact)
    return np.asarray(floor.astype(np.int64) | (floor != exact))


def _bound(products: Sequence[Product]) -> Array:
    return np.asarray(sum(float(x.magnitude) * np.abs(factor) for x, factor in products))


def _tame_largest(products: list[Product], reach: Array) -> list[Product]:
    """Spend no bits on what saturates anyway: limit the largest product to a few times all the rest."""
    *others, (x, factor) = sorted(products, key=lambda product: float(_bound([product]).max()))
    rest = reach + _bound(others)
    factor = np.clip(factor, -2 * rest, 2 * rest)
    if (_bound([(x, factor)]) > np.maximum(4 * rest, 2.0**36)).any():
        limit = np.minimum(2 * rest / np.maximum(np.abs(factor), 2.0**-80) + 1, 2.0**63 - 1024).astype(np.int64)
        x = x.clamp(-int(limit), int(limit)) if limit.ndim == 0 else x.maximum(-limit).minimum(limit)
    return [*others, (x, factor)]


def _multiply(x: Expr, factor: Array, shift: Array) -> Expr:
    """`x * factor` with `shift` fractional bits."""
    exact = np.ldexp(factor if x.magnitude else 0 * factor, shift)
    allowed = np.maximum(np.abs(exact), np.ldexp(0.5, shift) / (x.magnitude or 1)) / 2**_GOOD_BITS
    if (np.abs(exact - np.rint(exact)) <= allowed).all():
        return x * np.rint(exact).astype(np.int64)
    # So wide a value leaves the factor too few bits. It takes `extra` more, which are shifted out of the product.
    extra = np.clip(30 - np.frexp(exact)[1].astype(np.int64), 0, 94)
    precise = np.rint(np.ldexp(exact, extra)).astype(np.int64)
    if x.magnitude <= 2**32:
        return (x * precise) >> np.minimum(extra, 63)
    high, low = (x >> 31) * precise, (x & (2**31 - 1)) * precise
    return ((high << np.maximum(31 - extra, 0)) >> np.maximum(extra - 31, 0)) + (low >> np.minimum(extra, 63))
