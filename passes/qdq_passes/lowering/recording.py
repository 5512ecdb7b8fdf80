"""The journal of a lowering: one decision for each op of the source."""

from typing import Any

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import ContractOp, FusedOp
from qdq_dialect.ir import Op, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.rewriting import Lowering
from qdq_passes.rewriting.passes import Decision, Journal
from qdq_passes.rewriting.patterns import Reasons

_COMPUTING = (hlo.ElementwiseOp, hlo.ReduceOp, hlo.ReduceWindowOp, hlo.BatchNormInferenceOp, hlo.DynamicConvOp)


def _computes_in_float(op: Op) -> bool:
    is_computing = isinstance(op, _COMPUTING) or op.name.startswith("chlo.")
    return is_computing and not isinstance(op, hlo.ConvertOp | hlo.UniformQuantizeOp) and any(map(is_float, op.inputs))


class Recorder:
    """Notes the ops that are not quantized at once, and each quantized op as it is lowered."""

    def __init__(self, module: ModuleOp, journal: Journal) -> None:
        self._decisions = journal.decisions
        self._earlier: Reasons = ()
        # Grouping has said why it left a product out of integers. That joins the product's own decision.
        self._ungrouped = {d.location: d.declined for d in self._decisions if d.pattern is None and not d.macs}
        self._decisions[:] = [d for d in self._decisions if d.pattern is not None or d.macs]
        for op in walk(module, enter=lambda op: not (isinstance(op, FusedOp) or _computes_in_float(op))):
            if isinstance(op, Contraction):
                self._note_plain_product(op)
            elif _computes_in_float(op):
                journal.float_ops.append(op.name)

    def _note_plain_product(self, op: Contraction) -> None:
        types = [type_of(value) for value in (*op.inputs, op.output)]
        if not any(type.has_quantized for type in types):
            form = "integer" if types[0].stored.is_integer else "float"
            why = self._ungrouped.get(op.location, ())
            self._decisions.append(Decision(op.name, op.location, None, why, form, op.geometry.multiply_accumulates))

    def __call__(self, op: Op, pattern: Lowering[Any], declined: Reasons) -> None:
        if op.IS_TERMINATOR or op.name == "sdy.return" or isinstance(op, FuncOp):
            return
        declined, self._earlier = self._earlier + declined, ()
        if pattern.form is None:
            self._earlier = declined
            return
        source = op.product if isinstance(op, ContractOp) else op
        macs = 0
        if isinstance(source, Contraction):
            macs, declined = source.geometry.multiply_accumulates, self._ungrouped.get(op.location, ()) + declined
        self._decisions.append(Decision(source.name, op.location, pattern.name, declined, pattern.form, macs))
