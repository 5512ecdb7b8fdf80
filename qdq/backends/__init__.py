"""What runs a program: the interpreter, XLA or IREE."""

from qdq.backends.selection import BACKENDS, BackendError, Model, load_model

__all__ = ["BACKENDS", "BackendError", "Model", "load_model"]
