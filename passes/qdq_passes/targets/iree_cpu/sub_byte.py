"""Integers of fewer than eight bits, which IREE packs in memory and then miscomputes or refuses.

Together these keep them in bytes, but for weights, and for what a function or a loop passes on.
"""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType, i8
from qdq_dialect.ir import Op, Value, producer, type_of
from qdq_passes.analysis.movement import MOVEMENTS, combiner_of
from qdq_passes.rewriting import Builder, Declined, Expr
from qdq_passes.rewriting.patterns import Workaround
from qdq_passes.targets.iree_cpu.base import IREE_3_14

_WHOLE_BYTES = Declined("it has no integer of fewer than 8 bits")


def _is_sub_byte(value: Value) -> bool:
    element: ScalarType | None = getattr(value.type, "stored", None)
    return element is not None and element.is_integer and element.bits < 8


class ConstantInBytes(Workaround[hlo.ConstantOp, None]):
    """IREE refuses a constant of such a type, so it is converted from bytes."""

    root = hlo.ConstantOp
    needed_by = IREE_3_14

    def match(self, op: hlo.ConstantOp) -> Declined | None:
        return None if _is_sub_byte(op.output) else _WHOLE_BYTES

    def rewrite(self, op: hlo.ConstantOp, found: None, build: Builder) -> Expr:
        type = type_of(op.output)
        in_bytes = build.dense(op.value).to(i8)
        return build.make(hlo.ConvertOp, [in_bytes], type)


class MoveAndChooseInBytes(Workaround[Op, None]):
    """An op whose result is one of its operands' elements gives the same element in any wider type."""

    root = (
        *MOVEMENTS,
        *(hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp, hlo.SelectOp, hlo.CompareOp),
        *(hlo.ReduceOp, hlo.ReduceWindowOp),
    )
    needed_by = IREE_3_14

    def match(self, op: Op) -> Declined | None:
        if not any(map(_is_sub_byte, op.inputs)):
            return _WHOLE_BYTES
        if any(combiner_of(region.block) not in (hlo.MaximumOp, hlo.MinimumOp) for region in op.regions):
            return Declined("the body is not one maximum or minimum")
        return None

    def rewrite(self, op: Op, found: None, build: Builder) -> Expr:
        type = type_of(op.output)
        wide = type.with_element(i8) if _is_sub_byte(op.output) else type
        operands = [build.expr(x).to(i8) if _is_sub_byte(x) else x for x in op.inputs]
        combiners = [combiner_of(region.block) for region in op.regions]
        again = build.like(op, operands, [wide], [build.reducer(kind, wide.stored) for kind in combiners if kind])
        if again.get("compare_type") == "UNSIGNED":
            del again.properties["compare_type"]  # the bytes are signed
        return build.expr(again.output).to(type.stored)


class WrapInBytes(Workaround[hlo.ConvertOp, Value]):
    """A convert to such a type and on to another keeps the low bits, which shifts or a mask do as well."""

    root = hlo.ConvertOp
    needed_by = IREE_3_14

    def match(self, op: hlo.ConvertOp) -> Value | Declined:
        """Finds the integers before the first convert."""
        if not _is_sub_byte(op.operand):
            return _WHOLE_BYTES
        first = producer(op.operand)
        if not (isinstance(first, hlo.ConvertOp) and type_of(first.operand).stored.is_integer):
            return Declined("the operand is not converted from integers")
        narrow = type_of(op.operand)
        has_rows_of_whole_bytes = narrow.rank > 0 and narrow.shape[-1] * narrow.stored.bits % 8 == 0
        if isinstance(producer(first.operand), hlo.ConstantOp) and has_rows_of_whole_bytes:
            return Declined("IREE packs these weights when it compiles")
        return first.operand

    def rewrite(self, op: hlo.ConvertOp, source: Value, build: Builder) -> Expr:
        narrow, constant = type_of(op.operand).stored, producer(source)
        in_bytes = (build.dense(constant.value) if isinstance(constant, hlo.ConstantOp) else build.expr(source)).to(i8)
        spare_bits = 8 - narrow.bits
        wrapped = in_bytes & narrow.max if narrow.is_unsigned else (in_bytes << spare_bits) >> spare_bits
        return wrapped.to(type_of(op.result).stored).cast(type_of(op.result))
