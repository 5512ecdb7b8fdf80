"""Each operation on intervals gives the bounds of that operation on their members."""

import operator
from itertools import product

import ml_dtypes
import numpy as np
import pytest

from qdq_dialect.core.scalars import i32, i64
from qdq_passes.rewriting import intervals

SMALL = [(low, high) for low in range(-5, 6) for high in range(low, 6)]
SHIFTS = [(low, high) for low, high in SMALL if low >= 0]
TIGHT = {
    "add": (operator.add, SMALL),
    "subtract": (operator.sub, SMALL),
    "multiply": (operator.mul, SMALL),
    "maximum": (max, SMALL),
    "minimum": (min, SMALL),
    "shift_left": (operator.lshift, SHIFTS),
    "shift_right": (operator.rshift, SHIFTS),
}


def exact(function, a, b):
    results = [function(x, y) for x in range(a[0], a[1] + 1) for y in range(b[0], b[1] + 1)]
    return min(results), max(results)


@pytest.mark.parametrize("name", TIGHT)
def test_the_bounds_are_the_least_and_greatest_result(name):
    function, seconds = TIGHT[name]
    for a, b in product(SMALL, seconds):
        assert getattr(intervals, name)(a, b) == exact(function, a, b), (a, b)


def test_the_bounds_of_a_mask_hold():
    for a, b in product(SMALL, SMALL):
        (low, high), (least, greatest) = intervals.bitwise_and(a, b), exact(operator.and_, a, b)
        assert low <= least and greatest <= high, (a, b)
    assert intervals.bitwise_and((-100, 100), (15, 15)) == (0, 15)


def test_a_negative_count_shifts_everything_out():
    for a, b in product(SMALL, SMALL):
        low, high = intervals.shift_right(a, b)
        least, greatest = exact(lambda x, n: x >> (n if n >= 0 else 64), a, b)
        assert low <= least and greatest <= high, (a, b)
    assert intervals.shift_left((1, 1), (-1, 2)) == (-np.inf, np.inf)


@pytest.mark.parametrize("size", [1, 32, 33])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, np.uint8, np.int64])
def test_the_interval_of_an_array(size, dtype):
    numbers = np.random.default_rng(size).integers(0, 8, size)
    assert intervals.of(numbers.astype(dtype)) == (min(numbers), max(numbers))


def test_the_accumulator_is_the_narrowest_that_holds_the_bound():
    bounds = (2**31 - 1, 2**31, 2**63 - 1, 2**63)
    assert [intervals.accumulator(bound) for bound in bounds] == [i32, i64, i64, None]
