"""Comparing a function with its lowering where ties spread, so that no element can be held to the contract."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from qdq.checker.contract import Side
from qdq.metrics import Noise
from qdq_dialect.builtin.types import TensorType, tensor_leaves
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import RunError, tensors_in
from qdq_dialect.interpreter.elements import convert, load, widen
from qdq_dialect.ir import producer, terminator, type_of
from qdq_dialect.quant import QuantizedType


@dataclass
class Difference:
    """Of one result, over all inputs."""

    type: TensorType
    step: Array | None
    """Of a result that is quantized, or was just dequantized."""
    elements: int = 0
    differing: int = 0
    greatest: float = 0.0
    energies: Noise = field(default_factory=Noise)

    def add(self, expected: Array, actual: Array) -> None:
        if expected.shape != actual.shape:
            raise RunError(f"a result has shape {list(actual.shape)}; expected {list(expected.shape)}")
        wide = np.promote_types(widen(expected).dtype, np.float64)
        want, got = (load(convert(x, self.type.stored), self.type).astype(wide) for x in (expected, actual))
        with np.errstate(all="ignore"):
            agree = (want == got) | (np.isnan(want) & np.isnan(got))
            error = np.where(agree, 0, np.nan_to_num(np.abs(want - got), nan=np.inf, posinf=np.inf))
            error = error if self.step is None else np.rint(error / self.step)
        self.energies.add(want, got)
        self.elements += error.size
        self.differing += int(np.count_nonzero(error))
        self.greatest = max(self.greatest, float(error.max(initial=0)))

    @property
    def signal(self) -> float:
        return self.energies.signal

    @property
    def noise(self) -> float:
        return self.energies.noise

    @property
    def sqnr(self) -> float:
        sqnr = self.energies.sqnr
        return np.inf if sqnr is None else sqnr

    def __str__(self) -> str:
        unit = "" if self.step is None else " step" if self.greatest == 1 else " steps"
        by = f", by at most {self.greatest:.6g}{unit}" if self.differing else ""
        return f"{self.differing:,} of {self.elements:,} elements differ{by}; SQNR {self.sqnr:.1f} dB"


def differences(source: Side, lowered: Side, inputs: Iterable[Sequence[Array]]) -> dict[str, Difference]:
    """By the name of each result. Tuples are flattened."""
    found = []
    for value in terminator(source.function.block).inputs:
        op = producer(value)
        is_dequantized = op is not None and op.name == "stablehlo.uniform_dequantize"
        for type in tensor_leaves(value.type):
            element = type_of(op.inputs[0]).element if op is not None and is_dequantized else type.element
            found.append(
                Difference(type, element.parameters(type.rank)[0] if isinstance(element, QuantizedType) else None)
            )
    for arguments in inputs:
        expected, actual = (tensors_in(side(arguments)) for side in (source, lowered))
        for difference, want, got in zip(found, expected, actual, strict=True):
            difference.add(want, got)
    return {f"result{index}": difference for index, difference in enumerate(found)}
