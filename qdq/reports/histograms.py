"""Sums over samples, in memory that does not grow with their number."""

from __future__ import annotations

import math

import numpy as np

from qdq_dialect.core.scalars import Array
from qdq_dialect.quant import QuantizedType

# Masks and fills are not signal: one of -1e9 among attention's scores would hide any amount of noise.
FILL_MAGNITUDE = 1e8


def is_signal(reference: Array) -> Array:
    return np.asarray(np.abs(reference) < FILL_MAGNITUDE)


def _energy(vector: Array) -> float:
    """Infinite if there is a NaN. `@` would wake BLAS's threads, which takes longer than the sum."""
    total = float(np.einsum("i,i", vector, vector))
    return math.inf if math.isnan(total) else total


class Noise:
    """The energy of a signal, and of another's difference from it."""

    def __init__(self) -> None:
        self.signal = self.noise = 0.0
        self.count = 0

    def add(self, reference: Array, actual: Array) -> None:
        reference, actual = (np.asarray(x, np.float64).ravel() for x in (reference, actual))
        if not (counted := is_signal(reference)).all():
            reference, actual = reference[counted], actual[counted]
        self.signal += _energy(reference)
        self.noise += _energy(actual - reference)
        self.count += reference.size

    @property
    def sqnr(self) -> float | None:
        if not self.count:
            return None
        if not self.noise:
            return math.inf
        return 10 * math.log10(ratio) if (ratio := self.signal / self.noise) else -math.inf


class Histogram:
    """Real values against the range of the quantized type that they are rounded to.

    `INSIDE` bins span the range. `MARGIN` more lie on each side, and the outermost take all that is further out.
    """

    INSIDE, MARGIN = 48, 8

    def __init__(self, role: str, type: QuantizedType) -> None:
        self.role = role
        self.type = type
        self.counts = np.zeros(self.INSIDE + 2 * self.MARGIN, np.int64)

    def add(self, real: Array) -> None:
        scales, zero_points = self.type.parameters(real.ndim)
        real = np.asarray(real, np.float64)
        steps = (real / scales + (zero_points - self.type.storage_min + 0.5))[is_signal(real)]
        places = steps * (self.INSIDE / (self.type.storage_max - self.type.storage_min + 1)) + self.MARGIN
        bins = np.clip(places, 0, len(self.counts) - 1).astype(np.intp)
        self.counts += np.bincount(bins.ravel(), minlength=len(self.counts))

    @property
    def clipped(self) -> float:
        """The share of values that lie more than half a step outside the range."""
        total = int(self.counts.sum())
        return 1 - int(self.counts[self.MARGIN : -self.MARGIN].sum()) / total if total else 0.0

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest real value of the type; per axis, of its widest slice."""
        type = self.type
        low, high = ((limit - type.zero_points) * type.scales for limit in (type.storage_min, type.storage_max))
        return float(low.min()), float(high.max())
