"""Ops that compare or choose. Quantizing keeps order, so over equal parameters they work on the stored integers."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i64
from qdq_dialect.ir import Op, Value, element_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.layers.chains import CHOICES
from qdq_passes.lowering.operands import all_quantized, stored_result_types, unequal_parameters
from qdq_passes.lowering.rescaling import Term, requantize
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.patterns import AnyLowering


def _choices(op: Op) -> tuple[Value, ...]:
    return op.inputs[1:] if isinstance(op, hlo.SelectOp) else op.inputs


class ChooseAfterRequantizing(Lowering[Op, list[QuantizedType]]):
    """The result is one of the operands, so rounding each of them first rounds it once."""

    root = CHOICES
    benefit = Benefit.INTEGER - 1

    def match(self, op: Op) -> list[QuantizedType] | Declined:
        return all_quantized((*_choices(op), op.output))

    def rewrite(self, op: Op, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        choices = [requantize(build, operand, element_of(op.output)) for operand in _choices(op)]
        chosen = build.like(op, [*op.inputs[: -len(choices)], *choices], stored_result_types(op))
        return build.expr(chosen.output).within_union(choices)


class ChooseStored(ChooseAfterRequantizing):
    """Over equal parameters that requantizing costs nothing, so it pays on every target."""

    benefit = Benefit.INTEGER

    def match(self, op: Op) -> list[QuantizedType] | Declined:
        found = super().match(op)
        return found if isinstance(found, Declined) else unequal_parameters(found) or found


class CompareStored(Lowering[hlo.CompareOp, None]):
    """Over equal parameters, the stored integers compare as the real values do."""

    root = hlo.CompareOp

    def match(self, op: hlo.CompareOp) -> Declined | None:
        found = all_quantized(op.inputs)
        return found if isinstance(found, Declined) else unequal_parameters(found)

    def rewrite(self, op: hlo.CompareOp, found: None, build: ConversionBuilder) -> Expr:
        result = build.stored(op.lhs).compare(op.comparison_direction.data, build.stored(op.rhs))
        return result.cast(type_of(op.output))


class CompareInFixedPoint(Lowering[hlo.CompareOp, list[QuantizedType]]):
    """Compare both sides in steps of a common scale, far finer than either."""

    root = hlo.CompareOp
    benefit = Benefit.INTEGER - 1

    def match(self, op: hlo.CompareOp) -> list[QuantizedType] | Declined:
        return all_quantized(op.inputs)

    def rewrite(self, op: hlo.CompareOp, found: list[QuantizedType], build: ConversionBuilder) -> Expr:
        terms = [Term.of(build, operand) for operand in op.inputs]
        factors = self.factors(terms[0], terms[1], 62 - max(term.magnitude for term in terms).bit_length())
        lhs, rhs = (term.centered().to(i64) * factor for term, factor in zip(terms, factors, strict=True))
        return lhs.compare(op.comparison_direction.data, rhs)

    @staticmethod
    def factors(a: Term, b: Term, bits: int) -> list[Array]:
        """Whole numbers in the ratio of the scales. A side whose scale is too small to show still keeps its sign."""
        return [np.maximum(np.rint(np.ldexp(x.scale / np.maximum(a.scale, b.scale), bits)), 1) for x in (a, b)]


PATTERNS: list[AnyLowering] = [ChooseStored(), CompareStored()]
INTEGER_ONLY: list[AnyLowering] = [ChooseAfterRequantizing(), CompareInFixedPoint()]
