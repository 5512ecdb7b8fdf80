"""`qdq-import`: other producers' spellings of quantization to `uniform_quantize` and `uniform_dequantize`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import BlockDequantizeOp
from qdq_dialect.ir import walk
from qdq_passes.rewriting import apply_patterns
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.blocks.composites import write_composites
from qdq_passes.transforms.cleanup import remove_unused_functions
from qdq_passes.transforms.importer.blocks.sub_channel import import_sub_channel_types
from qdq_passes.transforms.importer.blocks.views import LiftViewAboveBlocks
from qdq_passes.transforms.importer.blocks.weights import ImportGroupRows, StoreBlockWeights
from qdq_passes.transforms.importer.calls import call_patterns, warn_of_leftovers
from qdq_passes.transforms.importer.dialects import DIALECT_PATTERNS
from qdq_passes.transforms.importer.newer_ops import spell_for_layers
from qdq_passes.transforms.importer.plain_ops import import_plain_ops
from qdq_passes.transforms.importer.shapes import import_shapes
from qdq_passes.transforms.importer.training_norm import expand_training_norms

__all__ = ["Import", "import_quantization"]


@dataclass(frozen=True)
class Import(Pass):
    """Read other producers' spellings of quantization. One that cannot be converted stays, with a warning."""

    name: ClassVar[str] = "qdq-import"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        import_quantization(module, journal)
        write_composites(module)


def import_quantization(module: ModuleOp, journal: Journal | None = None) -> None:
    """As `Import`, but quantization in blocks is left as our own ops, for the phases that follow."""
    import_shapes(module)
    import_sub_channel_types(module)
    patterns = (*DIALECT_PATTERNS, *call_patterns(module), ImportGroupRows())
    if apply_patterns(module, patterns, journal):
        remove_unused_functions(module)
    weights = import_plain_ops(module, journal)
    if any(isinstance(op, BlockDequantizeOp) for op in walk(module)):
        apply_patterns(module, [StoreBlockWeights(), LiftViewAboveBlocks()], journal)
    spell_for_layers(module, journal)
    expand_training_norms(module, journal)
    warn_of_leftovers(module, (*patterns, *weights))
