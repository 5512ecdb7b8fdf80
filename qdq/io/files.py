"""Reading files, and writing them so that a failed run leaves the old ones as they were."""

from __future__ import annotations

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from qdq_dialect.core.errors import Error

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


class FileError(Error):
    """A file cannot be read or written."""


@contextmanager
def read_binary(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file for reading. `-` is standard input."""
    try:
        if path == STANDARD_STREAM:
            yield sys.stdin.buffer if sys.stdin else io.BytesIO()
        else:
            with open(path, "rb") as file:
                yield file
    except OSError as error:
        raise FileError(f"cannot read '{os.fspath(path)}': {error.strerror}") from None


@contextmanager
def write_binary(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only if the block ends without an exception. `-` is standard output."""
    try:
        if path == STANDARD_STREAM or _is_standard_output(path):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif not is_regular_output(path):
            with open(path, "wb") as device:
                yield device
        else:
            with _replacement(path) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else f"'{os.fspath(path)}'"
        raise FileError(f"cannot write {name}: {error.strerror or error}") from None


@contextmanager
def write_text(path: StrPath) -> Iterator[codecs.StreamWriter]:
    """As `write_binary`, in UTF-8 with Unix line ends whatever the locale."""
    with write_binary(path) as binary:
        # A `TextIOWrapper` cannot be detached once a write has failed, and would then close standard output.
        yield codecs.getwriter("utf-8")(binary, "surrogateescape")


def is_regular_output(path: StrPath) -> bool:
    """Whether writing `path` makes or replaces a file, as it does not for a stream, a device or a folder."""
    is_special = (os.path.exists(path) and not os.path.isfile(path)) or os.fspath(path).endswith(os.sep)
    return not (is_special or path == STANDARD_STREAM or _is_standard_output(path))


def require_writable(path: StrPath) -> None:
    """Raise now what writing `path` would raise after long work. It changes nothing."""
    # Opening a pipe or a device may have effects.
    if path == STANDARD_STREAM or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
        return
    if not os.fspath(path):
        raise FileError("cannot write '': the name is empty")
    with suppress(_Abandoned), write_binary(path):
        raise _Abandoned


class _Abandoned(Exception):
    """Leaves `write_binary` without replacing the file."""


def _is_standard_output(path: StrPath) -> bool:
    """Whether `path` names standard output. It may lead to a file that the shell holds open, which must stay."""
    return os.path.abspath(path) in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


@contextmanager
def _replacement(path: StrPath) -> Iterator[BinaryIO]:
    """A new file beside the target, which takes its place and its permissions. A symbolic link stays one."""
    target = os.path.realpath(path)
    if os.path.exists(target):
        os.close(os.open(target, os.O_WRONLY))  # a rename would get past a read-only file
    temporary = os.path.join(os.path.dirname(target), f".qdq-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            yield file
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
