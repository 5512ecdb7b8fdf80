"""`stablehlo-legalize-quant-to-math`: the patterns, what may remain, and the record of what was done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op
from qdq_passes.lowering import arithmetic, conversions, fallback, movement, ordering, reductions, structure, tables
from qdq_passes.lowering import contraction as contract
from qdq_passes.lowering import fused as layers
from qdq_passes.lowering.integer_only import NoFallback, float_ops
from qdq_passes.lowering.recording import Recorder
from qdq_passes.rewriting import Lowering, LoweringError, convert
from qdq_passes.rewriting.passes import Journal, Pass
from qdq_passes.targets.built_in import TARGETS, Target, check_target


def lowering_patterns(target: Target = "portable", integer_only: bool = False) -> list[Lowering[Any]]:
    check_target(target)
    families = (conversions, arithmetic, ordering, movement, structure, reductions, contract)
    patterns = [*TARGETS[target], *layers.patterns(target, integer_only)]
    patterns += [pattern for family in families for pattern in family.PATTERNS]
    if not integer_only:
        return patterns + fallback.PATTERNS
    patterns = [pattern for pattern in patterns if pattern.form != "weight-only"]
    return [*patterns, *arithmetic.INTEGER_ONLY, *ordering.INTEGER_ONLY, *tables.INTEGER_ONLY, NoFallback()]


def is_legal(op: Op) -> bool:
    """Neither a quantized type nor a fused op may remain."""
    for value in op.inputs + op.outputs:
        if value.type.has_quantized:
            return False
    if not op.regions:
        return True
    if isinstance(op, FuncOp):
        return not op.signature.has_quantized
    return not isinstance(op, FusedOp)


@dataclass(frozen=True)
class LegalizeQuantToMath(Pass):
    """Turn quantized ops into plain StableHLO that computes in integers wherever it can."""

    name: ClassVar[str] = "stablehlo-legalize-quant-to-math"

    target: Target = "portable"
    integer_only: bool = False
    patterns: Sequence[Lowering[Any]] = ()
    """The caller's own, which are asked before ours of the same benefit."""

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        patterns = [*self.patterns, *lowering_patterns(self.target, self.integer_only)]
        faults = float_ops(module, journal) if self.integer_only else []
        recorder = None if journal is None else Recorder(module, journal)
        faults += convert(module, patterns, is_legal, integer_only=self.integer_only, observe=recorder)
        if faults:
            raise LoweringError(faults)
