"""A quantization compiler for StableHLO.

    quantized = qdq.quantize(jax.export.export(jax.jit(model))(samples[0]), samples)
    fast = qdq.to_jax(qdq.lower(quantized, target="xla-native"))

Each function takes text, a path, a module, a `Program`, or a model of JAX or PyTorch. It leaves its argument as it
is, and raises subclasses of `Error`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qdq.api.lower import lower
    from qdq.api.run import run
    from qdq.api.test import test
    from qdq.api.to_jax import to_jax
    from qdq.api.to_torch import to_torch
    from qdq.checker import check
    from qdq.frontends.loading import load
    from qdq.io.program import Program
    from qdq.quantizer import quantize
    from qdq.reports import report
    from qdq_dialect.core.errors import Error, QdqWarning

__version__ = "0.1.0"
__all__ = [
    "Error",
    "Program",
    "QdqWarning",
    "check",
    "load",
    "lower",
    "quantize",
    "report",
    "run",
    "test",
    "to_jax",
    "to_torch",
]

# Each name is imported when it is first used. No submodule shares one, since importing it would hide the function.
_HOMES = {
    "Error": "qdq_dialect.core.errors",
    "Program": "qdq.io.program",
    "QdqWarning": "qdq_dialect.core.errors",
    "check": "qdq.checker",
    "load": "qdq.frontends.loading",
    "lower": "qdq.api.lower",
    "quantize": "qdq.quantizer",
    "report": "qdq.reports",
    "run": "qdq.api.run",
    "test": "qdq.api.test",
    "to_jax": "qdq.api.to_jax",
    "to_torch": "qdq.api.to_torch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'qdq' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
