"""Running the float and the quantized program on the same real values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from qdq.samples import Sample
from qdq_dialect.builtin import ModuleOp
from qdq_dialect.interpreter import Interpreter, dequantize, quantize
from qdq_dialect.ir import Value, quantized, terminator, type_of
from qdq_dialect.scalars import Array


class Runner:
    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._main = module.main
        self._interpreter = Interpreter(module)

    def run(self, sample: Sample, observe: Callable[[Value, Array], Array | None]) -> list[Array]:
        """The real values of the tensor results. An array that `observe` returns replaces the one that it saw."""
        arguments = list(map(stored, sample, self._main.block.args))
        results = self._interpreter.run(self._main.symbol, arguments, observe)
        returned = zip(results, terminator(self._main.block).inputs, strict=True)
        return [real(array, value) for array, value in returned if isinstance(array, np.ndarray)]


def real(array: Array, value: Value) -> Array:
    """What the elements of `value` stand for."""
    return dequantize(array, type_of(value)) if quantized(value) else array


def stored(array: Array, value: Value) -> Array:
    """The elements that `value` would hold for the real `array`."""
    type = type_of(value)
    return quantize(array, type) if quantized(value) else array.astype(type.stored.dtype, copy=False)
