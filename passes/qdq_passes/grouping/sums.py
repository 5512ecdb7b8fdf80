"""Adds, constant factors and clamps of quantized values, up to a quantize, become a `qdq.sum`."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import SumOp
from qdq_dialect.fused.affine import Affine, after, loses_precision, may_be_affine
from qdq_dialect.ir import Op, Value, type_of
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.values import is_shared, ops_behind, variables
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.outline import Outline

_MOST_TERMS = 64


def group_sum(quantize: Op, exact: Exact, integer_only: bool) -> bool:
    """In float a shared value is there anyway. Without floats, each user computes it for itself."""

    def sources(op: Op) -> list[Value] | None:
        if not may_be_affine(op) or not is_float(op.output) or isinstance(op, hlo.UniformDequantizeOp):
            return None
        if loses_precision(op) and dequantized(op.inputs[0]) is None and not integer_only:
            return None
        operands = variables(op)
        is_linear = len(operands) < 2 or isinstance(op, hlo.AddOp | hlo.SubtractOp)
        return operands if is_linear and (integer_only or not is_shared(op.output)) else None

    found = ops_behind(quantize.inputs[0], sources)
    form = found and _form_of(quantize.inputs[0], found[0])
    if not form or not form.terms:
        return False
    if not all(exact.element(x) and type_of(x).shape == type_of(quantize.output).shape for x in form.terms):
        return False
    Outline(quantize.output, [exact.input(x) for x in form.terms]).replace(SumOp, **form.properties())
    return True


def _form_of(result: Value, ops: list[Op]) -> Affine | None:
    forms: dict[Value, Affine] = {}
    for op in ops:
        operands = [forms.get(x) or Affine.of(x) for x in op.inputs]
        form = after(op, operands)
        if form is None:  # a clamp cannot be opened up, but the clamped value may do as a term
            pairs = zip(op.inputs, operands, strict=True)
            form = after(op, [Affine.of(x) if known.is_clamped else known for x, known in pairs])
        if form is None or len(form.terms) > _MOST_TERMS:
            return None
        forms[op.output] = form
    return forms.get(result) or Affine.of(result)
