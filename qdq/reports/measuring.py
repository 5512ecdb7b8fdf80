"""The noise of each layer, from three runs a sample: the quantized model, the float model, and the float model again
with each layer's result replaced by the quantized one. In the last, a layer's twin gets the inputs that the layer got,
so what differs is the layer's own doing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from qdq.io.samples import Sample
from qdq.reports.rows import input_roundings, result_of, weights_of
from qdq.reports.runs import Runner, real, stored
from qdq.reports.statistics import Histogram, Noise
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, quantized


class Probe:
    """The sums for one layer."""

    def __init__(self, layer: Op) -> None:
        self.layer, self.result = layer, result_of(layer)
        self.own, self.accumulated = Noise(), Noise()
        self.inputs = {op: Histogram("input", type) for op in input_roundings(layer) if (type := quantized(op.output))}
        self.output = Histogram("output", type) if (type := quantized(self.result)) else None
        self.turns: list[Array] = []
        """What the layer gave for the current sample; in a loop, more than once."""

    @property
    def histograms(self) -> tuple[Histogram, ...]:
        """Those of the weights where no activation is rounded."""
        seen = (*self.inputs.values(), self.output)
        return tuple(h for h in seen if h is not None and h.counts.any()) or tuple(self._weight_histograms())

    def _weight_histograms(self) -> Iterator[Histogram]:
        for constant in weights_of(self.layer):
            if type := quantized(constant.output):
                histogram = Histogram("weights", type)
                histogram.add(real(constant.array, constant.output))
                yield histogram


class Measurement:
    def __init__(self, floating: Runner, quantized: Runner, layers: Sequence[Op], twins: Mapping[Value, Value]) -> None:
        self._floating, self._quantized = floating, quantized
        self.probes = [Probe(layer) for layer in layers]
        self.results: defaultdict[int, Noise] = defaultdict(Noise)
        self.samples = 0
        self._by_result = {probe.result: probe for probe in self.probes}
        self._by_twin: defaultdict[Value, list[Probe]] = defaultdict(list)
        self._by_input: defaultdict[Value, list[Histogram]] = defaultdict(list)
        self._visits: Counter[Value] = Counter()
        for probe in self.probes:
            if probe.result in twins:
                self._by_twin[twins[probe.result]].append(probe)
            for rounding, histogram in probe.inputs.items():
                self._by_input[rounding.inputs[0]].append(histogram)

    def add(self, sample: Sample) -> None:
        actual = self._quantized.run(sample, self._record)
        expected = self._floating.run(sample, self._compare)
        self._visits.clear()
        self._floating.run(sample, self._compare_and_follow)
        self._visits.clear()
        for index, (reference, result) in enumerate(zip(expected, actual, strict=True)):
            self.results[index].add(reference, result)
        for probe in self.probes:
            probe.turns.clear()
        self.samples += 1

    def _record(self, value: Value, array: Array) -> None:
        if probe := self._by_result.get(value):
            probe.turns.append(array)
        for histogram in self._by_input.get(value, ()):
            histogram.add(real(array, value))

    def _compare(self, twin: Value, array: Array) -> None:
        for probe, result in self._counterparts(twin, array):
            probe.accumulated.add(array, result)

    def _compare_and_follow(self, twin: Value, array: Array) -> Array:
        for probe, result in self._counterparts(twin, array):
            probe.own.add(array, result)
            if probe.output:
                probe.output.add(array)
            array = stored(result, twin)
        return array

    def _counterparts(self, twin: Value, array: Array) -> Iterator[tuple[Probe, Array]]:
        """What the layers gave on the same turn of their loop. The two programs may take different paths."""
        if twin in self._by_twin:
            turn = self._visits[twin]
            self._visits[twin] += 1
            for probe in self._by_twin[twin]:
                if turn < len(probe.turns) and probe.turns[turn].shape == array.shape:
                    yield probe, real(probe.turns[turn], probe.result)
