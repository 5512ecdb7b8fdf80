"""The public path of `qdq_dialect.builtin.types`."""

from qdq_dialect.builtin.types import (
    DYNAMIC,
    TOKEN,
    Element,
    FunctionType,
    OpaqueType,
    Shape,
    TensorType,
    TokenType,
    TupleType,
    spell_types,
)

__all__ = [
    "DYNAMIC",
    "TOKEN",
    "Element",
    "FunctionType",
    "OpaqueType",
    "Shape",
    "TensorType",
    "TokenType",
    "TupleType",
    "spell_types",
]
