"""Weights by their names, from a file or from a tree of arrays."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeAlias

from numpy.typing import ArrayLike

from qdq.io.array_files import stored_arrays
from qdq.io.files import FileError, StrPath


class Dataclass(Protocol):
    """An instance of any dataclass, such as one that is registered with JAX as a node of trees."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


Tree: TypeAlias = ArrayLike | Mapping[Any, object] | Sequence[object] | Dataclass
"""An array, or dictionaries, lists and tuples of them, nested to any depth."""
ParamsLike: TypeAlias = Tree | StrPath
"""The weights of a model: a tree of arrays, or an `.npz` or `.safetensors` file."""


def read_weights(path: StrPath) -> dict[str, ArrayLike]:
    """The arrays of an `.npz`, `.npy` or `.safetensors` file. Those of the first two are read when they are used."""
    if not os.fspath(path).endswith(".safetensors"):
        return dict(stored_arrays(path))
    import ml_dtypes  # noqa: F401  (teaches NumPy the name of bf16)
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        return dict(load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise FileError(f"cannot read '{os.fspath(path)}': {error}") from None


def named_leaves(tree: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array of a tree with its path, as in `Dense_0/kernel`."""
    if not isinstance(tree, Mapping | list | tuple):
        yield path, tree
        return
    for key, child in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from named_leaves(child, f"{path}/{key}" if path else str(key))
