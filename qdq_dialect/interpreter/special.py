"""Special functions that NumPy lacks."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from qdq_dialect.core.scalars import Array

_GRID_STEP, _GRID_END = 2.0**-11, 10.25
"""Past the end, `erfc` is zero in `f32`."""


def _each(function: Callable[[float], float], at_fault: float = math.nan) -> Callable[[Array], Array]:
    """A function of the standard library, over an array."""

    def guarded(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return at_fault

    return lambda x: np.fromiter(map(guarded, x.reshape(-1).tolist()), np.float64, x.size).reshape(x.shape)


@cache
def _grid(function: Callable[[float], float]) -> tuple[Array, Array]:
    """`erf` or `erfc`, and its derivative."""
    count = round(_GRID_END / _GRID_STEP)
    points = np.arange(-count, count + 1) * _GRID_STEP
    return _each(function)(points), (2 if function is math.erf else -2) / math.sqrt(math.pi) * np.exp(-points * points)


def _error_function(function: Callable[[float], float], x: Array) -> Array:
    """For `f32`, two terms of the series about the nearest point of a grid are right to the last place."""
    if x.dtype != np.float32:
        return _each(function)(x)
    values, slopes = _grid(function)
    x = np.clip(x, -_GRID_END, _GRID_END)
    steps = np.rint(x / _GRID_STEP)
    point = steps * _GRID_STEP
    index, distance = steps.astype(np.intp) + len(values) // 2, x - point
    result = values.take(index, mode="clip") + slopes.take(index, mode="clip") * (distance * (1 - point * distance))
    return np.asarray(result)


def erf(x: Array) -> Array:
    return _error_function(math.erf, x)


def erfc(x: Array) -> Array:
    return _error_function(math.erfc, x)


def _erf_inv(y: float) -> float:
    from statistics import NormalDist

    if abs(y) == 1 or math.isnan(y):
        return y * math.inf
    if abs(y) > 0.5:
        return math.copysign(NormalDist().inv_cdf((1 - abs(y)) / 2) / math.sqrt(2), y)
    # Adding one loses the low bits of a small y. A step of Newton's method brings them back.
    x = NormalDist().inv_cdf((1 + y) / 2) / math.sqrt(2)
    return x - (math.erf(x) - y) * math.sqrt(math.pi) / 2 * math.exp(x * x)


erf_inv = _each(_erf_inv)
lgamma = _each(math.lgamma, at_fault=math.inf)


def digamma(x: Array) -> Any:
    """Reflected to positive arguments, and moved up to where the asymptotic series is exact."""
    positive = np.where(x < 0.5, 1 - x, x)
    far = positive + 16
    series = np.polyval([691 / 32760, -1 / 132, 1 / 240, -1 / 252, 1 / 120, -1 / 12, 0], far**-2.0)
    result = np.log(far) - 0.5 / far + series - sum(1 / (positive + k) for k in range(16))
    reflected = np.where(x == np.rint(x), np.nan, result - np.pi / np.tan(np.pi * (x - np.rint(x))))
    return np.where(x < 0.5, reflected, result)


def bessel_i1e(x: Array) -> Any:
    """The power series for small arguments, and the asymptotic one for large."""
    size = np.abs(x)
    small, large = np.minimum(size, 25), np.maximum(size, 25)
    near, far = np.ones_like(size), np.ones_like(size)
    for k in range(60, 0, -1):
        near = 1 + near * small * small / (4 * k * (k + 1))
    for k in range(25, 0, -1):
        far = 1 + far * ((2 * k - 1) ** 2 - 4) / (8 * k * large)
    return np.copysign(np.where(size < 25, near * small / 2 * np.exp(-small), far / np.sqrt(2 * np.pi * large)), x)
