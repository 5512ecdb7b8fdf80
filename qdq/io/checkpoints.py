"""Checkpoints in safetensors: one file, shards with their index, or a folder as Hugging Face keeps them."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from qdq.io.files import FileError, read_binary
from qdq.io.weights_files import SUFFIX
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array

INDEX_SUFFIX = f"{SUFFIX}.index.json"
_DTYPES = {
    "BOOL": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"<{kind.lower()}{size}") for kind in "IU" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "C64": np.dtype("<c8"),
    "BF16": np.dtype(ml_dtypes.bfloat16),
    "F8_E4M3": np.dtype(ml_dtypes.float8_e4m3fn),
    "F8_E4M3FNUZ": np.dtype(ml_dtypes.float8_e4m3fnuz),
    "F8_E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "F8_E5M2FNUZ": np.dtype(ml_dtypes.float8_e5m2fnuz),
    "F8_E8M0": np.dtype(ml_dtypes.float8_e8m0fnu),
}
TYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items() if not name.startswith(("F8", "C"))}
"""Those that every version of the library knows."""


@dataclass(frozen=True)
class StoredTensor:
    """A tensor in a file, which `np.asarray` reads. The library's own reader has no 8-bit floats for NumPy."""

    path: Path
    name: str
    shape: Shape
    type_name: str
    offset: int

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        if self.type_name not in _DTYPES:
            raise FileError(f"cannot read '{self.path}': '{self.name}' is {self.type_name}, which qdq does not read")
        with read_binary(self.path) as file:
            return np.fromfile(file, _DTYPES[self.type_name], prod(self.shape), offset=self.offset).reshape(self.shape)


def stored_tensors(path: Path) -> dict[str, StoredTensor]:
    """The tensors of a checkpoint by name. Only headers are read."""
    if os.path.isdir(path):
        path = _checkpoint_in(path)
    return _sharded(path) if path.suffix == ".json" else read_header(path)[0]


def _checkpoint_in(folder: Path) -> Path:
    for pattern in (f"model{SUFFIX}", f"model{INDEX_SUFFIX}", f"[!.]*{INDEX_SUFFIX}", f"[!.]*{SUFFIX}"):
        found = sorted(folder.glob(pattern))
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise FileError(f"'{folder}' holds {names}; name one file, or the index of the shards")
        if found:
            return found[0]
    raise FileError(f"'{folder}' holds no {SUFFIX} file; pickles such as pytorch_model.bin are never loaded")


def read_header(path: Path) -> tuple[dict[str, StoredTensor], dict[str, str]]:
    """The tensors of one file by name, and its metadata."""
    with read_binary(path) as file:
        start = file.read(8)
        if start == b"version ":
            raise FileError(f"cannot read '{path}': it is a pointer of Git LFS; fetch the file with `git lfs pull`")
        try:
            safe_open(path, "np")  # holds the header to the size of the file
        except SafetensorError as error:
            why = str(error).removeprefix("Error while deserializing header: ")
            raise FileError(f"cannot read '{path}': it is cut short, damaged or not safetensors ({why})") from None
        header = json.loads(file.read(int.from_bytes(start, "little")))
        metadata = header.pop("__metadata__", None) or {}
        data = file.tell()
    tensors = {
        name: StoredTensor(path, name, tuple(entry["shape"]), entry["dtype"], data + entry["data_offsets"][0])
        for name, entry in header.items()
    }
    return tensors, metadata


def _sharded(index: Path) -> dict[str, StoredTensor]:
    try:
        with read_binary(index) as file:
            content = json.load(file)
    except (ValueError, RecursionError) as error:
        raise FileError(f"cannot read '{index}': {error}") from None
    homes = content.get("weight_map") if isinstance(content, dict) else None
    if not isinstance(homes, dict):
        raise FileError(f"'{index}' is no index of shards: it has no weight_map")
    for name, home in homes.items():
        if not isinstance(home, str) or Path(home).name != home or not home.isprintable():
            raise FileError(f"'{index}' puts '{name}' in {home!r}, which is not a file beside it")
    shards = {home: read_header(index.parent / home)[0] for home in dict.fromkeys(homes.values())}
    for name, home in homes.items():
        if name not in shards[home]:
            raise FileError(f"'{index}' puts '{name}' in '{home}', which does not hold it")
    return {name: shards[home][name] for name, home in homes.items()}
