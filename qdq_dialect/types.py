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
from qdq_dialect.core.attribute_base import Type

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
    "Type",
    "spell_types",
]
