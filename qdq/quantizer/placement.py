"""Which operands read quantized values, and which of those share a type."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import BlockDequantizeOp
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis.movement import is_max_pool
from qdq_passes.analysis.values import Edge, uses_of
from qdq_passes.layers.contractions import REARRANGEMENTS, FloatContraction, before_rearranging
from qdq_passes.layers.epilogue import follow_epilogue


class SharedType(NamedTuple):
    """Stands for one quantized type."""

    value: Value
    """The type suits what this value holds."""
    bits: int


Reads = dict[Edge, SharedType]


def layer_reads(activation_bits: Mapping[Op, int]) -> Reads:
    """The activations of the layers, and the residuals of convolutions that are quantized for a layer anyway."""
    reads = {
        edge: SharedType(source, bits)
        for op, bits in activation_bits.items()
        for edge, source in _float_activations(op).items()
    }
    # Reading the int8 copy spares a CNN a float one. Between dots, float residuals cost little and are worth much.
    widest = {shared.value: shared for shared in sorted(reads.values(), key=lambda shared: shared.bits)}
    for op in activation_bits:
        if FloatContraction(op).is_convolution:
            for stage in follow_epilogue(op.output, widest.__contains__):
                sides = [side for side, operand in enumerate(stage.op.inputs) if operand in stage.residuals]
                reads |= {Edge(stage.op, side): widest[stage.op.inputs[side]] for side in sides}
    return reads


def reads_floats(layer: Op) -> bool:
    """Whether the layer has an activation that is not quantized already."""
    return bool(_float_activations(layer))


def _float_activations(layer: Op) -> dict[Edge, Value]:
    """Each activation that is not quantized already, with the value of which it is a rearrangement."""
    sources = {edge: before_rearranging(edge.value) for edge in FloatContraction(layer).activations}
    dequantizes = (hlo.UniformDequantizeOp, BlockDequantizeOp)
    return {edge: source for edge, source in sources.items() if not isinstance(producer(source), dequantizes)}


def extend_through_movement(module: ModuleOp, reads: Reads) -> set[Edge]:
    """Data that is moved only to be quantized is quantized first, in the same type. That changes no value.

    Returns the operands that got their types in this way.
    """
    moved: set[Edge] = set()
    for op in reversed(list(walk(module))):
        sides = _moved_sides(op)
        uses = uses_of(op.output) if sides else []
        if not uses or any(use not in reads for use in uses):
            continue
        shared = max((reads[use] for use in uses), key=lambda shared: shared.bits)
        edges = [Edge(op, side) for side in sides if constant_array(op.inputs[side]) is None]
        if isinstance(op, REARRANGEMENTS) or all(len(uses_of(edge.value)) == 1 for edge in edges):
            reads.update(dict.fromkeys(edges, shared))
            moved.update(edges)
    return moved


def _moved_sides(op: Op) -> Sequence[int]:
    """The operands that reach the result whole. What a slice leaves out may need another range, or be a mask."""
    if isinstance(op, hlo.ConcatenateOp):
        return range(len(op.inputs))
    is_max_pooling = isinstance(op, hlo.ReduceWindowOp) and is_max_pool(op)
    return [0] if is_max_pooling or isinstance(op, (*REARRANGEMENTS, hlo.PadOp, hlo.DynamicPadOp)) else []
