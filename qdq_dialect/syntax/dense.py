"""Reading dense elements into bytes. Weights never become Python lists, and splats are never expanded."""

from __future__ import annotations

import binascii
import io
import re
from collections.abc import Iterator

import numpy as np

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.literals import is_sub_byte
from qdq_dialect.builtin.mapped import MAPPED_BYTES
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.errors import ParseError
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.syntax.numbers import NUMBER, check_has_values, read_numbers

_CHUNK = 1 << 20
_ELEMENT = re.compile(f"{NUMBER}|true|false", re.ASCII)
_COMMENT = re.compile(r"//[^\n]*")
_NO_SPACE = str.maketrans("", "", " \t\r\n")


def read_hex(text: str, start: int, end: int) -> bytes:
    """The bytes of a run of digits, which is never copied whole."""
    try:
        if end - start <= 4 * _CHUNK:
            return binascii.a2b_hex(text[start:end])
        buffer = io.BytesIO()
        for position in range(start, end, _CHUNK):
            buffer.write(binascii.a2b_hex(text[position : min(position + _CHUNK, end)]))
        return buffer.getvalue()
    except ValueError:
        raise ParseError("expected pairs of hexadecimal digits") from None


def from_bytes(data: bytes, type: TensorType) -> DenseAttr:
    """The constant that MLIR stores as `data`: all of its elements, or one for a splat."""
    element, size = type.stored, type.size
    check_has_values(element)
    width = (element.bits + 7) // 8
    if element.is_bool and len(data) == (size + 7) // 8 > 1:
        # Older versions of MLIR pack eight booleans in a byte.
        data = np.unpackbits(np.frombuffer(data, np.uint8), count=size, bitorder="little").tobytes()
    if len(data) not in (width, width * size):
        raise ParseError(f"{len(data)} bytes of data do not fit {type}, which holds {width * size}")
    return DenseAttr.of_bytes(data if element.fills_dtype else _widened(data, element), type)


def from_mapped(data: memoryview, type: TensorType) -> DenseAttr:
    """As `from_bytes`. Large data whose elements fill their bytes stays where it is, unread."""
    if type.stored.fills_dtype and len(data) > MAPPED_BYTES:
        return DenseAttr(data, type)
    return from_bytes(bytes(data), type)


def _widened(data: bytes, element: ScalarType) -> bytes:
    """Elements that do not fill their place in an array, with the spare bits as NumPy and ml_dtypes want them."""
    raw = np.frombuffer(data, np.uint8)
    if element.is_bool:
        return raw.astype(np.bool_).tobytes()
    if is_sub_byte(element):
        return (raw & ((1 << element.bits) - 1)).tobytes()
    itemsize, width = element.dtype.itemsize, (element.bits + 7) // 8
    padded = np.zeros((len(raw) // width, itemsize), np.uint8)
    padded[:, :width] = raw.reshape(-1, width)
    spare = 8 * itemsize - element.bits
    extended: Array = (padded.view(f"u{itemsize}") << spare).view(element.dtype) >> spare
    return extended.tobytes()


def from_literal(literal: str, type: TensorType) -> DenseAttr:
    """The constant that one element, or nested lists of them, spell."""
    element = type.stored
    if "/" in literal:
        literal = _COMMENT.sub("", literal)
    skeleton = "".join(_ELEMENT.sub("0", chunk).translate(_NO_SPACE) for chunk in _split_at_commas(literal))
    leaf, part = ("(0,0)", element.part) if element.is_complex else ("0", element)
    if skeleton != leaf and (skeleton or type.size) and not _is_nest(skeleton, leaf, type.shape):
        raise ParseError(f"expected one element, or lists of elements in the shape of {type}")
    vectors = (read_numbers(_ELEMENT.findall(chunk), part) for chunk in _split_at_commas(literal))
    return DenseAttr.of_bytes(b"".join(vector.tobytes() for vector in vectors), type)


def _split_at_commas(literal: str) -> Iterator[str]:
    start = 0
    while (end := literal.find(",", start + _CHUNK)) >= 0:
        yield literal[start:end]
        start = end
    yield literal[start:]


def _is_nest(skeleton: str, leaf: str, shape: Shape) -> bool:
    for size in reversed(shape):
        if size * len(leaf) > len(skeleton):
            return False
        leaf = f"[{','.join([leaf] * size)}]"
    return skeleton == leaf
