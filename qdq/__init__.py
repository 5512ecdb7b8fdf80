"""A quantization compiler for StableHLO.

    quantized = qdq.quantize(jax.export.export(jax.jit(model))(samples[0]), samples)
    fast = qdq.to_jax(qdq.lower(quantized, target="xla-cpu"))

Each function takes text, a path, a module, a `Program`, or JAX's exported or lowered function. It leaves its argument
as it is, and raises subclasses of `Error`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qdq.checker import check
    from qdq.exporting import to_jax
    from qdq.loading import load
    from qdq.lowering import lower
    from qdq.program import Program
    from qdq.quantizer import quantize
    from qdq.reports import report
    from qdq.running import run
    from qdq.testing import test
    from qdq_dialect.core.errors import Error, QdqWarning

__version__ = "0.1.0"
__all__ = ["Error", "Program", "QdqWarning", "check", "load", "lower", "quantize", "report", "run", "test", "to_jax"]

# Each name is imported when it is first used. No submodule shares one, since importing it would hide the function.
_HOMES = {
    "Error": "qdq_dialect.errors",
    "Program": "qdq.program",
    "QdqWarning": "qdq_dialect.errors",
    "check": "qdq.checker",
    "load": "qdq.loading",
    "lower": "qdq.lowering",
    "quantize": "qdq.quantizer",
    "report": "qdq.reports",
    "run": "qdq.running",
    "test": "qdq.testing",
    "to_jax": "qdq.exporting",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'qdq' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
