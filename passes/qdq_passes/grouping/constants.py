"""Quantized constants that folding leaves, and that a target without floats cannot."""

from __future__ import annotations

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import Op, Value, replace_uses, type_of
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_passes.analysis import budgets
from qdq_passes.analysis.evaluation import evaluate_ops, is_computable
from qdq_passes.analysis.values import element_like, ops_behind
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.rewriting import Builder, Declined
from qdq_passes.rewriting.constants import build_constant


class FoldQuantize(GroupingRule[list[Op]]):
    """A quantize of a function of constants. `qdq-fold` leaves one whose result takes more room than they do."""

    root = Op
    benefit = 6

    def match(self, site: Site) -> list[Op] | Declined:
        found = ops_behind(site.result, _foldable_operands)
        return Declined("it is not a small constant") if found is None or found.inputs else found.ops

    def rewrite(self, site: Site, found: list[Op], build: Worklist) -> Value:
        array = evaluate_ops(found)[site.result]
        return site.replace(build_constant(Builder(site.last), array, type_of(site.result)))


def _foldable_operands(op: Op) -> Sequence[Value] | None:
    reads_data = isinstance(op, hlo.UniformDequantizeOp) and not is_constant(op.operand)
    if len(op.outputs) != 1 or reads_data or not is_computable(op, budgets.FOLDED_ELEMENTS):
        return None
    return op.inputs


class RequantizeConstant(GroupingRule[None]):
    """A quantized constant that is broadcast to a dynamic shape can be neither folded nor a term of a sum."""

    root = hlo.UniformDequantizeOp
    benefit = 5

    def match(self, site: Site) -> Declined | None:
        return None if is_constant(site.op.output) else Declined("it is not a constant")

    def rewrite(self, site: Site, found: None, build: Worklist) -> Value:
        return site.replace(Builder(site.last).like(site.last, site.op.inputs, [site.result.type]).output)


class CountInIntegers(GroupingRule[None]):
    """A float iota of a dynamic size cannot be folded. It becomes an integer one, and a convert."""

    root = hlo.DynamicIotaOp
    benefit = 5

    def rewrite(self, site: Site, found: None, build: Worklist) -> Value:
        builder, iota = Builder(site.op), site.op
        counts = builder.like(iota, iota.inputs, [element_like(iota.output, i32)]).output
        replace_uses(iota.output, builder.expr(counts).to(type_of(iota.output).stored).value)
        build.revisit([site.last])
        return counts
