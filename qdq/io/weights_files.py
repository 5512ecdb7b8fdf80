"""Which weights file a saved program names, and when such a file may go."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qdq.io.files import StrPath
from qdq_dialect import syntax
from qdq_dialect.core.errors import Error

SUFFIX = ".safetensors"
_TRAILER_BYTES = 4096


@contextmanager
def replacing(path: StrPath) -> Iterator[None]:
    """Around the writing of a program. The weights that were written with the old one go when it does."""
    program = Path(os.path.realpath(path))
    old = _weights_named_by(program)
    yield
    if old is not None and old.name.rsplit(".", 2)[0] == program.name:  # a copy's belong to its original
        remove_unless_named(old)


def remove_unless_named(weights: Path) -> None:
    """Any program of its folder may name it, as a backup does."""
    with suppress(OSError):
        if weights not in map(_weights_named_by, weights.parent.iterdir()):
            weights.unlink()


def is_plain_name(name: str) -> bool:
    has_separator = re.search(r"[/\\\x00-\x1f\ud800-\udfff]", name)
    return name.endswith(SUFFIX) and not has_separator and Path(name).name == name


def _weights_named_by(program: Path) -> Path | None:
    if not os.path.isfile(program):  # reading a pipe would wait
        return None
    with suppress(OSError, Error), open(program, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TRAILER_BYTES, 0))
        found = re.search(r'digest: "[0-9a-f]+", weights: (".*")', file.read().decode(errors="surrogateescape"))
        if found and is_plain_name(name := syntax.parse_attribute(found[1]).data):
            return program.with_name(name)
    return None
