"""What the functions of `qdq` give back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from xdsl.ir import Operation

from qdq.io.files import StrPath
from qdq.io.saving import save
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.verifier import verified_copy


class Numbering(NamedTuple):
    """One way to number the arrays of a call, as in `arg0`, `arg1`, ..."""

    numbers: tuple[int | None, ...]
    """For each argument of `@main`; `None` if the caller does not give it."""
    total: int
    """With the arrays that `@main` does not take."""


class Signature(Protocol):
    """How the arguments of a framework's function, which are trees of arrays, map to those of `@main`."""

    @property
    def paths(self) -> list[str]:
        """For each argument of `@main`, its path inside the function's argument, as in `params/Dense_0/kernel`."""

    @property
    def numberings(self) -> list[Numbering]:
        """The leaves of the function's arguments, without and with those that are bound."""

    @property
    def platform_index(self) -> int:
        """That of the CPU, if the program is for several platforms."""

    def flatten(self, sample: object) -> list[Any]:
        """The arguments of `@main` for one call of the function, with `None` for those that no caller gives."""

    def matches(self, params: object) -> list[dict[int, Array]]:
        """For each argument that is such a tree, the leaves of `params` by their place among those of `@main`."""

    def symbolic_shapes(self) -> tuple[list[str], list[str]] | None:
        """Those of the arguments and of the results of `@main`, as `jax.export.symbolic_shape` reads them."""

    def without(self, places: Collection[int]) -> Signature:
        """The signature once the arguments of `@main` at `places` have become constants."""


@dataclass(frozen=True, repr=False)
class Program:
    """A module that any function of `qdq` takes in turn. `str` gives its text."""

    module: ModuleOp
    jax: Signature | None = None
    """Set if the program came from JAX or PyTorch: the trees of its arguments and results."""

    def __post_init__(self) -> None:
        given: Operation = self.module
        if not isinstance(given, ModuleOp):  # one of xDSL's classes
            object.__setattr__(self, "module", verified_copy(given))

    def save(self, path: StrPath, *, external_weights: bool = False) -> None:
        """Write the text, or MLIR bytecode if `path` ends in `.mlirbc`. If that fails, the old files stay as they were.

        With `external_weights`, the large constants go to a `.safetensors` file beside the program.
        """
        save(self.module, path, external_weights)

    def __str__(self) -> str:
        return syntax.to_text(self.module)

    def __repr__(self) -> str:
        return f"<qdq.{type(self).__name__} of {' '.join(f'@{name}' for name in self.module.functions)}>"
