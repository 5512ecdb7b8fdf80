"""Dividing by the sum of a softmax after the dot that reads it, not before.

Probabilities shrink as a sequence grows, until eight bits round most of them to zero. The exponentials do not: the
greatest of each row is one, at any length.
"""

from collections.abc import Iterable

from qdq.quantizer.contractions import Edge, Layer, is_layer, only_user, source_of, uses_of
from qdq.quantizer.editing import after, broadcast_to, replace_operand
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, producer, set_operand, type_of
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.layers.softmax import match_softmax


def divide_after(ops: Iterable[Op]) -> list[Op]:
    """Move the division behind each dot among `ops` that sums over the axis of a softmax, and return those dots.

    The float model computes the same as before.
    """
    changed = []
    for layer in map(Layer, filter(is_layer, ops)):
        for edge in layer.activations:
            if (total := _softmax_sum(layer, edge)) is not None:
                _move_division(layer.op, edge, total)
                changed.append(layer.op)
                break
    return changed


def _softmax_sum(layer: Layer, edge: Edge) -> Op | None:
    division = producer(edge.value)
    if layer.is_convolution or layer.weight_side is not None or only_user(edge.value) is not layer.op:
        return None
    if not isinstance(division, hlo.DivideOp) or not match_softmax(division):
        return None
    total = producer(source_of(division.rhs))
    if not isinstance(total, hlo.ReduceOp) or reducer_of(total) is not hlo.AddOp or total.inputs[0] is not division.lhs:
        return None
    # Without the subtraction of the greatest score, the exponentials have no bound.
    exponential = producer(division.lhs)
    is_bounded = isinstance(exponential, hlo.ExponentialOp) and isinstance(
        producer(exponential.operand), hlo.SubtractOp
    )
    return total if is_bounded and total.dimensions.data == layer.contracted(edge.side) else None


def _move_division(dot: Op, edge: Edge, total: Op) -> None:
    assert isinstance(dot, hlo.DotGeneralOp | hlo.DotOp)
    batch, summed = dot.dimensions[edge.side], dot.dimensions[2 + edge.side]
    kept = [dim for dim in range(type_of(edge.value).rank) if dim not in summed]
    free = [dim for dim in kept if dim not in batch]
    first = type_of(dot.output).rank - len(free) if edge.side else len(batch)
    dims = [batch.index(dim) if dim in batch else first + free.index(dim) for dim in kept]

    replace_operand(edge, total.inputs[0])
    readers, build = uses_of(dot.output), after(dot.output)
    result = build.expr(dot.output) / broadcast_to(build.expr(total.output), dims, dot.output)
    for reader in readers:
        set_operand(*reader, result.value)
