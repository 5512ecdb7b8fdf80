"""Keeping arrays on disk, so that memory does not grow with the samples, nor hold all of a large model."""

from __future__ import annotations

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np

from qdq.io.files import FileError
from qdq_dialect.builtin.mapped import MAPPED_BYTES
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.syntax.weights import large_constants

_ALIGNMENT = 64


class Spool:
    """A list of lists of arrays, in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._layouts: list[list[tuple[Shape, np.dtype[Any], int]]] = []
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._layouts)

    def __getitem__(self, index: int) -> list[Array]:
        return [self._load(*layout) for layout in self._layouts[index]]

    def append(self, arrays: Sequence[Array]) -> None:
        self._layouts.append([])
        with _writing():
            for array in arrays:
                self._layouts[-1].append((array.shape, array.dtype, self._file.seek(0, os.SEEK_END)))
                self._file.write(array.tobytes())
            self._file.flush()

    def _load(self, shape: Shape, dtype: np.dtype[Any], offset: int) -> Array:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(prod(shape) * dtype.itemsize), dtype).reshape(shape)


def has_mapped_weights(module: ModuleOp) -> bool:
    return any(isinstance(weights.data, memoryview) for weights in large_constants(module))


def page_out(module: ModuleOp) -> None:
    """Move the weights that are in memory to a temporary file, and map them from there."""
    in_memory = {id(x): x for x in large_constants(module) if isinstance(x.data, bytes) and len(x.data) > MAPPED_BYTES}
    if not in_memory:
        return
    starts = []
    with _writing(), tempfile.TemporaryFile() as file:
        for weights in in_memory.values():
            starts.append(file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR))
            file.write(weights.data)
        file.flush()
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    for weights, start in zip(in_memory.values(), starts, strict=True):
        object.__setattr__(weights, "data", whole[start : start + len(weights.data)])  # the same bytes


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write a temporary file: {error.strerror}; TMPDIR says where they go") from None
