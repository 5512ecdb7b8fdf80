"""What a pass is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_passes.rewriting.journal import Journal


@dataclass(frozen=True)
class Pass(ABC):
    """A frozen dataclass whose fields are its options: `strip_bits` is `{strip-bits=16}` in a pipeline."""

    name: ClassVar[str]

    @abstractmethod
    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """Change `module` in place."""
