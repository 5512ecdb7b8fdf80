"""`qdq-lower`: the whole route, in phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from qdq_dialect.builtin import ModuleOp
from qdq_passes.graph.cleanup import remove_dead_ops
from qdq_passes.graph.fold import Fold
from qdq_passes.graph.group import Group
from qdq_passes.graph.importer import Import
from qdq_passes.graph.inline import Inline
from qdq_passes.graph.quantized_io import move_quantization_out
from qdq_passes.graph.sink import SinkDequantize
from qdq_passes.graph.strip import Strip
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
        Import().run(module, journal)
        Inline(composites=True).run(module, journal)
        if self.strip_bits is not None:
            Strip(self.strip_bits).run(module, journal)
        Fold().run(module, journal)
        SinkDequantize().run(module, journal)
        if self.quantized_io:
            moved = move_quantization_out(module)
            if journal is not None:
                journal.moved_parameters += moved
        Group(self.target, self.integer_only).run(module, journal)

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        self.prepare(module, journal)
        LegalizeQuantToMath(self.target, self.integer_only, self.patterns).run(module, journal)
        remove_dead_ops(module)
