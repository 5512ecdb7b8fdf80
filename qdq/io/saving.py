"""Writing a program: as text, as bytecode, or as text with its weights beside it."""

from __future__ import annotations

import os
from importlib.util import find_spec

from qdq.io.files import FileError, StrPath, is_regular_output, write_binary, write_text
from qdq.io.weights_files import SUFFIX, replacing
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp

BYTECODE_SUFFIX = ".mlirbc"


def is_bytecode_path(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith(BYTECODE_SUFFIX)


def require_savable(path: StrPath, external_weights: bool) -> None:
    """Raise now what the form of the output would raise after long work."""
    if os.fspath(path).lower().endswith(SUFFIX):
        raise FileError(f"a {SUFFIX} file is for weights, and the output is a program; see --external-weights")
    if os.fspath(path).lower().endswith(".pt2"):
        raise FileError("a .pt2 file is PyTorch's, and the output is StableHLO; name it .mlir")
    if external_weights and not is_regular_output(path):
        raise FileError("external weights lie beside the program, so that must go to a file; name one with -o")
    if external_weights and is_bytecode_path(path):
        raise FileError(f"a {BYTECODE_SUFFIX} file holds its weights; external ones go with a program in text")
    if is_bytecode_path(path) and find_spec("jax") is None:
        raise FileError("writing MLIR bytecode needs JAX: pip install 'qdq-dialect[xla]'")


def save(
    module: ModuleOp, path: StrPath, external_weights: bool = False, generic: bool = False, debug_info: bool = False
) -> None:
    """If it fails, the files that were there stay as they were."""
    require_savable(path, external_weights)
    if external_weights:
        from qdq.io.external_weights import save_with_weights

        save_with_weights(module, path, generic, debug_info)
    elif is_bytecode_path(path):
        from qdq.io import bytecode

        try:
            artifact = bytecode.to_artifact(module)
        except bytecode.Unreadable as error:
            raise FileError(f"cannot write '{os.fspath(path)}', since MLIR refuses the program: {error}") from None
        with replacing(path), write_binary(path) as file:
            file.write(artifact)
    else:
        with replacing(path), write_text(path) as stream:
            syntax.write(module, stream, generic=generic, debug_info=debug_info)
