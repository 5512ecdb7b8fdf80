"""Elementwise functions, such as activations, however many ops they are spelled with."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.value_kinds import is_float, is_real
from qdq_dialect.ir import Op, Value, producer, quantized
from qdq_passes.analysis.values import Subgraph, ops_behind, variables

COSTLY_FUNCTIONS = (
    *(hlo.CbrtOp, hlo.CosineOp, hlo.ExponentialOp, hlo.ExponentialMinusOneOp, hlo.LogOp, hlo.LogPlusOneOp),
    *(hlo.LogisticOp, hlo.RsqrtOp, hlo.SineOp, hlo.SqrtOp, hlo.TanOp, hlo.TanhOp),
    *(hlo.CeilOp, hlo.FloorOp, hlo.RoundNearestAfzOp, hlo.RoundNearestEvenOp, hlo.SignOp),
    *(hlo.Atan2Op, hlo.Exp2Op, hlo.Log2Op, hlo.PowerOp, hlo.RemainderOp),
)
"""The elementwise ops that integers can do only by a lookup table."""

MAYBE_ELEMENTWISE = (hlo.ElementwiseOp, hlo.CustomCallOp, UnknownOp)
"""The classes of the ops for which `is_elementwise` can hold."""

CHOICES = (hlo.SelectOp, hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp)
"""Each element of their result is one of an operand."""


def is_elementwise(op: Op) -> bool:
    """Whether the interpreter can compute each element of the one result from the operands' elements at that index."""
    if isinstance(op, hlo.ElementwiseOp):
        return True
    is_function = op.name.startswith("chlo.") or op.get("call_target_name", "").startswith("mhlo.")
    if not is_function or len(op.inputs) != 1 or len(op.outputs) != 1:
        return False
    from qdq_dialect.interpreter import can_evaluate  # slow to load, and few programs have such ops

    return can_evaluate(op)


def match_chain(last: Op) -> Subgraph | None:
    """The elementwise ops from `last` back to the nearest quantized values, or to floats that come another way."""

    def operands(op: Op) -> list[Value] | None:
        if op is not last and (quantized(op.outputs[0]) or not is_elementwise(op)):
            return None
        found = variables(op)
        is_entry = isinstance(op, hlo.ConvertOp) and is_float(op.output) and not is_float(op.operand)
        return None if is_entry and found and not _comes_from_real_values(found[0]) else found

    return ops_behind(last.output, operands)


def _comes_from_real_values(value: Value) -> bool:
    """Whether integers or booleans are computed from real values, as those of a comparison are."""
    op = producer(value)
    return isinstance(op, hlo.ElementwiseOp) and any(map(is_real, op.inputs))
