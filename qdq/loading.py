"""From whatever holds a program to a module."""

from __future__ import annotations

import os

from qdq.files import STANDARD_STREAM, StrPath, read_bytes
from qdq.formats import decode
from qdq_dialect.location import Source


def read_source(path: StrPath) -> Source:
    name = "<stdin>" if path == STANDARD_STREAM else os.fspath(path)
    return Source(decode(read_bytes(path), name), name)
