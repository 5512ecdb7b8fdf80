"""One layout through a network.

A lowered convolution has its channels last, and its result is transposed back. Here that transpose moves
down through elementwise ops, padding and pooling, until it meets the opposite one of the next convolution.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from qdq_dialect import stablehlo as hlo
from qdq_dialect.attributes import I64Array, IntAttr
from qdq_dialect.builtin import ModuleOp
from qdq_dialect.dense import DenseAttr
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.types import TensorType
from qdq_passes.graph.fold.identities import DropNoOp, JoinTransposes
from qdq_passes.rewriting import Builder, Declined, Expr, Pattern, apply_patterns

T = TypeVar("T")


def _channels_first(rank: int) -> tuple[int, ...]:
    return (0, rank - 1, *range(1, rank - 1))


def _to_channels_last(entries: Sequence[T]) -> list[T]:
    return [entries[0], *entries[2:], entries[1]]


def _place_of(dim: int, rank: int) -> int:
    return _channels_first(rank)[dim]


def _transposed(value: Value) -> Value | None:
    """The channels-last tensor of which `value` is the transpose."""
    op = producer(value)
    if isinstance(op, hlo.TransposeOp) and (type := type_of(op.operand)).rank >= 3 and type.is_static:
        return op.operand if op.permutation.data == _channels_first(type.rank) else None
    return None


def _has_no_layout(value: Value) -> bool:
    op = producer(value)
    if isinstance(op, hlo.ConstantOp) and op.value.is_splat:
        return True
    return isinstance(op, hlo.BroadcastInDimOp) or not shape_of(value)


def _channels_last(value: Value, build: Builder) -> Expr:
    if (source := _transposed(value)) is not None:
        return build.expr(source)
    op, type = producer(value), type_of(value)
    if not type.rank:
        return build.expr(value)
    shape = _to_channels_last(type.shape)
    if isinstance(op, hlo.BroadcastInDimOp):
        dims = [_place_of(dim, type.rank) for dim in op.broadcast_dimensions.data]
        return build.make(hlo.BroadcastInDimOp, [op.operand], type.with_shape(shape), broadcast_dimensions=dims)
    assert isinstance(op, hlo.ConstantOp)
    return build.dense(DenseAttr(op.value.data, type.with_shape(shape)))


def _is_table_lookup(op: hlo.GatherOp) -> bool:
    dims = op.dimension_numbers.data
    return len(shape_of(op.operand)) == 1 and not dims.offset_dims and shape_of(op.start_indices) == shape_of(op.output)


class SinkTranspose(Pattern[Op]):
    root = (hlo.ElementwiseOp, hlo.PadOp, hlo.SliceOp, hlo.ConcatenateOp, hlo.ReduceWindowOp, hlo.GatherOp)

    def match(self, op: Op) -> int | Declined:
        """Finds how many leading operands keep their layout: the table of a lookup does."""
        kept = int(isinstance(op, hlo.GatherOp))
        if not any(_transposed(operand) for operand in op.inputs[kept:]):
            return Declined("no operand comes from channels last")
        if not all(_transposed(operand) or _has_no_layout(operand) for operand in op.inputs[kept:]):
            return Declined("an operand has its channels first")
        if isinstance(op, hlo.GatherOp) and not _is_table_lookup(op):
            return Declined("it is not a lookup in a table")
        if op.attributes or len(op.outputs) > 1 or not all(type_of(x).is_static for x in (*op.inputs, *op.outputs)):
            return Declined("it has attributes, several results or dynamic sizes, which are tied to its layout")
        return kept

    def rewrite(self, op: Op, kept: int, build: Builder) -> Expr:
        type = type_of(op.output)
        operands = [*map(build.expr, op.inputs[:kept]), *(_channels_last(operand, build) for operand in op.inputs[kept:])]
        moved = build.like(op, operands, [TensorType(_to_channels_last(type.shape), type.element)])
        if not kept:
            moved.properties = {key: _permuted(key, value, type.rank) for key, value in op.properties.items()}
        return build.expr(moved.output).transpose(_channels_first(type.rank))


def _permuted(key: str, value: Any, rank: int) -> Any:
    if isinstance(value, I64Array):
        return I64Array(_to_channels_last(value.data))
    if key == "padding":
        return DenseAttr.of(_to_channels_last(value.array.tolist()), value.type.stored)
    return IntAttr(_place_of(value.data, rank)) if key == "dimension" else value


def keep_channels_last(module: ModuleOp) -> bool:
    return apply_patterns(module, [SinkTranspose(), JoinTransposes(), DropNoOp()])
