"""Programs whose weights lie beside them, in safetensors. `docs/large-models.md` has the format."""

from __future__ import annotations

import hashlib
import json
import mmap
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from qdq.io.checkpoints import TYPE_NAMES, read_header
from qdq.io.files import FileError, StrPath, read_binary, write_binary, write_text
from qdq.io.weights_files import SUFFIX, is_plain_name, remove_unless_named, replacing
from qdq_dialect import syntax
from qdq_dialect.builtin.attributes import spell_string
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.mapped import release_pages
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.syntax.weights import large_constants

VERSION = "1"
_DIGEST_DIGITS = 16
_TRAILER = '\n{{-# external_resources: {{qdq: {{version: "{}", digest: "{}", weights: {}}}}} #-}}\n'
_ALIGNMENT = 64


def save_with_weights(module: ModuleOp, path: StrPath, generic: bool = False, debug_info: bool = False) -> None:
    """The weights file is named by its contents, so the one rename of the program replaces both."""
    program = Path(os.path.realpath(path))
    constants = large_constants(module)
    names = {weights: f"w{number}" for number, weights in enumerate(dict.fromkeys(constants))}
    digest = hashlib.sha256()
    for weights in names:
        digest.update(str(weights.type).encode())
        digest.update(weights.data)
        release_pages(weights.data)
    metadata = {"format": "qdq", "version": VERSION, "digest": digest.hexdigest()[:_DIGEST_DIGITS]}
    new = _weights_path(program, metadata["digest"])
    if not is_plain_name(new.name):
        raise FileError(f"cannot write {program.name!r}: external weights need a name without such characters")
    was_there = os.path.exists(new)
    try:
        with replacing(path), write_text(path) as stream:
            spellings = {id(weights): f"dense_resource<{names[weights]}> : {weights.type}" for weights in constants}
            syntax.write(module, stream, generic=generic, debug_info=debug_info, spellings=spellings)
            stream.write(_TRAILER.format(VERSION, metadata["digest"], spell_string(new.name)))
            _write_tensors(new, names, metadata)
            with suppress(FileNotFoundError):
                shutil.copymode(program, new)
    except BaseException:
        if not was_there:
            remove_unless_named(new)
        raise


def _weights_path(program: Path, digest: str) -> Path:
    return program.with_name(f"{program.name}.{digest}{SUFFIX}")


def _write_tensors(path: Path, names: Mapping[DenseAttr, str], metadata: Mapping[str, str]) -> None:
    """A tensor at a time, where the library would first copy them all. The widest come first, so all are aligned."""
    in_order = sorted(names, key=lambda weights: -weights.type.stored.dtype.itemsize)
    header: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for weights in in_order:
        start, end = end, end + len(weights.data)
        type_name, shape = _layout(weights.type)
        header[names[weights]] = {"dtype": type_name, "shape": shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    with write_binary(path) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for weights in in_order:
            file.write(weights.data)
            release_pages(weights.data)


def _layout(type: TensorType) -> tuple[str, tuple[int, ...]]:
    """A type that safetensors lacks is stored as its bytes."""
    dtype = type.stored.dtype
    return (TYPE_NAMES[dtype], type.shape) if dtype in TYPE_NAMES else ("U8", (*type.shape, dtype.itemsize))


class MappedWeights:
    """The weights file that a program names, which is mapped and not read."""

    def __init__(self, program: StrPath | None, entries: Mapping[str, str]) -> None:
        version, name = entries.get("version"), entries.get("weights", "")
        if version is None:
            raise Error("the entry for its external weights has no version")
        if version != VERSION:
            raise Error(f"its external weights have version {version}, and this qdq reads {VERSION}; upgrade qdq")
        if program is None:
            raise Error(f"its weights lie beside it, in {name!r}, so give the program by its path")
        if not is_plain_name(name):
            raise Error(f"its weights must be a {SUFFIX} file in its own folder, not {name!r}")
        beside = [Path(place).parent / name for place in (program, os.path.realpath(program))]
        self._path = next((path for path in beside if os.path.isfile(path)), beside[0])
        if not os.path.isfile(self._path):
            raise FileError(f"its weights file '{self._path}' is missing; the two must be moved and copied together")
        self._tensors, metadata = read_header(self._path)
        if metadata.get("digest") != entries.get("digest", ""):
            raise Error(f"'{self._path}' holds other weights than the program was saved with")
        with read_binary(self._path) as file:
            self._memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def __call__(self, name: str, type: TensorType) -> memoryview:
        tensor = self._tensors.get(name)
        if tensor is None or (tensor.type_name, tensor.shape) != _layout(type):
            raise Error(f"'{self._path}' has no '{name}' of type {type}")
        return self._memory[tensor.offset : tensor.offset + type.size * type.stored.dtype.itemsize]
