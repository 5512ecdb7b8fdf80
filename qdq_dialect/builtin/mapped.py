"""Data that is a view of a mapped file. Its pages leave the process's memory after use, and come back when read."""

from __future__ import annotations

import mmap

import numpy as np

MAPPED_BYTES = 4096
"""Only longer data may be such a view."""


def release_pages(data: object) -> None:
    """Give back the pages of such a view, or of an array over one. Anything else is left alone."""
    while isinstance(data, np.ndarray):
        data = data.base
    if not (isinstance(data, memoryview) and isinstance(data.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED")):
        return
    if memoryview(data.obj).readonly:  # a mapping that can be written may hold what its file does not
        start = _address(data) - _address(data.obj)
        data.obj.madvise(mmap.MADV_DONTNEED, start - start % mmap.PAGESIZE, len(data) + start % mmap.PAGESIZE)


def _address(data: memoryview | mmap.mmap) -> int:
    return int(np.frombuffer(data, np.uint8).ctypes.data)
