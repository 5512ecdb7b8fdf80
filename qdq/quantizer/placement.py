"""Which operands read quantized values, and which of those share a type."""

from collections.abc import Mapping
from typing import NamedTuple

from qdq.quantizer.contractions import REARRANGEMENTS, Edge, Layer, only_user, source_of, uses_of
from qdq.quantizer.preparation.weight_folding import affine_step
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_passes.analysis.movement import data_operands, is_max_pool


class Site(NamedTuple):
    """Stands for one quantized type."""

    value: Value
    """The type suits what this value holds."""
    bits: int


Reads = dict[Edge, Site]


def layer_reads(activation_bits: Mapping[Op, int]) -> Reads:
    """The activations of the layers, and the residuals of convolutions that are quantized for a layer anyway."""
    reads = {
        edge: Site(source, bits)
        for op, bits in activation_bits.items()
        for edge in Layer(op).activations
        if not isinstance(producer(source := source_of(edge.value)), hlo.UniformDequantizeOp)
    }
    # Reading the int8 copy spares a CNN a float one. Between dots, float residuals cost little and are worth much.
    widest = {site.value: site for site in sorted(reads.values(), key=lambda site: site.bits)}
    for op in activation_bits:
        if Layer(op).is_convolution:
            for edge in tail(op):
                if (residual := residual_of(edge)) is not None and residual.value in widest:
                    reads[residual] = widest[residual.value]
    return reads


def tail(op: Op) -> list[Edge]:
    """The way of a result through constant factors and biases, one residual and a clamp, all rescaled at once."""
    edges: list[Edge] = []
    has_residual = is_clamped = False
    while (user := only_user(op.output)) is not None:
        edge = Edge(user, user.inputs.index(op.output))
        if _is_clamp(edge):
            is_clamped = True
        elif is_clamped:
            break
        elif residual_of(edge) is not None and not has_residual:
            has_residual = True
        elif affine_step(user, edge.value) is None:
            break
        edges.append(edge)
        op = user
    return edges


def residual_of(edge: Edge) -> Edge | None:
    """The other operand of an add, unless it is constant."""
    if not isinstance(edge.op, hlo.AddOp):
        return None
    other = Edge(edge.op, 1 - edge.side)
    return other if constant_array(other.value) is None else None


def _is_clamp(edge: Edge) -> bool:
    if not isinstance(edge.op, hlo.MaximumOp | hlo.MinimumOp | hlo.ClampOp):
        return False
    return all(constant_number(bound) is not None for bound in edge.op.inputs if bound is not edge.value)


def extend_through_movement(module: ModuleOp, reads: Reads) -> None:
    """Data that is moved only to be quantized is quantized first, in the same type. That changes no value."""
    for op in reversed(list(walk(module))):
        if not (sides := _moved_sides(op)) or not (uses := uses_of(op.output)) or any(u not in reads for u in uses):
            continue
        site = max((reads[use] for use in uses), key=lambda site: site.bits)
        edges = [Edge(op, side) for side in sides if constant_array(op.inputs[side]) is None]
        if isinstance(op, REARRANGEMENTS) or all(len(uses_of(edge.value)) == 1 for edge in edges):
            reads.update(dict.fromkeys(edges, site))


def _moved_sides(op: Op) -> range:
    """Slices are not among these: what they leave out may need another range, or hold a mask."""
    if isinstance(op, hlo.ConcatenateOp):
        return range(len(data_operands(op)))
    is_pool = isinstance(op, hlo.ReduceWindowOp) and is_max_pool(op)
    return range(is_pool or isinstance(op, (*REARRANGEMENTS, hlo.PadOp, hlo.DynamicPadOp)))
