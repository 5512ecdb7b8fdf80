"""`qdq.run`: the results of a program for some samples."""

from __future__ import annotations

import time
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from qdq.backends import Model, load_model
from qdq.frontends.loading import ProgramLike, load_with_samples
from qdq.io.entries import keep_only
from qdq.io.files import StrPath, write_binary
from qdq.io.samples import Sample, Samples, SamplesLike, with_progress
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import tensors_in
from qdq_dialect.interpreter.elements import widen

_LEAST_RUNS, _MOST_RUNS, _TIMING_SECONDS = 3, 200, 1.0


@dataclass(frozen=True)
class Latency:
    """Seconds for one sample, once the program is compiled and warm."""

    least: float
    median: float
    runs: int

    def __str__(self) -> str:
        return f"{1e3 * self.median:.3f} ms a sample (median of {self.runs} runs; least {1e3 * self.least:.3f} ms)"


class Results(dict[str, Array]):
    """`result0`, `result1` and so on, each with the sample as leading axis."""

    latency: Latency | None = None

    def save(self, path: StrPath) -> None:
        """Write an `.npz`. A type that NumPy cannot read back, such as `bf16` or `i4`, is saved in a wider one."""
        arrays: dict[str, Any] = {name: x if x.dtype == np.float16 else widen(x) for name, x in self.items()}
        with write_binary(path) as stream:
            np.savez(stream, **arrays)


def run(
    program: ProgramLike,
    samples: SamplesLike = None,
    *,
    backend: str = "numpy",
    timed: bool = False,
    progress: bool = False,
    entry: str | None = None,
) -> Results:
    """Run `@main` on each sample. A quantized argument or result is its stored integers.

    Args:
        backend: `numpy` for the interpreter, `xla`, `native` or `iree`, for which a quantized program is lowered first.
        timed: Also measure `latency`, on the first sample.
        progress: Show a bar on standard error.
        entry: The public function to run in the place of `@main`.
    """
    loaded, samples = load_with_samples(program, samples)
    keep_only(loaded.module, entry)
    inputs = Samples(samples, loaded, once=True)
    model = load_model(loaded.module, backend)
    results, rows = Results(), []
    for sample in with_progress(inputs, "running", progress):
        rows.append(tensors_in(model(sample)))
        if timed and results.latency is None:
            results.latency = _latency(model, sample)
    for index, column in enumerate(zip(*rows, strict=True)):
        other = next((x.shape for x in column if x.shape != column[0].shape), None)
        if other is not None:
            raise Error(
                f"result{index} has shape {list(column[0].shape)} for one sample and {list(other)} for another; "
                "run samples of different shapes apart"
            )
        results[f"result{index}"] = np.stack(column)
    return results


def latency(program: ProgramLike, samples: SamplesLike, backend: str, entry: str | None = None) -> Latency:
    """As `run` measures it, without running the other samples."""
    loaded, samples = load_with_samples(program, samples)
    keep_only(loaded.module, entry)
    sample = next(iter(Samples(samples, loaded, once=True)))
    model = load_model(loaded.module, backend)
    model(sample)
    return _latency(model, sample)


def _latency(model: Model, sample: Sample) -> Latency:
    times: list[float] = []
    while len(times) < _LEAST_RUNS or (len(times) < _MOST_RUNS and sum(times) < _TIMING_SECONDS):
        start = time.perf_counter()
        model(sample)
        times.append(time.perf_counter() - start)
    return Latency(min(times), median(times), len(times))
