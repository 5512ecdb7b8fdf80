"""Rescaling without floats: multiply in i64, and shift with one rounding.

Half a step is the nearest that a tie can be to zero, and there the contract allows an error of 2^-22 steps. So each
product needs either 24 good bits, or an error below 2^-25 steps.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from qdq_dialect.scalars import Array, i64
from qdq_passes.rewriting import Expr

Product = tuple[Expr, Array]

_SUM_BITS = 61  # leaves room for the sign and for the half that rounds
_GOOD_BITS = 24
_GREATEST_FACTOR = 2.0**900


def round_in_fixed_point(products: Sequence[Product], offset: Array, reach: int) -> Expr:
    """`sum(values * factor) + offset`, rounded to even. A result beyond `reach` only stays beyond it."""
    products = [(x.to(i64), np.clip(factor, -_GREATEST_FACTOR, _GREATEST_FACTOR)) for x, factor in products]
    spread = reach + 1 + _bound(products)
    offset = np.clip(offset, -spread, spread)
    products = _tame_largest(products, reach + 1 + np.abs(offset))

    bound = _bound(products) + np.abs(offset)
    if bound.max() < 2.0 ** (_SUM_BITS - 3 * _GOOD_BITS // 2 - 1) and all(x.magnitude < 2**12 for x, _ in products):
        bound = bound.max()  # one shift is exact enough for every channel
    shift = np.minimum(_SUM_BITS - np.frexp(bound)[1], _SUM_BITS)
    # Several huge factors: every sum but an exact cancellation saturates, and still does when they shrink together.
    shrink, shift = np.ldexp(1.0, np.minimum(shift - 1, 0)), np.maximum(shift, 1)

    total: Expr = reduce(add, [_multiply(x, factor * shrink, shift) for x, factor in products])
    total = total + np.rint(np.ldexp(offset * shrink, shift)).astype(np.int64)
    shift = shift.astype(np.int64)
    return (total + ((total >> shift) & 1) + ((1 << (shift - 1)) - 1)) >> shift


def _bound(products: Sequence[Product]) -> Array:
    return np.asarray(sum(float(x.magnitude) * np.abs(factor) for x, factor in products))


def _tame_largest(products: list[Product], reach: Array) -> list[Product]:
    """Spend no bits on what saturates anyway: limit the largest product to a few times all the rest."""
    *others, (x, factor) = sorted(products, key=lambda product: float(_bound([product]).max()))
    rest = reach + _bound(others)
    factor = np.clip(factor, -2 * rest, 2 * rest)
    if (_bound([(x, factor)]) > 2.0**16 * rest).any() or x.magnitude > 2**40:
        limit = np.minimum(2 * rest / np.maximum(np.abs(factor), 2.0**-80) + 1, 2.0**63 - 1024).astype(np.int64)
        x = x.clamp(-int(limit), int(limit)) if limit.ndim == 0 else x.maximum(-limit).minimum(limit)
    return [*others, (x, factor)]


def _multiply(x: Expr, factor: Array, shift: Array) -> Expr:
    """`x * factor` with `shift` fractional bits."""
    exact = np.ldexp(factor if x.magnitude else 0 * factor, shift)
    whole = np.rint(exact)
    rest = exact - whole
    product = x * whole.astype(np.int64)
    allowed = np.maximum(
        np.ldexp(np.abs(exact), -_GOOD_BITS), np.ldexp(1.0, shift - _GOOD_BITS - 1) / (x.magnitude or 1)
    )
    if (np.abs(rest) <= allowed).all():
        return product
    # So wide a value leaves the factor too few bits. A second product makes up for what was rounded off.
    dropped = max(x.magnitude.bit_length() - 49, 0)
    extra = 62 - (x.magnitude.bit_length() - dropped)
    return product + (((x >> dropped) * np.rint(np.ldexp(rest, extra)).astype(np.int64)) >> (extra - dropped))
