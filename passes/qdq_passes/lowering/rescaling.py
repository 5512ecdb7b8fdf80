"""The one place where a result is rounded: a sum of scaled tensors becomes stored integers, or a float."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import inf
from operator import add, mul
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.types import Element
from qdq_dialect.core.scalars import Array, ScalarType, f32, f64, i8, i32, i64
from qdq_dialect.ir import Value, quantized
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.float_limits import GREATEST_F32_SCALE, LEAST_F32_SCALE
from qdq_passes.analysis.whole_numbers import WHOLE_TOLERANCE, nearest_stored
from qdq_passes.lowering.fixed_point import Product, round_in_fixed_point
from qdq_passes.lowering.multipliers import times
from qdq_passes.rewriting import ConversionBuilder, Expr, intervals
from qdq_passes.rewriting.arithmetic_notes import FloatRescale, IntegerRescale, Note

_GREATEST_WHOLE = 2**62
_F32_INTEGERS = 2**24
_F32_SPACING = 256  # between neighbours below 2^32


class Term(NamedTuple):
    """The real tensor `(values - zero_point) * scale`. The parameters broadcast against the values."""

    values: Expr
    scale: ArrayLike = 1.0
    zero_point: ArrayLike = 0

    @staticmethod
    def of(build: ConversionBuilder, value: Value) -> Term:
        """A quantized or a float operand."""
        stored, element = build.stored(value), quantized(value)
        if element is None:
            return Term(stored)
        if build.chip is not None and element.bits > 16:  # the type of an exact sum says how few bits it uses
            stored.within(max(stored.bounds[0], element.storage_min), min(stored.bounds[1], element.storage_max))
        return Term(stored, *element.parameters(stored.rank))

    @staticmethod
    def converted(build: ConversionBuilder, value: Value, element: QuantizedType) -> Term:
        """An operand after it is rounded to `element`."""
        stored = requantize(build, value, element)
        return Term(stored, *element.parameters(stored.rank))

    def times(self, factor: ArrayLike) -> Term:
        return Term(self.values, np.multiply(self.scale, factor), self.zero_point)

    @property
    def magnitude(self) -> int:
        """A bound on `values - zero_point`."""
        return intervals.magnitude(intervals.subtract(self.values.bounds, intervals.of(np.asarray(self.zero_point))))

    def centered(self, element: ScalarType | None = None) -> Expr:
        """`values - zero_point`, exactly: in `element`, or else in the narrower of i32 and i64 that holds it."""
        if element is None:
            is_centered = self.values.element is i32 and not np.any(self.zero_point)
            element = i32 if is_centered else intervals.accumulator(max(self.magnitude, self.values.magnitude)) or i64
        elif element.is_float and self.values.element.is_integer and self.values.magnitude > _F32_INTEGERS // 2:
            return self.centered().to(element)
        return self.values.to(element) - self.zero_point


def real_type(elements: Iterable[Element]) -> ScalarType:
    """The float in which values of these types are computed: f32, unless one of them needs f64."""
    for element in elements:
        if isinstance(element, QuantizedType):
            if element.expressed is f64 or not _suits_f32(*element.scale_range):
                return f64
        elif element is f64:
            return f64
    return f32


def requantize(build: ConversionBuilder, value: Value, result: Element) -> Expr:
    """An operand in another element type: quantize, dequantize or requantize."""
    source = value.type.element
    if source is result:
        return build.stored(value)
    if not (quantized(value) or isinstance(result, QuantizedType)):
        return build.expr(value).to(result)
    return rescale(build, [Term.of(build, value)], result, real=real_type((source, result)))


def rescale(
    build: ConversionBuilder,
    terms: Sequence[Term],
    result: Element,
    offset: ArrayLike = 0.0,
    low: float = -inf,
    high: float = inf,
    real: ScalarType | None = None,
) -> Expr:
    """`clamp(low, sum(terms) + offset, high)` as the stored integers of `result`, rounded once, or as a float.

    Whole factors need integer arithmetic only. Others take floats of type `real`, or fixed point for integer-only.
    """
    real = real or real_type([result, *(term.values.element for term in terms)])
    if not isinstance(result, QuantizedType):
        reals = _float_sum(terms, offset, real, build.notes)
        return (reals if (low, high) == (-inf, inf) else reals.clamp(low, high)).to(result)

    scale, zero_point = result.parameters(terms[0].values.rank)
    has_offset = not isinstance(offset, float) or offset != 0
    with np.errstate(over="ignore"):
        if has_offset:
            terms, offset = _cancel_offset(terms, offset, scale * (result.storage_max - result.storage_min))
        steps = [Term(term.values, term.scale / scale, term.zero_point) for term in terms]
        offset = np.asarray(offset / scale if has_offset else offset)
        limits = _stored_limits(result, terms[0].values.rank, low, high)
    has_integers = all(term.values.element.is_integer for term in terms)
    total = _whole_sum(steps, offset, zero_point, build) if has_integers else None
    if total is None and has_integers and build.integer_only:
        factors = [Product.of(term.centered(), term.scale) for term in steps]
        limit = max(-result.storage_min, result.storage_max)
        if build.chip is None:
            total = round_in_fixed_point(factors, offset + zero_point, limit, build.notes)
        else:
            from qdq_passes.lowering.chip_rescaling import round_on_chip  # other targets need not load it

            total = round_on_chip(factors, offset, np.asarray(zero_point), limit, build)
    if total is None:
        total = _round_in_float(steps, offset + zero_point, limits, real, result.storage, build.notes)
    return _saturate(total, *limits).to(result.storage)


def _cancel_offset(terms: Sequence[Term], offset: ArrayLike, span: Array) -> tuple[Sequence[Term], ArrayLike]:
    """Move an offset beyond the result's `span` into zero points, where it cancels exactly, as in `1e30 * m - 1e30`."""
    if not (np.abs(offset) > span).any():
        return terms, offset
    moved = list(terms)
    whole = [i for i, term in enumerate(terms) if term.values.element.is_integer and term.magnitude < _GREATEST_WHOLE]
    for index in sorted(whole, key=lambda i: -np.abs(terms[i].scale).max() * terms[i].magnitude):
        values, scale, zero_point = terms[index]
        with np.errstate(all="ignore"):
            shift = np.rint(-np.divide(offset, scale))
        least, greatest = (float(bound) - np.asarray(zero_point) for bound in values.bounds)
        shift = np.where((np.abs(offset) > span) & (least <= shift) & (shift <= greatest), shift, 0)
        if shift.any():
            moved[index] = Term(values, scale, np.add(zero_point, shift.astype(np.int64)))
            offset = np.add(offset, np.multiply(shift, scale))
    return moved, offset


Limits = tuple[int | Array, int | Array]


def _stored_limits(result: QuantizedType, rank: int, low: float, high: float) -> Limits:
    """The real limits as stored integers. Rounding keeps order, so a clamp may as well come after it."""

    def stored(limit: float) -> int | Array:
        if abs(limit) == inf:
            return result.storage_max if limit > 0 else result.storage_min
        steps = nearest_stored(limit, result, rank)
        return int(steps.flat[0]) if steps.min() == steps.max() else steps

    return stored(min(low, high)), stored(high)


def _saturate(total: Expr, low: int | Array, high: int | Array) -> Expr:
    """Clamp to limits that may vary by channel."""
    if isinstance(low, int) and isinstance(high, int):
        return total.clamp(low, high)
    bounds = intervals.union([total.bounds, intervals.of(np.asarray(low)), intervals.of(np.asarray(high))])
    wide = i32 if intervals.fits(bounds, i32) else i64
    return total.to(wide).maximum(low).minimum(high)


def _whole(factor: ArrayLike) -> int | Array | None:
    """`factor` as integers, if the contract lets it be taken for them; one integer if they are all equal."""
    factor = np.asarray(factor)
    first = factor.item(0)
    if not abs(first) < _GREATEST_WHOLE:
        return None
    nearest = round(first)
    if abs(first - nearest) > WHOLE_TOLERANCE * abs(nearest):  # the usual case, which needs no NumPy
        return None
    if factor.size == 1:
        return int(nearest)
    least, greatest = factor.item(factor.argmin()), factor.item(factor.argmax())  # quicker than `min` and `max`
    if max(nearest - least, greatest - nearest) <= WHOLE_TOLERANCE * abs(nearest):
        return int(nearest)
    each = np.rint(factor)
    are_whole = np.abs(each).max() < _GREATEST_WHOLE and (np.abs(factor - each) <= WHOLE_TOLERANCE * np.abs(each)).all()
    return each.astype(np.int64) if are_whole else None


def _whole_sum(terms: Sequence[Term], offset: Array, zero_point: Array, build: ConversionBuilder) -> Expr | None:
    """The exact sum, where nothing needs rounding."""
    factors = []
    for term in terms:
        factor = _whole(term.scale)
        if factor is None:
            return None
        factors.append(factor)
    constant = _whole(offset)
    if constant is None:
        return None
    bound = intervals.magnitude_of(constant) + intervals.magnitude_of(zero_point)
    for term, factor in zip(terms, factors, strict=True):
        magnitude = term.values.magnitude + intervals.magnitude_of(term.zero_point)
        bound += max(magnitude, 1) * max(intervals.magnitude_of(factor), 1)
    wide = intervals.accumulator(bound)
    if wide is None:
        return None
    constant = constant + zero_point
    for term, factor in zip(terms, factors, strict=True):
        if intervals.magnitude_of(term.zero_point):
            constant = constant - np.multiply(factor, term.zero_point)
    has_factor_one = len(terms) == 1 and isinstance(factors[0], int) and factors[0] == 1
    is_copy = has_factor_one and not intervals.magnitude_of(constant)
    is_too_wide = wide is i64 and build.chip is not None and build.chip.widest_integer < 64
    if is_too_wide and not is_copy:
        return None
    if build.notes is not None:
        build.notes += (IntegerRescale(factor, 0) for factor in factors)
    if is_copy:
        return terms[0].values
    multiply: Callable[[Expr, ArrayLike], Expr] = times if build.integer_only else mul
    total = multiply(terms[0].values.to(wide), factors[0])
    for term, factor in zip(terms[1:], factors[1:], strict=True):
        is_negated = isinstance(factor, int) and factor == -1
        total = total - term.values.to(wide) if is_negated else total + multiply(term.values.to(wide), factor)
    return total + np.asarray(constant)


def _suits_f32(least: float, greatest: float) -> bool:
    return least >= LEAST_F32_SCALE and greatest <= GREATEST_F32_SCALE


def _nonzero_range(scale: ArrayLike) -> tuple[float, float]:
    sizes = [abs(size) for size in np.ravel(scale).tolist() if size] or [1]
    return min(sizes), max(sizes)


def _float_sum(terms: Sequence[Term], offset: ArrayLike, real: ScalarType, notes: list[Note] | None) -> Expr:
    if not all(_suits_f32(*_nonzero_range(term.scale)) for term in terms):
        real = f64
    if notes is not None:
        notes += (FloatRescale(real, term.scale) for term in terms)
    # The zero point is subtracted first. Folded into the offset, its rounding error would swamp small values.
    with np.errstate(over="ignore"):
        total: Expr = reduce(add, [term.centered(real) * term.scale for term in terms])
        return total + offset


def _round_in_float(
    terms: Sequence[Term],
    offset: Array,
    limits: Limits,
    real: ScalarType,
    storage: ScalarType,
    notes: list[Note] | None,
) -> Expr:
    """The sum, rounded to even, as integers that are at most a rounding error outside the limits."""
    low, high = intervals.of(np.asarray(limits[0]))[0], intervals.of(np.asarray(limits[1]))[1]
    rounded = _float_sum(terms, offset, real, notes).clamp(low, high).round()
    if max(-low, high) > _F32_INTEGERS:  # f32 may round such a limit outwards, past the storage type
        return rounded.to(i64).within(low - _F32_SPACING, high + _F32_SPACING)
    stored = rounded.to(storage if storage.bits >= 8 else i8)
    may_be_nan = not all(term.values.element.is_integer for term in terms)  # which becomes the stored 0
    return stored.within(min(low, 0), max(high, 0)) if may_be_nan else stored.within(low, high)
