"""What the verifier reads from types that qdq otherwise keeps as text."""

import re

from qdq_dialect.builtin.types import OpaqueType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error

_BUFFER = re.compile(r"memref<((?:[\d?]+x)*(?:!quant.*?>(?=[,>])|complex<\w+>|\w+))")


def is_unranked(type: Type) -> bool:
    return isinstance(type, OpaqueType) and str(type).startswith("tensor<*")


def is_future(type: Type) -> bool:
    return isinstance(type, OpaqueType) and str(type).startswith("!stablehlo.future<")


def awaited_type(future: Type) -> Type | None:
    """What a future of one value gives."""
    return _read(str(future).partition("<")[2][:-1])


def buffered_tensor(type: Type) -> Type | None:
    """The tensor type with the shape and elements of a `memref`; `None` for any other type."""
    match = _BUFFER.match(str(type)) if isinstance(type, OpaqueType) else None
    return match and _read(f"tensor<{match[1]}>")


def _read(text: str) -> Type | None:
    from qdq_dialect.syntax import parse_type  # the parser is built on the ops

    try:
        return parse_type(text)
    except Error:
        return None
