"""Interval arithmetic on Python's unbounded integers."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.core.scalars import Array, ScalarType, i32, i64

Interval = tuple[int, int]


def plain(array: Array) -> Array:
    """Integers of fewer than 8 bits as int8, on which NumPy can compute."""
    return array if array.dtype.kind in "iub" else array.astype(np.int8)


def of(array: Array) -> Interval:
    """The least and the greatest element."""
    if 0 < array.size <= 32:  # quicker than two calls into NumPy
        numbers = array.ravel().tolist()
        return int(min(numbers)), int(max(numbers))
    array = plain(array)
    return (int(array.min()), int(array.max())) if array.size else (0, 0)


def magnitude(a: Interval) -> int:
    return max(-a[0], a[1])


def magnitude_of(integers: ArrayLike) -> int:
    """The greatest absolute value in an integer, or in an array of them."""
    if isinstance(integers, int):
        return abs(integers)
    array = np.asarray(integers)
    return magnitude(of(array)) if array.ndim else abs(int(array))


def fits(a: tuple[float, float], element: ScalarType) -> bool:
    """Whether `element` holds each integer of `a`."""
    return element.min <= a[0] and a[1] <= element.max


def accumulator(bound: float) -> ScalarType | None:
    """The narrower of i32 and i64 that holds every integer of magnitude up to `bound`."""
    return i32 if bound <= i32.max else i64 if bound <= i64.max else None


def union(intervals: Sequence[Interval]) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def add(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def subtract(a: Interval, b: Interval) -> Interval:
    return a[0] - b[1], a[1] - b[0]


def multiply(a: Interval, b: Interval) -> Interval:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def maximum(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def minimum(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), min(a[1], b[1])


def shift_right(a: Interval, bits: Interval) -> Interval:
    """Bounds for the arithmetic shift. A negative count shifts everything out, as one of 64 does."""
    corners = [x >> n for x in a for n in (bits if bits[0] >= 0 else (0, 64))]
    return min(corners), max(corners)


def shift_left(a: Interval, bits: Interval) -> tuple[float, float]:
    return multiply(a, (1 << bits[0], 1 << bits[1])) if bits[0] >= 0 and bits[1] < 64 else (-inf, inf)


def bitwise_and(a: Interval, b: Interval) -> tuple[float, float]:
    """An operand that is never negative bounds the result. Without one, nothing is known."""
    masks = [high for low, high in (a, b) if low >= 0]
    return (0, min(masks)) if masks else (-inf, inf)
