"""`qdq-mark-shape-subgraphs`: show what the shape analysis finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.attributes import UnitAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk
from qdq_passes.analysis.shapes import ShapeAnalysis
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass

MARK = "qdq.shape"


@dataclass(frozen=True)
class MarkShapeSubgraphs(Pass):
    """Put `qdq.shape` on the ops that compute shapes, and take it off the others."""

    name: ClassVar[str] = "qdq-mark-shape-subgraphs"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        analysis = ShapeAnalysis(module)
        for op in walk(module):
            if analysis.is_shape_op(op):
                op.attributes[MARK] = UnitAttr()
            else:
                op.attributes.pop(MARK, None)
