"""The public path of `qdq_dialect.core.scalars`."""

from qdq_dialect.core.scalars import (
    FLOATS,
    Array,
    ScalarType,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    ui8,
    ui16,
    ui32,
    ui64,
)

__all__ = [
    "FLOATS",
    "Array",
    "ScalarType",
    "bf16",
    "f16",
    "f32",
    "f64",
    "i1",
    "i8",
    "i16",
    "i32",
    "i64",
    "ui8",
    "ui16",
    "ui32",
    "ui64",
]
