"""`qdq-fold`: do at compile time what can be done then, without making the program larger."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_passes.rewriting import apply_patterns
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.cleanup import merge_equal_ops, remove_dead_ops
from qdq_passes.transforms.fold import constant_folding, dimensions, identities

__all__ = ["Fold"]

_PATTERNS = (*identities.PATTERNS, *constant_folding.PATTERNS, *dimensions.PATTERNS)


@dataclass(frozen=True)
class Fold(Pass):
    """Fold constants and static dimensions, remove identities, merge equal ops and drop dead ones."""

    name: ClassVar[str] = "qdq-fold"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        # CSE and DCE change who uses a weight, which decides whether an op on it may fold.
        while True:
            remove_dead_ops(module)
            merge_equal_ops(module)
            if not apply_patterns(module, _PATTERNS, journal):
                return
