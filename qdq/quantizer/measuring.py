"""Measuring the outputs of a plan against those of the float model."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qdq.io.samples import Sample, with_progress
from qdq.metrics import Noise
from qdq.quantizer.calibration import Calibrator, Expected
from qdq.quantizer.emission import emit
from qdq.quantizer.plan import Plan, Precisions
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.interpreter import Interpreter, tensors_in
from qdq_dialect.ir import producer, shape_of, terminator

_DECISIVE_LEAD = 6
"""Once bias corrections have won on this many more samples than they lost, the model is no more run without them."""


class Part(NamedTuple):
    """A float result, or one of the tensors that were joined to make it, such as the scores beside the boxes."""

    result: int
    dimension: int | None = None
    start: int = 0
    stop: int = 0

    @property
    def is_whole(self) -> bool:
        return self.dimension is None

    @property
    def slices(self) -> tuple[slice, ...]:
        return () if self.dimension is None else (*[slice(None)] * self.dimension, slice(self.start, self.stop))

    def __str__(self) -> str:
        cuts = ", ".join(":" if cut == slice(None) else f"{cut.start}:{cut.stop}" for cut in self.slices)
        return f"result{self.result}" + (f"[{cuts}]" if cuts else "")


class Measurement:
    """The noise of each part of the results, without their fills."""

    def __init__(self) -> None:
        self.noises: dict[Part, Noise] = defaultdict(Noise)
        self.by_sample: dict[Part, list[float]] = defaultdict(list)
        """The energy of the noise on each sample."""
        self._with_data: set[Part] = set()

    def add(self, parts: Sequence[Part], expected: Expected, actual: Sequence[Array]) -> None:
        """A result that has held nothing but fills is measured on those: no target is met for want of elements."""
        for part in parts:
            want, got, fills = expected.results[part.result], actual[part.result], expected.fills[part.result]
            if part not in self._with_data:
                if part.is_whole and fills is not None and fills.all():
                    fills = None
                else:
                    self._with_data.add(part)
                    self.noises[part], self.by_sample[part] = Noise(), [0] * len(self.by_sample[part])
            noise = Noise()
            if want.shape == got.shape:
                noise.add(want[part.slices], got[part.slices], None if fills is None else fills[part.slices])
            else:  # a size depends on the data
                noise.add(want, np.zeros_like(want))
            self.noises[part].merge(noise)
            self.by_sample[part].append(noise.noise)

    @property
    def sqnrs(self) -> dict[Part, float]:
        """Of each part that has a signal, the worst first."""
        found = {part: noise.sqnr for part, noise in self.noises.items() if noise.signal and noise.sqnr is not None}
        return dict(sorted(found.items(), key=lambda pair: pair[1]))

    @property
    def latest(self) -> float:
        """The noise of the last sample, with each part's in proportion to its signal."""
        return min(sum(self.by_sample[part][-1] / self.noises[part].signal for part in self.sqnrs), sys.float_info.max)

    @property
    def worst(self) -> float:
        return min(self.sqnrs.values(), default=math.inf)


class Judge:
    """Measures a plan on all the samples, for any choice of precisions."""

    def __init__(self, plan: Plan, calibrator: Calibrator) -> None:
        self.plan, self.samples = plan, calibrator.samples
        self._shows_progress = calibrator.shows_progress
        self.expected = calibrator.expected
        self._joined = list(_joined_parts(plan.module))

    def measure(self, precisions: Precisions, keeps_corrections: bool = False) -> Measurement:
        """Unless that is settled, the plan keeps its bias corrections only if the worst output gains by them."""
        is_open = not keeps_corrections and any(choice in self.plan.corrections for choice in precisions.items())
        choices = (True, False) if is_open else (self.plan.corrects_biases,)
        runs = {choice: Run(emit(self.plan, precisions, choice)) for choice in choices}
        measurements = {choice: Measurement() for choice in choices}
        lead = 0
        for index, sample in enumerate(with_progress(self.samples, "measuring", self._shows_progress)):
            expected = self.expected(index)
            for choice, run in runs.items():
                measurements[choice].add(self.parts_of(expected), expected, run(sample))
            if len(runs) > 1:
                lead += int(np.sign(measurements[False].latest - measurements[True].latest))
                if lead >= _DECISIVE_LEAD and measurements[True].worst > measurements[False].worst:
                    del runs[False]
        self.plan.corrects_biases = max(runs, key=lambda choice: measurements[choice].worst)
        return measurements[self.plan.corrects_biases]

    def parts_of(self, expected: Expected) -> list[Part]:
        """The float results and their parts. Integers have no SQNR."""
        types = (ScalarType.of(array.dtype) for array in expected.results)
        floats = [index for index, type in enumerate(types) if type.is_float or type.is_complex]
        return [*map(Part, floats), *(part for part in self._joined if part.result in floats)]


class Run:
    """Gives the tensors that a module returns for a sample."""

    def __init__(self, module: ModuleOp) -> None:
        self._name, self._interpreter = module.main.symbol, Interpreter(module)

    def __call__(self, sample: Sample) -> list[Array]:
        return tensors_in(self._interpreter.run(self._name, sample))


def _joined_parts(module: ModuleOp) -> Iterator[Part]:
    results = terminator(module.main.block).inputs
    if not all(isinstance(result.type, TensorType) for result in results):
        return
    for index, result in enumerate(results):
        op = producer(result)
        while isinstance(op, hlo.ConvertOp):
            op = producer(op.operand)
        if isinstance(op, hlo.ConcatenateOp):
            dimension, start = op.get("dimension"), 0
            sizes = [shape_of(operand)[dimension] for operand in op.inputs]
            for size in sizes if DYNAMIC not in sizes else ():
                yield Part(index, dimension, start, start + size)
                start += size
