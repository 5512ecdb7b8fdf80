"""From the bytes of a file, as people have them, to the text of a program."""

from __future__ import annotations

import codecs
import re
from typing import BinaryIO

from qdq_dialect.core.errors import ParseError

# The mark of UTF-32 starts with that of UTF-16, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_UNMARKED = {rb"(?:[\t-~]\0){4}": "utf-16-le", rb"(?:\0[\t-~]){4}": "utf-16-be"}

_BYTECODE = b"ML\xefR"
_HEAD, _BLOCK = 1 << 12, 1 << 22
_EXPORT = "export the model to StableHLO"

# How each begins, what it is, and what to do with it.
_OTHER_BINARIES = (
    (rb"....TFL3", "a TFLite model", f"{_EXPORT}, or convert it with TensorFlow's flatbuffer_translate"),
    (rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]", "an ONNX model", f"{_EXPORT} from the framework that made it"),
    (rb"\x08\x01\x12", "a TensorFlow SavedModel", _EXPORT),
    (rb"PK\x03\x04.*?\.npy", "a NumPy .npz archive", "give the program first, and samples or weights by their option"),
    (rb"\x93NUMPY", "a NumPy array", "give the program first, and samples or weights by their option"),
    (rb'.{4}\0{4}\{\s*"', "a safetensors file", "give the program first, and its weights to qdq quantize --weights"),
    (rb"PK\x03\x04", "a zip archive, such as a PyTorch or Keras model", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"GGUF", "a GGUF model", _EXPORT),
    (rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY", "a compressed file", "unpack it first"),
)
_OTHER_TEXTS = (
    (r"\s*HloModule\b", "HLO text", "ask JAX for StableHLO, which lowered.as_text() gives with no dialect named"),
    (r"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"),
)


def decode(stream: BinaryIO, name: str) -> str:
    """The text of the program in `stream`, with plain line ends. Bytes that are not UTF-8 are kept as surrogates."""
    head = stream.read(_HEAD)
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return _text(head[len(mark) :], stream, encoding, name)
    if head.startswith(_BYTECODE):
        return _through_jax(head + stream.read(), name, "MLIR bytecode")
    for start, what, advice in _OTHER_BINARIES:
        if re.match(start, head, re.DOTALL):
            raise ParseError(f"'{name}' is {what}, not StableHLO: {advice}")
    for start, encoding in _UNMARKED.items():
        if re.match(start, head):
            return _text(head, stream, encoding, name)
    if b"\0" not in head[:64]:
        return _text(head, stream, "utf-8", name)
    if any(head[:64]) and _BYTECODE in (data := head + stream.read()):
        return _through_jax(data, name, "a serialized JAX export")
    raise ParseError(f"'{name}' is a binary file of an unknown kind, not StableHLO")


def normalize(text: str, name: str) -> str:
    """Without a byte-order mark, Windows' line ends or a terminal's colours."""
    text = text.removeprefix("\ufeff")
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*[mK]", "", text)
    for start, what, advice in _OTHER_TEXTS:
        if re.match(start, text):
            raise ParseError(f"'{name}' is {what}, not StableHLO: {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _text(head: bytes, stream: BinaryIO, encoding: str, name: str) -> str:
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if encoding == "utf-8" else "strict")
    try:
        text = decoder.decode(head)
        for block in iter(lambda: stream.read(_BLOCK), b""):
            text += decoder.decode(block)  # grows in place, where reading all and then decoding holds the file twice
        text += decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise ParseError(f"'{name}' starts as {encoding.upper()} text, but is not: {error.reason}") from None
    return normalize(text, name)


def _through_jax(data: bytes, name: str, what: str) -> str:
    try:
        from qdq.frontends.jax import bytecode
    except ImportError:
        raise ParseError(f"'{name}' is {what}; to read it, pip install 'qdq-dialect[xla]'") from None
    try:
        return bytecode.to_text(data if data.startswith(_BYTECODE) else bytecode.unpack_export(data))
    except bytecode.Unreadable as error:
        raise ParseError(f"'{name}' is {what} that is damaged, or newer than the JAX here: {error}") from None
