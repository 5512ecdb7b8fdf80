"""Moving the outliers of activations into weights, as in SmoothQuant (Xiao et al., 2023).

Activation channel `c` of a layer is divided by a factor and its weights are multiplied by it. The factor is
`peak(x_c) ** strength / peak(w_c) ** (1 - strength)`, at the strength that measures the least error.

Where only weights are rounded, the same factors give finer steps to the weights that meet large activations, as in AWQ
(Lin et al., 2023). No range is at stake there, so root mean squares take the place of the peaks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod

import numpy as np

from qdq.quantizer.algorithms.factor_folding import ScaledConstant, find_folding
from qdq.quantizer.algorithms.ranges import RangeRule
from qdq.quantizer.algorithms.weight_rounding import round_weights
from qdq.quantizer.calibration import Watcher
from qdq.quantizer.editing import apply_to, set_weights
from qdq.quantizer.equal_weights import function_of
from qdq.quantizer.schemes import LayerPrecision
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, shape_of
from qdq_dialect.stablehlo.attributes import Dims
from qdq_passes.analysis.values import Edge, uses_of
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction

STRENGTHS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_STRENGTHS_FOR_WEIGHTS = (0.0, 0.2, 0.35, 0.5, 0.65, 0.8)
"""With float activations nothing is gained by making them even, so the weights may come first."""
_RESERVOIR_ROWS = 256
_TRIED_OUTPUTS = 64
"""With float activations, factors are tried on this many output channels. Rounding in groups is slow."""
# By how much the power of the error must fall. The features of a CNN are sparse, so samples say little of their peaks.
_GAIN_FOR_DOTS, _GAIN_FOR_CONVOLUTIONS = 1.25, 4
# A peak is raised by this many typical deviations, and by a floor that halves once this many rows are seen.
_DOUBT_DEVIATIONS, _DOUBT_ROWS = 3, 16


class Activation:
    """A value that layers with weights read, all summing over the same dimensions."""

    def __init__(self, value: Value, dims: Dims) -> None:
        self.value, self.dims = value, dims
        self.layers: list[FloatContraction] = []

    def laid_out(self, per_channel: Array) -> Array:
        """A vector over the flattened channels, shaped to broadcast against the value."""
        shape = shape_of(self.value)
        return align(per_channel.reshape([shape[dim] for dim in self.dims]), self.dims, len(shape))

    @property
    def edges(self) -> list[Edge]:
        return [edge for layer in self.layers for edge in layer.activations]


class RunningMoments:
    """The running mean and standard deviation of numbers, or of arrays element by element."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Array = np.zeros(())
        self._squares: Array = np.zeros(())

    def add(self, value: Array | float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean = self.mean + step / self.count
        self._squares = self._squares + step * (value - self.mean)

    @property
    def deviation(self) -> Array:
        return np.asarray(np.sqrt(self._squares / max(self.count - 1, 1)))


class ChannelStatistics:
    """The extremes of each channel, and a reservoir sample of the rows: each gets a random key, and the least stay."""

    def __init__(self, count: int, dims: Dims) -> None:
        self.dims, self.seen = dims, 0
        self.low, self.high = np.zeros(count), np.zeros(count)
        self.squares = np.zeros(count)
        """Summed over all the rows, since the reservoir may miss the few that are large."""
        self.rows, self._keys = np.zeros((0, count), np.float32), np.zeros(0)
        self.peaks = RunningMoments()
        """Of each sample."""
        self._random = np.random.default_rng(0)

    def add(self, array: Array) -> None:
        rows = np.moveaxis(array, self.dims, range(-len(self.dims), 0)).reshape(-1, len(self.low))
        self.seen += len(rows)
        self.squares += np.einsum("rc,rc->c", rows, rows, dtype=np.float64)
        low, high = rows.min(0), rows.max(0)
        self.peaks.add(np.maximum(-low, high))
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        keys = np.concatenate([self._keys, self._random.random(len(rows))])
        drawn = np.sort(np.argsort(keys)[:_RESERVOIR_ROWS])
        old, new = drawn[drawn < len(self._keys)], drawn[drawn >= len(self._keys)] - len(self._keys)
        self.rows, self._keys = np.concatenate([self.rows[old], rows[new]]), keys[drawn]

    def likely_peaks(self) -> Array:
        """The peak of each channel with a margin, since one that was quiet in a few samples may not be in the next."""
        peaks, deviations = np.maximum(-self.low, self.high), self.peaks.deviation
        return np.asarray(peaks + deviations + _DOUBT_DEVIATIONS * np.quantile(deviations, 0.75) + self._floor(peaks))

    def likely_sizes(self) -> Array:
        """The root mean square of each channel, with a margin for the same reason."""
        sizes = np.sqrt(self.squares / self.seen)
        return np.asarray(sizes + self._floor(sizes))

    def _floor(self, sizes: Array) -> float:
        return float(np.median(sizes[sizes > 0]) * max(_DOUBT_ROWS / (_DOUBT_ROWS + self.seen), 1 / 32))

    @property
    def unsteadiness(self) -> float:
        """By what share the peak of a typical channel varies from sample to sample."""
        is_alive = self.peaks.mean > 0
        return float(np.median(self.peaks.deviation[is_alive] / self.peaks.mean[is_alive]))


class Smoother:
    """Chooses the factors. Activations that meet the same weights share theirs, so that those weights stay shared."""

    def __init__(self, layers: Sequence[FloatContraction], group_size: int) -> None:
        self._group_size = group_size
        self._groups: dict[object, tuple[list[Activation], ChannelStatistics]] = {}
        for found in _inputs_of(layers):
            count = prod(shape_of(found.value)[dim] for dim in found.dims)
            key = (found.dims, count, *((layer.weight_edge.value, *layer.channels) for layer in found.layers))
            self._groups.setdefault(key, ([], ChannelStatistics(count, found.dims)))[0].append(found)

    def watchers(self) -> Iterator[tuple[Value, Watcher]]:
        return ((found.value, channels.add) for inputs, channels in self._groups.values() for found in inputs)

    def choose(self, rule: RangeRule, precision: LayerPrecision, reached: set[Value]) -> dict[Op, Array]:
        """The factors of each layer that they help enough at `precision`."""
        chosen: dict[Op, Array] = {}
        for inputs, channels in self._groups.values():
            layers = [layer for found in inputs for layer in found.layers if layer.op.output in reached]
            if not layers or not (channels.high - channels.low).any():
                continue
            factors, gain = _best_factors(inputs[0].layers, channels, rule, precision, self._group_size)
            needed = _GAIN_FOR_CONVOLUTIONS if layers[0].is_convolution else _GAIN_FOR_DOTS
            if precision.activations:
                # Factors leave each channel little headroom, which costs the more, the more its peaks vary.
                needed = max(needed, (1 + channels.unsteadiness) ** 2)
            if gain >= needed:
                chosen |= {layer.op: factors for layer in layers}
        return chosen


def apply_factors(factors: Mapping[Op, Array]) -> None:
    """Smooth these layers in place. The float model computes the same as before."""
    layers = [FloatContraction(op) for op in factors]
    counts = Counter(layer.weight_edge.value for layer in layers)
    shared = {layer.op for layer in layers if counts[layer.weight_edge.value] > 1}
    del counts  # or it would keep all the old weights beside the new
    # A factor may fit into a layer's weights in one function and not in another, which would make them differ.
    spans_functions = len(set(map(function_of, factors))) > 1
    for found in _inputs_of(layers, lambda layer: factors[layer.op].tobytes()):
        vector = factors[found.layers[0].op]
        for layer in found.layers:
            set_weights(layer, layer.weights * layer.spread_inputs(vector))
        edits = _folding(found, vector)
        changed = [edit.edge.op for edit in edits or ()]
        if edits is None or any(op in shared or (spans_functions and is_float_contraction(op)) for op in changed):
            apply_to(found.value, found.edges, hlo.MultiplyOp, found.laid_out(1 / vector))
        else:
            for edit in edits:
                edit.apply()


def smoothed_channels(layer: FloatContraction) -> int | None:
    """How many factors the layer takes; `None` if it cannot be smoothed."""
    if layer.weight_side is None or layer.op.get("batch_group_count", 1) != 1:
        return None
    (edge,) = layer.activations
    sizes = [shape_of(edge.value)[dim] for dim in layer.contracted(edge.side)]
    return prod(sizes) if DYNAMIC not in sizes and prod(sizes) > 1 else None


def _inputs_of(
    layers: Sequence[FloatContraction], apart: Callable[[FloatContraction], bytes] = lambda _: b""
) -> list[Activation]:
    """The activations of those layers that can be smoothed. Layers that differ in `apart` have one each."""
    inputs: dict[tuple[Value, Dims, bytes], Activation] = {}
    for layer in filter(smoothed_channels, layers):
        (edge,) = layer.activations
        dims = layer.contracted(edge.side)
        inputs.setdefault((edge.value, dims, apart(layer)), Activation(edge.value, dims)).layers.append(layer)
    return list(inputs.values())


def _folding(found: Activation, factors: Array) -> list[ScaledConstant] | None:
    """The constants above the activation that can take `1 / factors` in, if only these layers read it."""
    if set(uses_of(found.value)) != set(found.edges):
        return None
    return find_folding(found.value, found.laid_out(1 / factors))


def _best_factors(
    layers: Sequence[FloatContraction],
    channels: ChannelStatistics,
    rule: RangeRule,
    precision: LayerPrecision,
    group_size: int,
) -> tuple[Array, float]:
    """The best factors, and how many times smaller they make the power of the error."""
    count, bits = len(channels.low), precision.activations
    matrices = [_WeightStatistics(layer, count, precision, group_size) for layer in layers]
    sizes = channels.likely_peaks() if bits else channels.likely_sizes()
    weight_sizes = np.max([matrix.sizes for matrix in matrices], axis=0)
    weight_sizes = np.maximum(weight_sizes, weight_sizes.max() * 2.0**-40) if weight_sizes.any() else np.ones(count)
    rows = channels.rows.astype(np.float64)
    variances = rows.var(0) if len(rows) > 1 else np.square(rows[0])

    def error(factors: Array) -> float:
        """The power of the error in the results, relative to theirs, taking the channels to be uncorrelated."""
        if bits is None:
            return float(sum(channels.squares @ matrix.rounding_errors(factors) for matrix in matrices))
        rounded = rule.rounded(rows / factors, (channels.low / factors).min(), (channels.high / factors).max(), bits)
        noise = np.square(rounded * factors - rows).mean(0)
        return sum(noise @ matrix.powers + variances @ matrix.rounding_errors(factors) for matrix in matrices)

    choices = [np.ones(count, np.float32)]
    for strength in STRENGTHS if bits else _STRENGTHS_FOR_WEIGHTS:
        factors = sizes**strength / weight_sizes ** (1 - strength)
        choices.append((factors / np.exp(np.log(factors).mean())).clip(2.0**-40, 2.0**40).astype(np.float32))
    errors = [error(factors) for factors in choices]
    best = int(np.argmin(errors))
    return choices[best], errors[0] / max(errors[best], np.finfo(float).tiny)


class _WeightStatistics:
    """Sums over the weights of a layer, for each input channel."""

    def __init__(self, layer: FloatContraction, count: int, precision: LayerPrecision, group_size: int) -> None:
        assert precision.weights is not None
        self._channels, self._count, self._bits = tuple(layer.channels), count, precision.weights
        self._group_size = group_size
        self._inputs = layer.spread_inputs(np.arange(count))
        self._others = tuple(dim for dim, size in enumerate(self._inputs.shape) if size == 1)
        # Scaling an output channel changes no rounding, so it must not change a peak either.
        sizes = np.abs(layer.weights)
        summed = tuple(dim for dim in range(sizes.ndim) if dim not in layer.channels)
        sizes = sizes / np.maximum(sizes.max(summed, keepdims=True), np.finfo(np.float32).tiny)
        self.sizes = np.zeros(count)
        """Peaks, or root mean squares if activations stay float."""
        if precision.activations:
            sizes = sizes.max(self._others, keepdims=True)
        else:
            sizes = np.sqrt(np.square(sizes).mean(self._others, np.float64, keepdims=True))
        np.maximum.at(self.sizes, self._inputs, sizes)
        self._norm = float(np.abs(layer.weights).max()) or 1.0
        self._weights = layer.weights
        if not precision.activations:
            self._keep_some_outputs()
        self.powers = self._squares(self._weights)
        self._total = self.powers.sum() or 1.0
        self.powers /= self._total

    def rounding_errors(self, factors: Array) -> Array:
        """The relative power of the error of each input channel's weights, if they are smoothed and rounded."""
        smoothed = self._weights * factors[self._inputs]
        errors = self._squares(round_weights(smoothed, self._channels, self._bits, self._group_size).real() - smoothed)
        return np.asarray(errors / np.square(factors, dtype=np.float64) / self._total)

    def _keep_some_outputs(self) -> None:
        """Draw them along a dimension in which all meet the same inputs, which the groups of a convolution do not."""
        shape = self._weights.shape
        dim = max((dim for dim in self._channels if dim in self._others), key=shape.__getitem__, default=None)
        if dim is not None and shape[dim] > _TRIED_OUTPUTS:
            drawn = np.random.default_rng(0).choice(shape[dim], _TRIED_OUTPUTS, replace=False)
            self._weights = self._weights.take(drawn, dim)

    def _squares(self, weights: Array) -> Array:
        sums = np.square(weights / self._norm).sum(self._others, np.float64)
        return np.bincount(self._inputs.ravel(), sums.ravel(), self._count)
