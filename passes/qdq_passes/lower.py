"""`qdq-lower`: the whole route, in phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from qdq_dialect.builtin import ModuleOp
from qdq_passes.lowering.legalize import LegalizeQuantToMath
from qdq_passes.lowering.targets import Target
from qdq_passes.passes import Journal, Pass
from qdq_passes.rewriting import Lowering


@dataclass(frozen=True)
class Lower(Pass):
    """From any quantized form to the best plain StableHLO."""

    name: ClassVar[str] = "qdq-lower"

    target: Target = "portable"
    integer_only: bool = False
    strip_bits: int | None = None
    quantized_io: bool = False
    patterns: Sequence[Lowering[Any]] = ()

    def prepare(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """The phases before legalization. They leave quantized ops and fused layers."""

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        self.prepare(module, journal)
        LegalizeQuantToMath(self.target, self.integer_only, self.patterns).run(module, journal)
