"""Ops that pass whole values on: they keep their form, and their types become the storage types."""

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import TensorType, leaves
from qdq_dialect.ir import Op, Value, blocks_of, terminator, types_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.op_families import PASSING_ON
from qdq_passes.lowering.operands import stored_result_types, unequal_parameters
from qdq_passes.rewriting import ConversionBuilder, Declined, Lowering
from qdq_passes.rewriting.conversion import storage_type
from qdq_passes.rewriting.patterns import AnyLowering


class PassStored(Lowering[Op, None]):
    """Signatures, calls, control flow, tuples and transfers: the same op, over the storage types."""

    root = PASSING_ON

    def match(self, op: Op) -> Declined | None:
        if isinstance(op, UnknownOp) and not op.name.startswith(("sdy.", "check.")):
            return Declined("what an op of another dialect does with its operands is unknown")
        passed = types_of((*op.inputs, *op.outputs))
        if isinstance(op, FuncOp):
            passed = [*op.signature.inputs, *op.signature.outputs]
        for type in leaves(*passed):
            if storage_type(type).has_quantized:
                return Declined(f"{type} is not a ranked tensor of a uniform quantized type")
        for group in _must_agree(op):
            for types in zip(*(leaves(*types_of(values)) for values in group), strict=False):
                elements = [type.element for type in types if isinstance(type, TensorType)]
                declined = unequal_parameters([element for element in elements if isinstance(element, QuantizedType)])
                if declined:
                    return declined
        return None

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> tuple[Value, ...]:
        passed = build.like(op, [build.stored(operand) for operand in op.inputs], stored_result_types(op))
        if isinstance(passed, FuncOp):
            passed.properties["function_type"] = storage_type(passed.signature)
        return passed.outputs


def _must_agree(op: Op) -> list[list[Sequence[Value]]]:
    """Groups of value lists that hand stored integers to each other. Upstream does not compare their parameters."""
    blocks = blocks_of(op)
    if isinstance(op, hlo.IfOp | hlo.CaseOp):
        return [[op.outputs, *(terminator(block).inputs for block in blocks)]]
    if isinstance(op, hlo.WhileOp):
        return [[op.inputs, op.outputs, terminator(blocks[1]).inputs, *(block.args for block in blocks)]]
    if isinstance(op, hlo.SortOp):
        return [[op.inputs, op.outputs, blocks[0].args[::2], blocks[0].args[1::2]]]
    if isinstance(op, hlo.MapOp):
        return [[op.inputs, blocks[0].args], [op.outputs, terminator(blocks[0]).inputs]]
    return [[op.inputs, op.outputs]] if isinstance(op, hlo.TupleOp) else []


PATTERNS: list[AnyLowering] = [PassStored()]
