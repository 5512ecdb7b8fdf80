"""Ops that only move elements do so with the stored integers."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, Value, element_of, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.movement import MOVEMENTS, follow_axis
from qdq_passes.analysis.op_families import MOVING
from qdq_passes.lowering.operands import same_parameters, stored_result_types, told_apart
from qdq_passes.lowering.rescaling import requantize
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.patterns import AnyLowering

# Operand i of these becomes result i.
_PAIRWISE = (hlo.AllGatherOp, hlo.AllToAllOp, hlo.OptimizationBarrierOp)


class MoveStored(Lowering[Op, None]):
    """Move the stored integers.

    Upstream's verifier lets the parameters differ across most of these ops. Such an operand is requantized first.
    """

    root = MOVING + _PAIRWISE

    def match(self, op: Op) -> Declined | None:
        for operand, result in _destinations(op):
            source, target = quantized(operand), quantized(result)
            if source is None:
                continue
            if target is None:
                return Declined(f"the result is {element_of(result)}, which is not quantized")
            if not (source.is_per_axis or target.is_per_axis):
                continue
            if not same_parameters(source, target):
                before, after = told_apart(source, target)
                return Declined(f"the channels change: {before} becomes {after}")
            if not _keeps_channels(op, source, target):
                return Declined(f"dimension {source.axis}, along which the scales lie, is not kept whole and in order")
        if not any(map(quantized, op.inputs)) and any(map(quantized, op.outputs)):
            return Declined("the data is not quantized")
        return None

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> list[Expr]:
        operands: list[Expr] = []
        data: list[Expr] = []
        for operand, result in _destinations(op):
            source, target = quantized(operand), quantized(result)
            if source and target and not (source.is_per_axis or target.is_per_axis):
                operands.append(requantize(build, operand, target))
            else:
                operands.append(build.stored(operand))
            if source:
                data.append(operands[-1])
        folded = None if operands[0].known is None else _move_constant(op, operands[0])
        if folded is not None:
            return [folded]
        moved = [build.expr(result) for result in build.like(op, operands, stored_result_types(op)).outputs]
        return [moved[0].within_union(data)] if isinstance(op, MOVING) and len(moved) == 1 else moved


def _destinations(op: Op) -> list[tuple[Value, Value]]:
    """Each operand, with the result that it goes into."""
    if isinstance(op, _PAIRWISE):
        return list(zip(op.inputs, op.outputs, strict=True))
    if isinstance(op, hlo.CollectiveBroadcastOp):  # the roots, if they are an operand, are never quantized
        return list(zip(op.inputs, (*op.outputs, op.result), strict=False))
    return [(operand, op.output) for operand in op.inputs]


def _keeps_channels(op: Op, source: QuantizedType, target: QuantizedType) -> bool:
    if len(source.scales) == 1 or len(target.scales) == 1:
        return True  # every channel has the same parameters
    if isinstance(op, MOVEMENTS):
        return follow_axis(op, source.axis or 0) == target.axis
    exchanged = (op.get("split_dimension"), op.get("concat_dimension"), op.get("all_gather_dim"))
    return source.axis == target.axis and source.axis not in exchanged


def _move_constant(op: Op, constant: Expr) -> Expr | None:
    """Do the move at compile time, if that expands nothing, so that the zero-point terms of weights still fold."""
    if isinstance(op, hlo.TransposeOp):
        return constant.transpose(op.permutation.data)
    if isinstance(op, hlo.ReverseOp):
        return constant.reverse(op.dimensions.data)
    if isinstance(op, hlo.ReshapeOp | hlo.BroadcastInDimOp) and type_of(op.output).is_static:
        result = type_of(op.output)
        if isinstance(op, hlo.BroadcastInDimOp):
            return constant.broadcast(result.shape, op.broadcast_dimensions.data)
        if constant.known is not None and constant.known.size in (1, result.size):  # no broadcast is expanded
            return constant.reshape(result.shape)
    return None


PATTERNS: list[AnyLowering] = [MoveStored()]
