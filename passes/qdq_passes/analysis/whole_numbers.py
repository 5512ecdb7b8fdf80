"""Numbers that count as integers, and the types that hold a range of them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.core.scalars import Array, ScalarType, f32, f64, i8, i16, i32
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.float_limits import GREATEST_F32_SCALE, LEAST_F32_SCALE

WHOLE_TOLERANCE = 2.0**-23
"""The relative error within which a number counts as an integer. Rounding a scale to f32 makes half of it."""


def is_whole(steps: Array | float) -> bool:
    """Whether each number is infinite or within a rounding error of an integer."""
    nearest = np.rint(steps)
    with np.errstate(invalid="ignore"):
        return bool((np.isinf(nearest) | (np.abs(steps - nearest) <= WHOLE_TOLERANCE * np.abs(nearest))).all())


def is_power_of_two(numbers: ArrayLike) -> Array:
    """For each number, whether multiplying by it is exact."""
    return np.asarray(np.frexp(numbers)[0] == 0.5)


def nearest_stored(real: Array | float, element: QuantizedType, rank: int) -> Array:
    """The stored integers nearest to `real`, in i64. Both broadcast against an array of `rank`.

    NaN becomes the stored 0, as it does at run time.
    """
    scales, zero_points = element.parameters(rank)
    with np.errstate(over="ignore"):
        steps = np.nan_to_num(real / scales + zero_points)
    return np.asarray(np.rint(np.clip(steps, element.storage_min, element.storage_max)), np.int64)


def type_holding(
    bounds: tuple[int, int], scales: Array | float, real: ScalarType, axis: int | None = None
) -> QuantizedType | None:
    """The narrowest type for each integer within `bounds` times the scale; `None` if 32 bits are too few."""
    low, high = min(bounds[0], 0), max(bounds[1], 1)
    if not (np.min(scales) > LEAST_F32_SCALE and np.max(scales) < GREATEST_F32_SCALE):
        return None
    for storage in (i8, i16, i32):
        zero_point = 0 if storage.min <= low and high <= storage.max else storage.min - low
        if high + zero_point <= storage.max and zero_point <= storage.max:
            limits, expressed = (low + zero_point, high + zero_point), f64 if real is f64 else f32
            return QuantizedType(storage, scales, zero_point, expressed=expressed, axis=axis, limits=limits)
    return None
