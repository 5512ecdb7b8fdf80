"""Spelling numbers and dense elements as MLIR does."""

import math
from collections.abc import Iterator

import numpy as np

from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant.uniform import spell_float

MOST_LISTED = 100
"""A constant of more elements is printed in hexadecimal."""
_MOST_CAPITALIZED = 1 << 16
"""MLIR prints capitals, which take as long again. Nobody compares longer runs by eye."""
_CHUNK = 1 << 20


def dense_chunks(data: bytes, type: TensorType) -> Iterator[str]:
    """The spelling of the dense elements `data`, with the digits of weights in pieces."""
    element = type.stored
    count = len(data) // element.dtype.itemsize
    if count > MOST_LISTED and _has_portable_bytes(element):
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


def _has_portable_bytes(element: ScalarType) -> bool:
    """Whether our bytes are MLIR's. Its versions differ on booleans, and it pads odd widths otherwise."""
    return element.bits == 8 * element.dtype.itemsize or is_sub_byte(element)


def is_sub_byte(element: ScalarType) -> bool:
    """Whether it is one of ml_dtypes' types of less than a byte, which hold zeros in the high bits, as MLIR does."""
    return element.bits < 8 and element.dtype.kind not in "biu"


def round_to(doubles: Array, type: ScalarType) -> Array:
    """Round once, to even. What is too large becomes infinite."""
    with np.errstate(all="ignore"):
        if str(type) in ("f16", "f32", "f64"):
            return doubles.astype(type.dtype)
        # ml_dtypes rounds through f32. Rounding to odd on the way keeps the second rounding exact.
        singles = doubles.astype(np.float32)
        is_even_and_inexact = (singles != doubles) & (bits_of(singles) % 2 == 0)
        other = np.nextafter(singles, np.where(doubles > singles, np.inf, -np.inf).astype(np.float32))
        return np.where(is_even_and_inexact, other, singles).astype(type.dtype)


def bits_of(values: Array) -> Array:
    """A view of each element's bits."""
    return values.view(f"u{values.itemsize}")


def spell_numbers(values: Array, type: ScalarType) -> list[str]:
    """A literal for each element of a vector."""
    if type.is_bool:
        return ["true" if value else "false" for value in values.tolist()]
    if type.is_integer:
        return list(map(str, values.tolist()))
    if type.is_complex:
        parts = spell_numbers(values.view(type.part.dtype), type.part)
        return [f"({real},{imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)]
    return _spell_floats(values, type)


def _spell_floats(values: Array, type: ScalarType) -> list[str]:
    """As MLIR does: six digits where they give the value back, and else all that the type needs."""
    doubles = tuple(values.tolist())
    short = ("%.5e " * len(doubles) % doubles).replace("e", "0e").split()
    full = (
        (("%.17G " if type.bits > 32 else "%.9G ") * len(doubles) % doubles).replace("E-0", "E-").replace("E+0", "E+")
    )
    reread = round_to(np.array(list(map(float, short))), type).tolist()
    literals = [s if r == value else f for value, r, s, f in zip(doubles, reread, short, full.split(), strict=True)]
    return [s if "." in s else _spell_pointless(values, index, type) for index, s in enumerate(literals)]


def _spell_pointless(values: Array, index: int, type: ScalarType) -> str:
    """An infinity, a NaN, or a round number whose digits came out without the point that MLIR needs."""
    value = float(values[index])
    if math.isfinite(value):
        return spell_float(value)
    return f"0x{int(bits_of(values)[index]):0{(type.bits + 3) // 4}X}"
