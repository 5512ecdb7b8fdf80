"""Layout propagation: keep channels last from one convolution to the next.

A lowered convolution has its channels last, and its result is transposed back. Here that transpose moves
down through elementwise ops, padding and pooling, until it meets the opposite one of the next convolution.
"""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.ir import Attribute

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import I64Array, IntAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_passes.analysis.movement import is_lookup
from qdq_passes.rewriting import Builder, Declined, Expr, Pattern, apply_patterns
from qdq_passes.rewriting.journal import Journal
from qdq_passes.transforms.fold.identities import DropNoOp, JoinTransposes

T = TypeVar("T")


def _channels_first(rank: int) -> tuple[int, ...]:
    """The permutation from channels last to channels first, such as NHWC to NCHW."""
    return (0, rank - 1, *range(1, rank - 1))


def _to_channels_last(entries: Sequence[T]) -> list[T]:
    """Reorder a list with an entry for each dimension, such as NCHW to NHWC."""
    return [entries[0], *entries[2:], entries[1]]


def _channels_last_dim(dim: int, rank: int) -> int:
    """The dimension that `dim` becomes when the channels go last."""
    return _channels_first(rank)[dim]


def _channels_last_source(value: Value) -> Value | None:
    """The channels-last tensor of which `value` is the transpose."""
    op = producer(value)
    if not isinstance(op, hlo.TransposeOp):
        return None
    type = type_of(op.operand)
    is_image = type.rank >= 3 and type.is_static
    return op.operand if is_image and op.permutation.data == _channels_first(type.rank) else None


def _has_no_layout(value: Value) -> bool:
    """Whether `value` is a splat, a broadcast or a scalar, which costs nothing to build in another layout."""
    op = producer(value)
    if isinstance(op, hlo.ConstantOp) and op.value.is_splat:
        return True
    return isinstance(op, hlo.BroadcastInDimOp) or not shape_of(value)


def _build_channels_last(value: Value, build: Builder) -> Expr:
    """`value` with its channels last, without a transpose."""
    source = _channels_last_source(value)
    if source is not None:
        return build.expr(source)
    op, type = producer(value), type_of(value)
    if not type.rank:
        return build.expr(value)
    shape = _to_channels_last(type.shape)
    if isinstance(op, hlo.BroadcastInDimOp):
        dims = [_channels_last_dim(dim, type.rank) for dim in op.broadcast_dimensions.data]
        return build.make(hlo.BroadcastInDimOp, [op.operand], type.with_shape(shape), broadcast_dimensions=dims)
    assert isinstance(op, hlo.ConstantOp)
    return build.dense(DenseAttr(op.value.data, type.with_shape(shape)))


class SinkTranspose(Pattern[Op, None]):
    """Apply an op with the channels last, and transpose its result in place of its operands."""

    root = (hlo.ElementwiseOp, hlo.PadOp, hlo.SliceOp, hlo.ConcatenateOp, hlo.ReduceWindowOp)

    def match(self, op: Op) -> Declined | None:
        if not any(map(_channels_last_source, op.inputs)):
            return Declined("no operand comes from channels last")
        if not all(_channels_last_source(operand) or _has_no_layout(operand) for operand in op.inputs):
            return Declined("an operand has its channels first")
        if op.attributes or len(op.outputs) > 1 or not all(type_of(x).is_static for x in (*op.inputs, *op.outputs)):
            return Declined("it has attributes, several results or dynamic sizes, which are tied to its layout")
        return None

    def rewrite(self, op: Op, found: None, build: Builder) -> Expr:
        type = type_of(op.output)
        operands = [_build_channels_last(operand, build) for operand in op.inputs]
        moved = build.like(op, operands, [type.with_shape(_to_channels_last(type.shape))])
        moved.properties = {key: _permuted(key, value, type.rank) for key, value in op.properties.items()}
        return build.expr(moved.output).transpose(_channels_first(type.rank))


class SinkTransposeBelowLookup(Pattern[hlo.GatherOp, Value]):
    """Sink the transpose below a lookup in a table, which is elementwise in its indices."""

    root = hlo.GatherOp

    def match(self, op: hlo.GatherOp) -> Value | Declined:
        if not is_lookup(op):
            return Declined("it is not a lookup in a table")
        if op.attributes or op.get("indices_are_sorted"):
            return Declined("it is tied to its layout")
        return _channels_last_source(op.start_indices) or Declined("the indices do not come from channels last")

    def rewrite(self, op: hlo.GatherOp, indices: Value, build: Builder) -> Expr:
        shape = shape_of(indices)
        found = build.like(op, [op.operand, indices], [type_of(op.output).with_shape(shape)])
        return build.expr(found.output).transpose(_channels_first(len(shape)))


def _permuted(key: str, value: Attribute, rank: int) -> Attribute:
    """The property `key` of an op, for operands with their channels last."""
    if isinstance(value, I64Array):
        return I64Array(_to_channels_last(value.data))
    if key == "padding" and isinstance(value, DenseAttr):
        return DenseAttr.of(_to_channels_last(value.array.tolist()), value.type.stored)
    if key == "dimension" and isinstance(value, IntAttr):
        return IntAttr(_channels_last_dim(value.data, rank))
    return value


def keep_channels_last(module: ModuleOp, journal: Journal | None = None) -> bool:
    """Sink the transposes after lowered convolutions, and cancel those that meet. Returns whether any moved."""
    patterns = (SinkTranspose(), SinkTransposeBelowLookup(), JoinTransposes(), DropNoOp())
    return apply_patterns(module, patterns, journal)
