"""Sums of tensors, with constant factors, a bias and a clamp."""

from __future__ import annotations

from collections.abc import Callable

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused.affine import Affine, affine_form, may_be_affine
from qdq_dialect.ir import Op, Value
from qdq_passes.analysis import budgets
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.analysis.values import ops_behind, variables


def match_sum(result: Value, may_be_inside: Callable[[Op], bool]) -> Affine | None:
    """`result` as a sum of the values at which its linear float ops start; of itself alone if there is no such op."""

    def operands(op: Op) -> list[Value] | None:
        if not may_be_affine(op) or not is_float(op.output) or isinstance(op, QDQ_OPS) or not may_be_inside(op):
            return None
        found = variables(op)
        return found if len(found) < 2 or isinstance(op, hlo.AddOp | hlo.SubtractOp) else None

    behind = ops_behind(result, operands)
    if behind is None or len(behind.inputs) > budgets.TERMS_IN_A_SUM:
        return None
    form = affine_form(result, behind.ops)
    return form if form is not None and form.terms else None
