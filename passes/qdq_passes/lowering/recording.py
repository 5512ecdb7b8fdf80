"""The journal of a lowering: one decision for each op of the source."""

from dataclasses import replace
from typing import Any

from qdq_dialect.builtin import ModuleOp
from qdq_dialect.func import FuncOp
from qdq_dialect.fused import ContractOp, FusedOp
from qdq_dialect.ir import Op, parent_of, type_of, walk
from qdq_passes.lowering.contract.geometry import PRODUCTS, multiply_accumulates
from qdq_passes.passes import Decision, Journal
from qdq_passes.rewriting import Lowering
from qdq_passes.rewriting.patterns import Reasons


class Recorder:
    """Notes the dots and convolutions that are not quantized at once, and each quantized op as it is lowered."""

    def __init__(self, module: ModuleOp, journal: Journal) -> None:
        self._decisions = journal.decisions
        self._earlier: Reasons = ()
        explained = {d.location: i for i, d in enumerate(self._decisions) if d.pattern is None and not d.macs}
        for op in walk(module):
            if isinstance(op, PRODUCTS) and not isinstance(parent_of(op), FusedOp):
                self._note_plain_product(op, explained.pop(op.location, None))

    def _note_plain_product(self, op: Op, explained: int | None) -> None:
        types = [type_of(value) for value in (*op.inputs, op.output)]
        if any(type.has_quantized for type in types):
            return
        form, macs = "integer" if types[0].stored.is_integer else "float", multiply_accumulates(op)
        if explained is None:
            self._decisions.append(Decision(op.name, op.location, None, (), form, macs))
        else:
            self._decisions[explained] = replace(self._decisions[explained], form=form, macs=macs)

    def __call__(self, op: Op, pattern: Lowering[Any], declined: Reasons) -> None:
        if op.IS_TERMINATOR or isinstance(op, FuncOp):
            return
        declined, self._earlier = self._earlier + declined, ()
        if pattern.form is None:
            self._earlier = declined
            return
        source = op.product if isinstance(op, ContractOp) else op
        macs = multiply_accumulates(source) if isinstance(source, PRODUCTS) else 0
        self._decisions.append(Decision(source.name, op.location, pattern.name, declined, pattern.form, macs))
