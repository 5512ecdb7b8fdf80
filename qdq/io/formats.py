"""From the bytes of a file to the text of a program."""

from __future__ import annotations

import codecs
import re
from functools import partial
from itertools import chain
from typing import IO

from qdq_dialect.core.errors import Note, ParseError
from qdq_dialect.core.location import Source

_BYTECODE_MAGIC = b"ML\xefR"
_HEAD_BYTES = 64
"""So much of a file's start tells what it holds."""
_BLOCK_BYTES = 1 << 22

# The mark of UTF-32 starts with that of UTF-16, so it comes first.
_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def read_stream(stream: IO[bytes], name: str) -> Source:
    """The text of the program in a stream of text, of MLIR bytecode or of a serialized JAX export."""
    head = stream.read(_HEAD_BYTES)
    if head.startswith(_BYTECODE_MAGIC):
        return _deserialize(head + stream.read(), name, "MLIR bytecode")
    if not _is_binary(head):
        return Source(_decode(head, stream, name), name)
    # A serialized export is a flatbuffer around bytecode. That begins with a small offset, of 32 bits.
    if 0 < int.from_bytes(head[:4], "little") < 1 << 16:
        data = head + stream.read()
        if _BYTECODE_MAGIC in data:
            return _deserialize(data, name, "a serialized JAX export")
    raise _not_a_program(name)


def _deserialize(data: bytes, name: str, what: str) -> Source:
    """The text of MLIR bytecode, or of the bytecode in a serialized JAX export."""
    try:
        from qdq.io import bytecode
    except ImportError:
        raise ParseError(f"'{name}' is {what}; to read it, pip install 'qdq-dialect[xla]'") from None
    try:
        module = data if data.startswith(_BYTECODE_MAGIC) else bytecode.unpack_export(data)
        return Source(bytecode.to_text(module), name)
    except bytecode.Unreadable as error:
        raise ParseError(f"'{name}' is {what} that is damaged, or newer than the JAX here: {error}") from None


def _is_binary(head: bytes) -> bool:
    """Whether a file that starts with `head` is not text."""
    return not head.startswith(tuple(_ENCODINGS)) and _CONTROL_BYTE.search(head) is not None


def _not_a_program(name: str) -> ParseError:
    """The error for a binary file that holds no StableHLO."""
    notes = [
        Note("export an ONNX, TFLite or other model to StableHLO, and unpack a compressed file"),
        Note("a PyTorch model is read from a file of torch.export.save whose name ends in .pt2"),
        Note("samples and weights (.npz, .npy, .safetensors) go after the program, by their options"),
        Note("text must be UTF-8, or else begin with a byte-order mark, as UTF-16 does"),
    ]
    return ParseError(f"'{name}' is a binary file, not StableHLO text or bytecode", notes=notes)


def _decode(head: bytes, rest: IO[bytes], name: str) -> str:
    """The text of a file, with Unix line ends. It is UTF-8 unless a byte-order mark says otherwise.

    Bytes that are not UTF-8, as in an old comment, are kept as surrogates.
    """
    encoding = next((encoding for mark, encoding in _ENCODINGS.items() if head.startswith(mark)), "utf-8-sig")
    errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
    blocks = chain([head], iter(partial(rest.read, _BLOCK_BYTES), b""))
    text = ""
    try:
        for piece in codecs.iterdecode(blocks, encoding, errors):
            text += piece  # it grows in place, where decoding all at once would hold the file twice
    except UnicodeDecodeError as error:
        raise ParseError(f"'{name}' starts as {error.encoding.upper()} text, but is not: {error.reason}") from None
    return with_unix_line_ends(text)


def with_unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
