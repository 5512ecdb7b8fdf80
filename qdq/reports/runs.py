"""Running the float and the quantized program on the same real values."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from qdq.io.samples import Sample
from qdq.quantizer.mask_tracking import FillWatcher, MaskTracker, Tracked
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import tensor_leaves
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter, dequantize, quantize
from qdq_dialect.ir import Value, quantized, type_of


class Runner:
    """Runs a program on samples of real values, which it quantizes where an argument has a quantized type."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._main = module.main
        self._interpreter, self._tracker = Interpreter(module), MaskTracker(module)

    def run(self, sample: Sample, observe: Callable[[Value, Array], Array | None]) -> None:
        """Show `observe` each tensor. An array that it returns replaces the one that it saw."""
        self._interpreter.run(self._main.symbol, self._arguments(sample), observe)

    def track(self, sample: Sample, watchers: Mapping[Value, FillWatcher]) -> Tracked:
        """Show each watcher its value with its fills, and return the results as real values."""
        tracked = self._tracker.run(self._arguments(sample), watchers)
        tensors = zip(tracked.results, tensor_leaves(*self._main.signature.outputs), strict=True)
        return tracked._replace(results=[dequantize(x, type) if type.has_quantized else x for x, type in tensors])

    def _arguments(self, sample: Sample) -> list[Array]:
        return list(map(stored, sample, self._main.block.args))


def real(array: Array, value: Value) -> Array:
    """What the elements of `value` stand for."""
    return dequantize(array, type_of(value)) if quantized(value) else array


def stored(array: Array, value: Value) -> Array:
    """The elements that `value` would hold for the real `array`."""
    type = type_of(value)
    return quantize(array, type) if quantized(value) else array.astype(type.stored.dtype, copy=False)
