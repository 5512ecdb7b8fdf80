"""Comparing a function with its lowering where ties spread, so that no element can be held to the contract."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qdq.checker.contract import Side
from qdq_dialect.interpreter import RunError
from qdq_dialect.interpreter.elements import convert, load, widen
from qdq_dialect.ir import Value, producer, quantized, terminator, type_of
from qdq_dialect.scalars import Array
from qdq_dialect.types import TensorType


@dataclass
class Difference:
    """Of one result, over all inputs."""

    value: Value
    elements: int = 0
    differing: int = 0
    greatest: float = 0.0
    """In steps where the result is quantized or was just dequantized."""
    signal: float = 0.0
    noise: float = 0.0

    @property
    def _step(self) -> Array | None:
        source = producer(self.value)
        is_dequantized = source is not None and source.name == "stablehlo.uniform_dequantize"
        element = quantized(source.inputs[0] if source is not None and is_dequantized else self.value)
        return None if element is None else element.parameters(type_of(self.value).rank)[0]

    def add(self, expected: Array, actual: Array) -> None:
        if expected.shape != actual.shape:
            raise RunError(f"a result has shape {list(actual.shape)}; expected {list(expected.shape)}")
        type = type_of(self.value)
        wide = np.promote_types(widen(expected).dtype, np.float64)
        want, got = (load(convert(x, type.stored), type).astype(wide) for x in (expected, actual))
        with np.errstate(all="ignore"):
            agree = (want == got) | (np.isnan(want) & np.isnan(got))
            error = np.where(agree, 0, np.nan_to_num(np.abs(want - got), nan=np.inf, posinf=np.inf))
            self.signal += float(np.square(np.abs(want[np.isfinite(want)])).sum())
            self.noise += float(np.square(error).sum())
            error = error if self._step is None else np.rint(error / self._step)
        self.elements += error.size
        self.differing += int(np.count_nonzero(error))
        self.greatest = max(self.greatest, float(error.max(initial=0)))

    @property
    def sqnr(self) -> float:
        with np.errstate(divide="ignore"):
            return float(10 * np.log10(self.signal / self.noise)) if self.noise else np.inf

    def __str__(self) -> str:
        unit = "" if self._step is None else " step" if self.greatest == 1 else " steps"
        by = f", by at most {self.greatest:.6g}{unit}" if self.differing else ""
        return f"{self.differing:,} of {self.elements:,} elements differ{by}; SQNR {self.sqnr:.1f} dB"


def differences(source: Side, lowered: Side, inputs: Iterable[Sequence[Array]]) -> dict[str, Difference]:
    """By the name of each result that is a tensor."""
    results = terminator(source.function.block).inputs
    found = {index: Difference(value) for index, value in enumerate(results) if isinstance(value.type, TensorType)}
    for arguments in inputs:
        expected, actual = source(arguments), lowered(arguments)
        for index, difference in found.items():
            difference.add(expected[index], actual[index])
    return {f"result{index}": difference for index, difference in found.items()}
