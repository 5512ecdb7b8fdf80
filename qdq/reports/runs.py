"""Running the float and the quantized program on the same real values."""

from __future__ import annotations

from collections.abc import Callable

from qdq.io.samples import Sample
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import tensor_leaves
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter, dequantize, quantize, tensors_in
from qdq_dialect.ir import Value, quantized, type_of


class Runner:
    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._main = module.main
        self._interpreter = Interpreter(module)

    def run(self, sample: Sample, observe: Callable[[Value, Array], Array | None]) -> list[Array]:
        """The real values of the tensor results. An array that `observe` returns replaces the one that it saw."""
        arguments = list(map(stored, sample, self._main.block.args))
        results = self._interpreter.run(self._main.symbol, arguments, observe)
        tensors = zip(tensors_in(results), tensor_leaves(*self._main.signature.outputs), strict=True)
        return [dequantize(tensor, type) if type.has_quantized else tensor for tensor, type in tensors]


def real(array: Array, value: Value) -> Array:
    """What the elements of `value` stand for."""
    return dequantize(array, type_of(value)) if quantized(value) else array


def stored(array: Array, value: Value) -> Array:
    """The elements that `value` would hold for the real `array`."""
    type = type_of(value)
    return quantize(array, type) if quantized(value) else array.astype(type.stored.dtype, copy=False)
