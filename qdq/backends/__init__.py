"""What runs a program: the interpreter, XLA with or without our kernels, or IREE."""

from qdq.backend_names import BACKENDS
from qdq.backends.model import BackendError, Model
from qdq.backends.selection import load_model

__all__ = ["BACKENDS", "BackendError", "Model", "load_model"]
