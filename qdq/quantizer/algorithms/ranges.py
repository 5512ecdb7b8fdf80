"""The values that an activation takes, in fixed memory, and the quantized type that suits them."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, floor, log2

import numpy as np

from qdq.metrics import power_ratio
from qdq.quantizer.algorithms.weight_rounding import LEAST_SCALE, up_to_power_of_two
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array, ScalarType, i32
from qdq_dialect.quant import QuantizedType

METHODS = ("least-error", "min-max", "percentile")
PERCENTILE = 99.99
_BINS = 1 << 13
_KEPT_PEAKS = 9
_ENOUGH_DECIBELS, _ENOUGH_VALUES = 40, 4096
_SHRINKINGS = np.geomspace(2, 1 / 16, 81)
_CLIPPING_COST = 16
"""Clipping errs in one direction and on the values that matter most, while the errors of rounding average out."""
_HEADROOM = 2
"""With 16 bits, one is better spent on values beyond those of the samples."""
_HEADROOM_OF_32_BITS = 1 << 7
"""The other 24 bits are as many as f32 has."""
_ROOM_FOR_FILLS = 32
"""A fill saturates this far beyond the data, so that it still loses to all of it, also after `exp`."""
_MASK_PEAK = 2.0**30
"""A mask with no data in it keeps the size of its fill up to this, to outweigh whatever it is added to."""


class RangeHistogram:
    """Equal bins from `-limit` to `limit`. The limit is a power of two, so when it grows, bins merge exactly."""

    def __init__(self) -> None:
        self.low = self.high = self._limit = 0.0
        self._counts = np.zeros(_BINS, np.int64)
        self.least_fill: float | None = None
        """The size of the least of the fills that were left out, if there were any."""
        self.bound = np.inf
        """A size that no value can pass, so that headroom beyond it would be wasted."""
        self.is_whole = True
        """Whether all the values are whole numbers, as those of a mask or a count are."""
        self._samples = 0
        self._peaks: list[float] = []

    def add(self, values: Array) -> None:
        """Count finite values. Zeros are left out, since every type holds them exactly."""
        values = values[values != 0]
        if not values.size:
            return
        low, high = float(values.min()), float(values.max())
        self.is_whole = self.is_whole and np.array_equal(values, np.rint(values))
        self._samples += 1
        self._peaks = sorted([*self._peaks, max(-low, high)])[-_KEPT_PEAKS:]
        self.low, self.high = min(self.low, low), max(self.high, high)
        self._grow(2.0 ** ceil(log2(max(-self.low, self.high))))
        bins = np.floor(values * np.float64(_BINS / 2 / self._limit)).astype(np.intp) + _BINS // 2
        self._counts += np.bincount(np.minimum(bins, _BINS - 1), minlength=_BINS)

    def _grow(self, limit: float) -> None:
        if 0 < self._limit < limit:
            merged = np.floor((np.arange(_BINS) - _BINS // 2) * (self._limit / limit)).astype(np.intp) + _BINS // 2
            self._counts = np.bincount(merged, self._counts, _BINS).astype(np.int64)
        self._limit = limit

    @property
    def is_empty(self) -> bool:
        """Whether it has seen nothing but zeros."""
        return not self._samples and self.least_fill is None

    @property
    def overshoot(self) -> float:
        """By what factor a new peak may pass these: the mean by which the top quarter of them passes the rest."""
        threshold, *top = np.log2(self._peaks[-2 - (self._samples - 1) // 4 :])
        return float(2 ** min(np.mean(top) - threshold, 1)) if top else 1.0

    def points(self) -> tuple[Array, Array]:
        """The centre and the count of each bin that is not empty."""
        (bins,) = self._counts.nonzero()
        centres = (bins - (_BINS - 1) / 2) * (2 * self._limit / _BINS)
        return centres.clip(self.low, self.high), self._counts[bins]


class ChannelPeaks:
    """The peak of each slice along each static dimension, for data whose columns have different units."""

    def __init__(self, shape: Shape) -> None:
        self._peaks = {axis: np.zeros(size) for axis, size in enumerate(shape) if size > 1}

    def add(self, values: Array) -> None:
        for axis, peaks in self._peaks.items():
            others = tuple(dim for dim in range(values.ndim) if dim != axis)
            np.maximum(peaks, np.abs(values).max(others), out=peaks)

    def widest_type(self, expressed: ScalarType) -> QuantizedType | None:
        """32 bits with a scale for each slice, if one scale would leave a slice fewer than 16."""
        peaks = {axis: np.where(own > 0, own, own.max()) for axis, own in self._peaks.items() if own.any()}
        axis = min(peaks, key=lambda axis: peaks[axis].min(), default=None)
        if axis is None or peaks[axis].max() <= (1 << 8) * peaks[axis].min():
            return None
        scales = [_as_scale(peak * _HEADROOM_OF_32_BITS / i32.max) for peak in peaks[axis]]
        return QuantizedType(i32, scales, expressed=expressed, axis=axis)


@dataclass(frozen=True)
class RangeRule:
    """How activations get their types."""

    method: str
    is_symmetric: bool
    keeps_whole_numbers: bool = False
    """Whether they stay exact. They must where masks are quantized: a fill multiplies any error of `1 - mask`."""
    powers_of_two: bool = False

    def type_for(self, histogram: RangeHistogram, bits: int, expressed: ScalarType) -> QuantizedType:
        """The type of `bits` whose range suits the histogram."""
        if bits > 8:
            # Without a zero point, sums of 16-bit products need no correction.
            peak = (_HEADROOM if bits == 16 else _HEADROOM_OF_32_BITS) * max(-histogram.low, histogram.high)
            peak = min(peak, histogram.bound)
            if histogram.least_fill is not None:
                peak = peak + _ROOM_FOR_FILLS if peak else min(histogram.least_fill, _MASK_PEAK)
            low, high = -peak, peak
        elif self.method == "min-max" or histogram.low == histogram.high or self._holds_exactly(histogram, bits):
            low, high = histogram.low, histogram.high
        else:
            low, high = self._least_error(histogram) if self.method == "least-error" else _percentiles(histogram)
        scale, zero_point = self.parameters(low, high, bits)
        if self._holds_exactly(histogram, bits):
            scale = min(2.0 ** ceil(log2(scale)), 1)
        return QuantizedType(ScalarType.integer(bits), scale, zero_point, expressed=expressed)

    def exact_type(self, histogram: RangeHistogram, bits: int, number: float, expressed: ScalarType) -> QuantizedType:
        """A type whose steps are `number` times a power of two. To hold `number` it gives up headroom and symmetry."""
        storage = ScalarType.integer(bits)
        scale = number * 2.0 ** ceil(log2(self.type_for(histogram, bits, expressed).scale / number))
        low, high = floor(histogram.low / number), ceil(histogram.high / number)
        if scale <= number or high - low > storage.max - storage.min:
            return QuantizedType(storage, _as_scale(scale), expressed=expressed)
        zero_point = 0 if max(-low, high) <= storage.max else storage.min - low
        return QuantizedType(storage, _as_scale(number), zero_point, expressed=expressed)

    def _holds_exactly(self, histogram: RangeHistogram, bits: int) -> bool:
        """Whether its values are whole numbers to keep, and the type has a step for each."""
        is_kept = self.keeps_whole_numbers and histogram.is_whole
        peak = max(-histogram.low, histogram.high)
        low, high = (-peak, peak) if bits > 8 else (histogram.low, histogram.high)
        is_bare_mask = not peak and histogram.least_fill is not None
        return is_kept and not is_bare_mask and self.parameters(low, high, bits)[0] <= 1

    def parameters(self, low: float, high: float, bits: int = 8) -> tuple[float, int]:
        """The scale and zero point that cover `low` to `high`, and zero."""
        half = 1 << (bits - 1)
        low, high = (min(low, 0), max(high, 0)) if low or high else (-1, 1)
        if self.is_symmetric or low == -high:
            return self._scale(max(-low, high) / (half - 1)), 0
        scale = self._scale((high - low) / (2 * half - 1))
        return scale, min(round(-low / scale) - half, half - 1)

    def _scale(self, least: float) -> float:
        return float(up_to_power_of_two(np.array(_as_scale(least)))) if self.powers_of_two else _as_scale(least)

    def rounded(self, values: Array, low: float, high: float, bits: int = 8) -> Array:
        """`values` after a round trip through the type that covers `low` to `high`."""
        return round_trip(values, *self.parameters(low, high, bits), bits)

    def bits_for(self, histogram: RangeHistogram) -> int:
        """8 if that adds less noise than a layer does and enough values were seen to need no headroom; else 16."""
        if histogram.is_whole and not self._holds_exactly(histogram, 8):
            return 16
        centres, counts = histogram.points()
        noise = counts @ np.square(self.rounded(centres, histogram.low, histogram.high) - centres)
        is_quiet = noise * power_ratio(_ENOUGH_DECIBELS) <= counts @ centres**2
        return 8 if is_quiet and counts.sum() >= _ENOUGH_VALUES and histogram.least_fill is None else 16

    def _least_error(self, histogram: RangeHistogram) -> tuple[float, float]:
        """The range with the least error on samples to come, which may be a little smaller or larger than these."""
        centres, counts = histogram.points()
        values = centres * histogram.overshoot ** np.array([[-1], [0], [1]])

        def error(ends: tuple[float, float]) -> float:
            inside = values.clip(*ends)
            squares = np.square(self.rounded(inside, *ends) - inside) + _CLIPPING_COST * np.square(values - inside)
            return float(squares.sum(0) @ counts)

        low, high = min(((histogram.low * by, histogram.high * by) for by in _SHRINKINGS), key=error)
        low, high = min(((histogram.low * by, high) for by in _SHRINKINGS), key=error)
        return min(((low, histogram.high * by) for by in _SHRINKINGS), key=error)


def round_trip(values: Array, scale: float, zero_point: int, bits: int) -> Array:
    """`values` quantized and dequantized."""
    half = 1 << (bits - 1)
    return np.asarray(np.rint(values / scale).clip(-half - zero_point, half - 1 - zero_point) * scale)


def _percentiles(histogram: RangeHistogram) -> tuple[float, float]:
    centres, counts = histogram.points()
    shares = np.cumsum(counts) / counts.sum()
    low, high = centres[np.searchsorted(shares, [1 - PERCENTILE / 100, PERCENTILE / 100])]
    return float(low), float(high)


def _as_scale(scale: float) -> float:
    return float(np.float32(np.clip(scale, LEAST_SCALE, np.finfo(np.float32).max)))
