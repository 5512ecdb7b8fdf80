"""What the functions of `qdq` give back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from qdq.io.files import StrPath, write_text
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp

if TYPE_CHECKING:
    from qdq.frontends.jax.signature import JaxSignature


@dataclass(frozen=True, repr=False)
class Program:
    """A module that any function of `qdq` takes in turn. `str` gives its text."""

    module: ModuleOp
    jax: JaxSignature | None = None
    """Set if the program came from JAX: the trees of its arguments and results."""

    def save(self, path: StrPath) -> None:
        """Write the text. If that fails, a file that was there stays as it was."""
        with write_text(path) as stream:
            syntax.write(self.module, stream)

    def __str__(self) -> str:
        return syntax.to_text(self.module)

    def __repr__(self) -> str:
        return f"<qdq.{type(self).__name__} of {' '.join(f'@{name}' for name in self.module.functions)}>"
