"""Giving the most harmful layers more bits until the outputs are accurate enough."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from qdq.io.samples import Sample, with_progress
from qdq.metrics import Noise, power_ratio
from qdq.quantizer.calibration import Calibrator
from qdq.quantizer.emission import emit
from qdq.quantizer.mask_tracking import MaskTracker, Tracked
from qdq.quantizer.plan import Plan, Precisions
from qdq.quantizer.schemes import IN_FLOAT, LayerPrecision, ladder
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.interpreter import Interpreter, tensors_in
from qdq_dialect.ir import Op

_TRIAL_SAMPLES = 4
"""The samples on which each layer is tried by itself. The whole model is always judged on all of them."""
_MARGIN = 0.9
"""Each round aims at this share of the noise that is allowed, so that it seldom just misses."""
_MOST_DECIBELS = 300
"""Either way. It keeps ratios of noise finite and above zero."""


def widen(plan: Plan, calibrator: Calibrator, min_sqnr: float) -> tuple[dict[Op, LayerPrecision], float]:
    """Precisions with which the worst output has at least `min_sqnr` decibels, and how many it has."""
    judge = _Judge(plan, calibrator)
    precisions = dict(plan.precisions)
    steps = {op: ladder(start, not plan.is_integer_only)[1:] for op, start in precisions.items()}
    harms: dict[Op, float] = {}
    sqnr = judge.sqnr(precisions)
    while sqnr < min_sqnr:
        if not any(steps.values()):
            reached = f"with every layer at its widest the outputs have {sqnr:.1f} dB"
            raise Error(f"--min-sqnr {min_sqnr:g} cannot be met: {reached}")
        harms = harms or {op: judge.harm(op, precision) for op, precision in precisions.items()}
        # The errors of layers add up, roughly, so the share of the harm to remove is known.
        goal = _MARGIN * sum(harms.values()) * _relative_noise(min_sqnr) / _relative_noise(sqnr)
        while any(steps.values()):
            worst = max((op for op in precisions if steps[op]), key=harms.__getitem__)
            precisions[worst] = steps[worst].pop(0)
            harms[worst] = judge.harm(worst, precisions[worst])
            if sum(harms.values()) <= goal:
                break
        sqnr = judge.sqnr(precisions)
    return precisions, sqnr


class _Judge:
    """Measures the worst float output of the plan, for any choice of precisions."""

    def __init__(self, plan: Plan, calibrator: Calibrator) -> None:
        self._plan, self._calibrator = plan, calibrator
        self._trials = list(self._with_float_results(islice(calibrator.samples, _TRIAL_SAMPLES)))
        self._noise_floor: float | None = None

    def sqnr(self, precisions: Precisions) -> float:
        """The SQNR over all the samples."""
        samples = with_progress(self._calibrator.samples, "checking", self._calibrator.shows_progress)
        return self._measure(precisions, self._with_float_results(samples))

    def harm(self, op: Op, precision: LayerPrecision) -> float:
        """The relative noise that this layer adds by itself. Without floats there is some with no layer quantized."""
        if precision == IN_FLOAT:
            return 0
        if self._noise_floor is None:
            self._noise_floor = _relative_noise(self._measure({}, self._trials))
        return max(_relative_noise(self._measure({op: precision}, self._trials)) - self._noise_floor, 0)

    def _with_float_results(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Tracked]]:
        tracker = MaskTracker(self._plan.module)
        return ((sample, tracker.run(sample)) for sample in samples)

    def _measure(self, precisions: Precisions, cases: Iterable[tuple[Sample, Tracked]]) -> float:
        """The least SQNR of an output. Those of integers, and those with no signal, have none.

        Fills are left out, unless an output is nothing else: a target is never met for want of elements.
        """
        quantized = emit(self._plan, precisions)
        interpreter = Interpreter(quantized)
        noises: dict[int, Noise] = defaultdict(Noise)
        with_fills: dict[int, Noise] = defaultdict(Noise)
        for sample, expected in cases:
            actual = tensors_in(interpreter.run(quantized.main.symbol, sample))
            for index, (want, got, fills) in enumerate(zip(expected.results, actual, expected.fills, strict=True)):
                if ScalarType.of(want.dtype).is_float:
                    noises[index].add(want, got, fills)
                    if not noises[index].count:
                        with_fills[index].add(want, got)
        measured = (noise if noise.count else with_fills[index] for index, noise in noises.items())
        figures = (noise.sqnr for noise in measured if noise.signal)
        return min((sqnr for sqnr in figures if sqnr is not None), default=math.inf)


def _relative_noise(sqnr: float) -> float:
    """The power of the noise over that of the signal."""
    return power_ratio(-min(max(sqnr, -_MOST_DECIBELS), _MOST_DECIBELS))
