"""Dense elements, held as bytes."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from qdq_dialect.builtin.literals import dense_chunks
from qdq_dialect.builtin.mapped import MAPPED_BYTES, release_pages
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_CONSTANT_ELEMENTS
from qdq_dialect.core.scalars import Array, ScalarType


class DenseAttr(Attr[bytes | memoryview]):
    """`data` is the row-major buffer of an array of `type.stored.dtype`; for a splat, of its one element."""

    type: TensorType

    def __init__(self, data: bytes | memoryview, type: TensorType) -> None:
        super().__init__(data)
        self.type = type

    @staticmethod
    def of(values: ArrayLike, element: ScalarType | None = None, shape: Shape | None = None) -> DenseAttr:
        """`values` cast to `element` and broadcast to `shape`. A splat is found by its bits, and never expanded."""
        array = np.asarray(values)
        type = TensorType(array.shape if shape is None else shape, element or ScalarType.of(array.dtype))
        if prod(filter(None, type.shape)) > MAX_CONSTANT_ELEMENTS:
            raise Error(f"a constant may have at most {MAX_CONSTANT_ELEMENTS} elements, and {type} has more")
        if not type.size:
            return DenseAttr(b"", type)
        array = compact(array).astype(type.stored.dtype, copy=False)
        found = DenseAttr.of_bytes(array.tobytes(), type)
        if found.is_splat or array.size == type.size:
            return found
        return DenseAttr(np.broadcast_to(array, type.shape).tobytes(), type)

    @staticmethod
    def of_bytes(data: bytes, type: TensorType) -> DenseAttr:
        """`data`, or its first element if all are the same. Bits are compared, so that 0.0 and -0.0 stay apart."""
        first = data[: type.stored.dtype.itemsize]
        is_splat = data.endswith(first) and data.startswith(memoryview(data)[len(first) :])
        return DenseAttr(first if is_splat else data, type)

    @property
    def is_splat(self) -> bool:
        return len(self.data) == self.type.stored.dtype.itemsize and 0 not in self.type.shape

    @property
    def array(self) -> Array:
        """A read-only view of the full shape. That of a splat has strides of zero."""
        flat = self._flat(self.type.stored.dtype)
        if len(flat) == 1 and self.type.size != 1:
            return np.broadcast_to(flat.reshape(()), self.type.shape)
        return flat.reshape(self.type.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DenseAttr) or self.type is not other.type:
            return False
        if type(self.data) is bytes is type(other.data) or self.data is other.data:
            return self.data is other.data or self.data == other.data
        return hash(self) == hash(other) and np.array_equal(self._flat(), other._flat())

    def _flat(self, dtype: DTypeLike = np.uint8) -> Array:
        flat = np.frombuffer(self.data, dtype)
        if type(self.data) is memoryview:
            weakref.finalize(flat, release_pages, self.data).atexit = False
        return flat

    def __hash__(self) -> int:
        return hash((self.type, self._checksum if len(self.data) > MAPPED_BYTES else self.data))

    @cached_property
    def _checksum(self) -> int:
        """Python's hash of a view would first hash all of the file."""
        return zlib.crc32(self._flat().data)

    def __reduce__(self) -> tuple[Any, ...]:
        return DenseAttr, (bytes(self.data), self.type)

    def __str__(self) -> str:
        return "".join(dense_chunks(self.data, self.type))


def compact(array: Array) -> Array:
    """Undo a broadcast: each dimension along which the view only repeats itself gets size one."""
    if 0 not in array.strides:
        return array
    index = tuple(slice(None) if stride else slice(1) for stride in array.strides)
    return array[index]


def align(array: Array, dims: Sequence[int], rank: int) -> Array:
    """A view of `rank` in which dimension `i` of `array` is dimension `dims[i]`, and the others have size one."""
    order = sorted(range(len(dims)), key=dims.__getitem__)
    index: Any = (*(slice(None) if dim in dims else None for dim in range(rank)), ...)
    aligned: Array = array.transpose(order)[index]
    return aligned


def squeezed(array: Array) -> Array:
    """A scalar, if all elements are equal."""
    if not array.ndim:
        return array
    first: Array = array.flat[0]
    return first if first == array.flat[-1] and (array == first).all() else array


def without_repeats(array: Array) -> Array:
    """`array` with size one along each dimension where its values are equal, even if they were written out."""
    array = compact(array)
    for dim in range(array.ndim):
        first = array.take([0], dim)
        if (array == first).all():
            array = first
    return array
