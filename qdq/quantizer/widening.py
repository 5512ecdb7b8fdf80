"""Giving the most harmful layers more bits until the outputs are accurate enough."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

import numpy as np

from qdq.io.samples import Sample, with_progress
from qdq.quantizer.calibration import Calibrator
from qdq.quantizer.emission import emit
from qdq.quantizer.masks import LEAST_FILL
from qdq.quantizer.plan import Plan, Precisions
from qdq.quantizer.schemes import FLOAT, Precision, ladder
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.interpreter import Interpreter, tensors_in
from qdq_dialect.ir import Op

_PROBES = 4
"""The samples on which each layer is tried by itself. The whole model is always judged on all of them."""
_AIM = 0.9


def widen(plan: Plan, calibrator: Calibrator, min_sqnr: float) -> tuple[dict[Op, Precision], float]:
    """Precisions with which the worst output has at least `min_sqnr` decibels, and how many it has."""
    judge, allowed = _Judge(plan, calibrator), 10 ** (-np.clip(min_sqnr, -300, 300) / 10)
    precisions = dict(plan.precisions)
    steps = {op: ladder(start, not plan.is_integer_only)[1:] for op, start in precisions.items()}
    harms: dict[Op, float] = {}
    while (noise := judge.noise(precisions)) > allowed:
        if not any(steps.values()):
            reached = f"with every layer at its widest the outputs have {_decibels(noise):.1f} dB"
            raise Error(f"--min-sqnr {min_sqnr:g} cannot be met: {reached}")
        harms = harms or {op: judge.harm(op, precision) for op, precision in precisions.items()}
        # The errors of layers add up, roughly, so the share of the harm to remove is known.
        goal = _AIM * sum(harms.values()) * allowed / noise
        while candidates := [op for op in precisions if steps[op]]:
            worst = max(candidates, key=harms.__getitem__)
            precisions[worst] = steps[worst].pop(0)
            harms[worst] = judge.harm(worst, precisions[worst])
            if sum(harms.values()) <= goal:
                break
    return precisions, _decibels(noise)


class _Judge:
    """Noise is the power of the error of the worst float output, relative to the power of that output."""

    def __init__(self, plan: Plan, calibrator: Calibrator) -> None:
        self._plan, self._calibrator = plan, calibrator
        self._name, self._float = plan.module.main.symbol, Interpreter(plan.module)
        self._probes = list(self._with_results(islice(calibrator.samples, _PROBES)))
        self._floor: float | None = None

    def noise(self, precisions: Precisions) -> float:
        samples = with_progress(self._calibrator.samples, "checking", self._calibrator.shows_progress)
        return self._measure(precisions, self._with_results(samples))

    def harm(self, op: Op, precision: Precision) -> float:
        """The noise that this layer adds by itself. Without floats there is some even if no layer is quantized."""
        if self._floor is None:
            self._floor = self._measure({}, self._probes)
        return 0 if precision == FLOAT else max(self._measure({op: precision}, self._probes) - self._floor, 0)

    def _with_results(self, samples: Iterable[Sample]) -> Iterable[tuple[Sample, list[Array]]]:
        return ((sample, tensors_in(self._float.run(self._name, sample))) for sample in samples)

    def _measure(self, precisions: Precisions, cases: Iterable[tuple[Sample, list[Array]]]) -> float:
        quantized = Interpreter(emit(self._plan, precisions))
        powers: dict[int, Array] = defaultdict(lambda: np.zeros(2))
        for sample, expected in cases:
            for index, pair in enumerate(zip(expected, tensors_in(quantized.run(self._name, sample)), strict=True)):
                powers[index] += _powers(*pair)
        return max((float(error / signal) for signal, error in powers.values() if signal), default=0)


def _powers(expected: Array, actual: Array) -> tuple[float, float]:
    """Of the signal and of the error. Integer outputs and fill values count for neither."""
    if not ScalarType.of(expected.dtype).is_float:
        return 0, 0
    want, got = expected.astype(np.float64), actual.astype(np.float64)
    is_data = np.isfinite(want) & ((np.abs(want) < LEAST_FILL) | (want != got))
    errors = np.where(np.isfinite(got), got, 0)[is_data] - want[is_data]
    return float(np.square(want[is_data]).sum()), float(np.square(errors).sum())


def _decibels(noise: float) -> float:
    return float(-10 * np.log10(noise)) if noise else np.inf
