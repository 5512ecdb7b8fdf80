"""`.npy` and `.npz` files, read a row at a time. Pickles are never loaded."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from qdq.io.files import StrPath
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array

_BLOCK_BYTES = 1 << 26


class SampleError(Error):
    """The samples cannot be read, or are not what the program takes."""


def stored_arrays(path: StrPath) -> dict[str, StoredArray]:
    """The arrays of a file by name; that of an `.npy` is `arg0`. Only their headers are read."""
    with _reading(path), open(path, "rb") as file:
        start = file.read(len(npy.MAGIC_PREFIX))
        if start == npy.MAGIC_PREFIX:
            return {"arg0": StoredArray(path, None)}
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short" if start.startswith(b"PK") else "it is neither an .npz nor an .npy file")
        with zipfile.ZipFile(file) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            if not members and any(name.endswith(".pkl") for name in archive.namelist()):
                raise ValueError(
                    "it is from torch.save, and pickles are never loaded; save an .npz, or weights as safetensors"
                )
    return {name.removesuffix(".npy"): StoredArray(path, name) for name in members}


class StoredArray:
    """An array in a file. `np.asarray` reads all of it, and iterating reads each row in turn.

    `np.load(mmap_mode="r")` would not do: it reads all of an `.npz` member, and the mapped rows of an `.npy` stay
    in the memory of the process.
    """

    shape: Shape

    def __init__(self, path: StrPath, member: str | None) -> None:
        self._path, self._member = path, member
        with self._data():
            pass

    @contextmanager
    def _data(self) -> Iterator[IO[bytes]]:
        with _reading(self._path), self._opened() as stream:
            read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            self.shape, self._is_fortran, self._dtype = read_header(stream)
            if self._dtype.hasobject:
                raise ValueError("it holds pickled objects, which are never loaded; save arrays of numbers")
            yield stream

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        if self._member is None:
            with open(self._path, "rb") as file:
                yield file
        else:
            with zipfile.ZipFile(self._path) as archive, archive.open(self._member) as member:
                yield member

    def _read(self, stream: IO[bytes], shape: Shape) -> Array:
        # In blocks, since the header may promise more than the file or the memory holds.
        data, size = bytearray(), prod(shape) * self._dtype.itemsize
        while len(data) < size:
            block = stream.read(min(size - len(data), _BLOCK_BYTES))
            if not block:
                raise ValueError("it is cut short")
            data += block
        return np.frombuffer(data, self._dtype).reshape(shape, order="F" if self._is_fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        with self._data() as stream:
            return self._read(stream, self.shape)

    def __iter__(self) -> Iterator[Array]:
        if self._is_fortran:
            yield from np.asarray(self)
            return
        with self._data() as stream:
            for _ in range(self.shape[0]):
                yield self._read(stream, self.shape[1:])


@contextmanager
def _reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SampleError(f"cannot read '{os.fspath(path)}': {error.strerror or error}") from None
    except (ValueError, EOFError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise SampleError(f"cannot read '{os.fspath(path)}': {error}") from None
