"""Ops that compare or choose. Quantizing keeps order, so over equal parameters they work on the stored integers."""

from typing import Any

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i64
from qdq_dialect.ir import Op, Value, element_of, type_of
from qdq_passes.lowering.operands import all_quantized, stored_result_types, unequal_parameters
from qdq_passes.lowering.rescaling import Term, requantize
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering


def _choices(op: Op) -> tuple[Value, ...]:
    return op.inputs[1:] if isinstance(op, hlo.SelectOp) else op.inputs


class ChooseAfterRequantizing(Lowering[Op]):
    """The result is one of the operands, so rounding each of them first rounds it once."""

    root = (hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp, hlo.SelectOp)
    benefit = Benefit.INTEGER - 1

    def match(self, op: Op) -> Any:
        return all_quantized((*_choices(op), op.output))

    def rewrite(self, op: Op, found: Any, build: ConversionBuilder) -> Expr:
        choices = [requantize(build, operand, element_of(op.output)) for operand in _choices(op)]
        chosen = build.like(op, [*op.inputs[: -len(choices)], *choices], stored_result_types(op))
        return build.expr(chosen.output).within_union(choices)


class ChooseStored(ChooseAfterRequantizing):
    benefit = Benefit.INTEGER

    def match(self, op: Op) -> Declined | None:
        found = super().match(op)
        return found if isinstance(found, Declined) else unequal_parameters(found)


class CompareStored(Lowering[hlo.CompareOp]):
    root = hlo.CompareOp

    def match(self, op: hlo.CompareOp) -> Declined | None:
        found = all_quantized(op.inputs)
        return found if isinstance(found, Declined) else unequal_parameters(found)

    def rewrite(self, op: hlo.CompareOp, found: None, build: ConversionBuilder) -> Expr:
        result = build.stored(op.lhs).compare(op.comparison_direction.data, build.stored(op.rhs))
        return result.cast(type_of(op.output))


class CompareInFixedPoint(Lowering[hlo.CompareOp]):
    """Both sides in steps of a common scale, far finer than either."""

    root = hlo.CompareOp
    benefit = Benefit.INTEGER - 1

    def match(self, op: hlo.CompareOp) -> Any:
        return all_quantized(op.inputs)

    def rewrite(self, op: hlo.CompareOp, found: Any, build: ConversionBuilder) -> Expr:
        terms = [Term.of(build, operand) for operand in op.inputs]
        steps = 2.0 ** (62 - max(term.magnitude for term in terms).bit_length())
        coarser = np.maximum(terms[0].scale, terms[1].scale)
        # A side whose scale is too small to show still keeps its sign.
        lhs, rhs = (t.centered().to(i64) * np.maximum(np.rint(t.scale / coarser * steps), 1) for t in terms)
        return lhs.compare(op.comparison_direction.data, rhs)


PATTERNS: list[Lowering[Any]] = [ChooseStored(), CompareStored()]
INTEGER_ONLY: list[Lowering[Any]] = [ChooseAfterRequantizing(), CompareInFixedPoint()]
