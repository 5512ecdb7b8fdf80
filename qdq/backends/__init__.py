"""What runs a program: the interpreter, XLA or IREE."""

from qdq.backends.model import BackendError, Model
from qdq.backends.selection import BACKENDS, load_model

__all__ = ["BACKENDS", "BackendError", "Model", "load_model"]
