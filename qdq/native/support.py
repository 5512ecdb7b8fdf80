"""Whether kernels can run here. It loads LLVM only if so."""

from __future__ import annotations

import os
import warnings
from importlib.util import find_spec

from qdq_dialect.core.errors import QdqWarning


def can_run_kernels(platforms: tuple[str, ...] = ("cpu",)) -> bool:
    """Whether kernels can run here. If not, it warns and gives the reason."""
    why = why_no_kernels(platforms)
    if why is not None:
        warnings.warn(QdqWarning(f"the layers run as plain StableHLO, without kernels: {why}"), stacklevel=3)
    return why is None


def why_no_kernels(platforms: tuple[str, ...] = ("cpu",)) -> str | None:
    if platforms != ("cpu",):
        return f"the program is for {' and '.join(platforms)}, not for the CPU alone"
    if os.name != "posix":
        return "those need a POSIX system"
    if missing := [name for name in ("jax", "llvmlite") if find_spec(name) is None]:
        return f"those need {' and '.join(missing)}: pip install 'qdq-dialect[xla]'"
    from qdq.native import ffi

    if ffi.version() not in ffi.KNOWN_VERSIONS:
        known = ", ".join(ffi.KNOWN_VERSIONS)
        return f"XLA's interface for foreign functions has version {ffi.version() or 'unknown'}, and qdq knows {known}"
    return None
