"""Weights by their names, from a file or from a tree of arrays."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeAlias

from numpy.typing import ArrayLike

from qdq.io.array_files import stored_arrays
from qdq.io.files import StrPath
from qdq.io.weights_files import SUFFIX


class Dataclass(Protocol):
    """An instance of any dataclass, such as one that is registered with JAX as a node of trees."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


Tree: TypeAlias = ArrayLike | Mapping[Any, object] | Sequence[object] | Dataclass
"""An array, or dictionaries, lists and tuples of them, nested to any depth."""
ParamsLike: TypeAlias = Tree | StrPath
"""The weights of a model: a tree of arrays, an `.npz`, or a checkpoint in safetensors."""


def read_weights(path: StrPath) -> Mapping[str, ArrayLike]:
    """The arrays of a file or a folder by name. Each is read when it is used."""
    if os.fspath(path).endswith((SUFFIX, ".json")) or os.path.isdir(path):
        from qdq.io.checkpoints import stored_tensors

        return stored_tensors(Path(path))
    return stored_arrays(path)


def named_leaves(tree: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array of a tree with its path, as in `Dense_0/kernel`."""
    if dataclasses.is_dataclass(tree) and not hasattr(tree, "shape"):
        tree = {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    if not isinstance(tree, Mapping | list | tuple):
        yield path, tree
        return
    for key, child in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from named_leaves(child, f"{path}/{key}" if path else str(key))
