"""Spelling numbers and dense elements as MLIR does."""

from collections.abc import Iterator

import numpy as np

from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.floats import spell_floats
from qdq_dialect.core.scalars import Array, ScalarType

MOST_LISTED = 100
"""A constant of more elements is printed in hexadecimal."""
_MOST_CAPITALIZED = 1 << 16
"""MLIR prints capitals, which take as long again. Nobody compares longer runs by eye."""
_CHUNK = 1 << 20


def dense_chunks(data: bytes | memoryview, type: TensorType) -> Iterator[str]:
    """The spelling of the dense elements `data`, with the digits of weights in pieces."""
    element = type.stored
    count = len(data) // element.dtype.itemsize
    if count > MOST_LISTED and has_portable_bytes(element):
        yield 'dense<"0x'
        for start in range(0, len(data), _CHUNK):
            digits = data[start : start + _CHUNK].hex()
            yield digits.upper() if len(data) <= _MOST_CAPITALIZED else digits
        yield f'"> : {type}'
        return
    items = spell_numbers(np.frombuffer(data, element.dtype), element)
    if count > 1:
        for size in reversed(type.shape):
            items = [f"[{', '.join(items[start : start + size])}]" for start in range(0, len(items), size)]
    yield f"dense<{items[0] if items else ''}> : {type}"


def has_portable_bytes(element: ScalarType) -> bool:
    """Whether our bytes are MLIR's. Its versions differ on booleans, and it pads odd widths otherwise."""
    return element.fills_dtype or is_sub_byte(element)


def is_sub_byte(element: ScalarType) -> bool:
    """Whether it is one of ml_dtypes' types of less than a byte, which hold zeros in the high bits, as MLIR does."""
    return element.bits < 8 and element.dtype.kind not in "biu"


def spell_numbers(values: Array, type: ScalarType) -> list[str]:
    """A literal for each element of a vector."""
    if type.is_bool:
        return ["true" if value else "false" for value in values.tolist()]
    if type.is_integer:
        return list(map(str, values.tolist()))
    if type.is_complex:
        parts = spell_numbers(values.view(type.part.dtype), type.part)
        return [f"({real},{imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)]
    return spell_floats(values, type)
