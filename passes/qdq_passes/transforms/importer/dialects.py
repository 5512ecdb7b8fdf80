"""The ops of MLIR's `arith`, `quant`, `shape` and `tensor` dialects, as StableHLO with the same values."""

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import erase, walk
from qdq_passes.rewriting import apply_patterns
from qdq_passes.rewriting.patterns import AnyPattern
from qdq_passes.transforms.importer.arith import ImportArith
from qdq_passes.transforms.importer.blocks.sub_channel import import_sub_channel_types
from qdq_passes.transforms.importer.casts import ImportCast
from qdq_passes.transforms.importer.constants import ImportArithConstant
from qdq_passes.transforms.importer.shapes import import_shapes

DIALECT_PATTERNS: tuple[AnyPattern, ...] = (ImportArithConstant(), ImportArith(), ImportCast())


def import_dialects(module: ModuleOp) -> None:
    """Leave only those of their ops that are used and have no form in StableHLO, as those on scalar arguments."""
    import_shapes(module)
    import_sub_channel_types(module)
    ops = [op for op in walk(module) if op.name.startswith(("arith.", "quant."))]
    for op in reversed(ops):
        if all(result.first_use is None for result in op.outputs):
            erase(op)
    if ops:
        apply_patterns(module, DIALECT_PATTERNS)
