"""Ops that do nothing, and pairs that are one op. Every rule here keeps every value bit for bit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import copysign
from typing import Any

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType, bf16, f16, f32, f64
from qdq_dialect.ir import Op, Value, clone, ops_of, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_dialect.stablehlo.views import RESHAPES, broadcast_dimensions, keeps_quantization
from qdq_passes.rewriting import Builder, Declined, Pattern

_DOES_SOMETHING = Declined("it is no identity")
_NO_PAIR = Declined("the op before it is not of its kind")


def _is_in_order(dimensions: Sequence[int]) -> bool:
    return all(dim == index for index, dim in enumerate(dimensions))


# When an op whose result has the type of its first operand gives just that operand.
_DOES_NOTHING: dict[type[Op], Callable[[Any], bool]] = {
    hlo.ConvertOp: lambda op: not op.result.type.has_quantized,
    hlo.BitcastConvertOp: lambda op: True,
    hlo.ReshapeOp: lambda op: True,
    hlo.SliceOp: lambda op: op.result.type.is_static,
    hlo.DynamicSliceOp: lambda op: op.result.type.is_static,
    hlo.BroadcastOp: lambda op: True,
    hlo.BroadcastInDimOp: lambda op: _is_in_order(op.broadcast_dimensions.data),
    hlo.TransposeOp: lambda op: _is_in_order(op.permutation.data),
    hlo.ReverseOp: lambda op: all(shape_of(op.result)[dim] == 1 for dim in op.dimensions.data),
    hlo.ConcatenateOp: lambda op: len(op.inputs) == 1,
    hlo.PadOp: lambda op: not any(op.edge_padding_low.data + op.edge_padding_high.data + op.interior_padding.data),
}


class DropNoOp(Pattern[Op]):
    root = tuple(_DOES_NOTHING)

    def match(self, op: Op) -> Declined | None:
        return None if op.inputs[0].type is op.results[0].type and _DOES_NOTHING[type(op)](op) else _DOES_SOMETHING

    def rewrite(self, op: Op, found: None, build: Builder) -> Value:
        return op.inputs[0]


# The neutral element of each op, and whether it may come first. Of the float zeros, `x + 0.0` is not `x` at -0.0.
_NEUTRAL: dict[type[Op], tuple[float, bool]] = {
    hlo.AddOp: (-0.0, True),
    hlo.SubtractOp: (0.0, False),
    hlo.MultiplyOp: (1.0, True),
    hlo.DivideOp: (1.0, False),
}


class DropNeutralOperand(Pattern[hlo.BinaryOp]):
    root = tuple(_NEUTRAL)

    def match(self, op: hlo.BinaryOp) -> Value | Declined:
        type = type_of(op.results[0])
        if type.has_quantized or type.stored.is_complex:
            return _DOES_SOMETHING
        (neutral, commutes), (lhs, rhs) = _NEUTRAL[op.__class__], op.inputs
        for kept, other in ((lhs, rhs), (rhs, lhs))[: 1 + commutes]:
            number = constant_number(other) if kept.type is type else None
            if number == neutral and (not type.stored.is_float or copysign(1, number) == copysign(1, neutral)):
                return kept
        return _DOES_SOMETHING

    def rewrite(self, op: hlo.BinaryOp, found: Value, build: Builder) -> Value:
        return found


class DropRoundTrip(Pattern[Op]):
    """A convert to a type that holds every value, or a bitcast, and back."""

    root = (hlo.ConvertOp, hlo.BitcastConvertOp)

    def match(self, op: Op) -> Value | Declined:
        first = producer(op.inputs[0])
        if first is None or type(first) is not type(op) or first.inputs[0].type is not op.output.type:
            return _NO_PAIR
        if isinstance(op, hlo.ConvertOp):
            outer, inner = type_of(op.result), type_of(op.operand)
            if outer.has_quantized or inner.has_quantized or not _holds(inner.stored, outer.stored):
                return _DOES_SOMETHING
        return first.inputs[0]

    def rewrite(self, op: Op, found: Value, build: Builder) -> Value:
        return found


def _holds(wide: ScalarType, narrow: ScalarType) -> bool:
    if wide.is_integer and narrow.is_integer:
        return wide.min <= narrow.min and narrow.max <= wide.max
    return wide is narrow or (wide in (f32, f64) and narrow in (bf16, f16, f32))


def _chained(op: Op, kinds: Any) -> Op | Declined:
    """The op of one of `kinds` that feeds `op`, if no scale changes along the two."""
    first = producer(op.inputs[0])
    if first is None or not isinstance(first, kinds):
        return _NO_PAIR
    if keeps_quantization(first.inputs[0], first.output) and keeps_quantization(first.output, op.output):
        return first
    return Declined("the quantization changes")


class JoinReshapes(Pattern[Op]):
    root = RESHAPES

    def match(self, op: Op) -> Op | Declined:
        return _chained(op, RESHAPES)

    def rewrite(self, op: Op, found: Op, build: Builder) -> Value:
        return build.like(op, [found.inputs[0], *op.inputs[1:]], [op.output.type]).output


class JoinTransposes(Pattern[hlo.TransposeOp]):
    root = hlo.TransposeOp

    def match(self, op: hlo.TransposeOp) -> Op | Declined:
        return _chained(op, hlo.TransposeOp)

    def rewrite(self, op: hlo.TransposeOp, found: hlo.TransposeOp, build: Builder) -> Value:
        order = [found.permutation.data[dim] for dim in op.permutation.data]
        return build.make(hlo.TransposeOp, [found.operand], type_of(op.result), permutation=order).value


class JoinBroadcasts(Pattern[Op]):
    root = (hlo.BroadcastInDimOp, hlo.DynamicBroadcastInDimOp)

    def match(self, op: Op) -> Op | Declined:
        first = _chained(op, (hlo.BroadcastInDimOp, hlo.BroadcastOp, type(op)))
        if isinstance(first, Declined) or type_of(first.inputs[0]).is_static:
            return first
        return first if len(op.properties) == len(first.properties) == 1 else Declined("hints would be lost")

    def rewrite(self, op: Op, found: Op, build: Builder) -> Value:
        dims = [broadcast_dimensions(op)[dim] for dim in broadcast_dimensions(found)]
        operands = [found.inputs[0], *op.inputs[1:]]
        return build.make(type(op), operands, type_of(op.output), broadcast_dimensions=dims).value


class TakeFromConcatenation(Pattern[hlo.SliceOp]):
    """A slice that is one of the parts."""

    root = hlo.SliceOp

    def match(self, op: hlo.SliceOp) -> Value | Declined:
        whole = producer(op.operand)
        if not isinstance(whole, hlo.ConcatenateOp) or not type_of(op.operand).is_static or set(op.strides.data) != {1}:
            return _NO_PAIR
        dim, start = whole.dimension.data, 0
        for part in whole.inputs:
            if not type_of(part).is_static or start > op.start_indices.data[dim]:
                break
            if start == op.start_indices.data[dim] and part.type is op.result.type:
                return part if keeps_quantization(part, op.operand) else _DOES_SOMETHING
            start += shape_of(part)[dim]
        return Declined("it is not one whole part")

    def rewrite(self, op: hlo.SliceOp, found: Value, build: Builder) -> Value:
        return found


class TakeFromTuple(Pattern[hlo.GetTupleElementOp]):
    root = hlo.GetTupleElementOp

    def match(self, op: hlo.GetTupleElementOp) -> Value | Declined:
        whole = producer(op.operand)
        if isinstance(whole, hlo.TupleOp) and whole.inputs[op.index.data].type is op.result.type:
            return whole.inputs[op.index.data]
        return _NO_PAIR

    def rewrite(self, op: hlo.GetTupleElementOp, found: Value, build: Builder) -> Value:
        return found


class TakeKnownChoice(Pattern[hlo.SelectOp]):
    root = hlo.SelectOp

    def match(self, op: hlo.SelectOp) -> Value | Declined:
        condition, on_true, on_false = op.inputs
        if (taken := constant_number(condition)) is None:
            return Declined("the condition varies")
        chosen = on_true if taken else on_false
        return chosen if chosen.type is op.result.type else _DOES_SOMETHING

    def rewrite(self, op: hlo.SelectOp, found: Value, build: Builder) -> Value:
        return found


class TakeKnownBranch(Pattern[Op]):
    root = (hlo.IfOp, hlo.CaseOp)

    def match(self, op: Op) -> list[Op] | Declined:
        if (choice := constant_number(op.inputs[0])) is None:
            return Declined("the condition varies")
        index = int(not choice) if isinstance(op, hlo.IfOp) else choice if 0 <= choice < len(op.regions) else -1
        ops = ops_of(op.regions[index].block)
        if any(value.type is not result.type for value, result in zip(ops[-1].inputs, op.outputs, strict=True)):
            return Declined("the branch returns other types")
        return ops

    def rewrite(self, op: Op, found: list[Op], build: Builder) -> list[Value]:
        copies: dict[Value, Value] = {}
        for inner in found[:-1]:
            build.insert(clone(inner, copies))
        return [copies.get(value, value) for value in found[-1].inputs]


PATTERNS = (
    DropNoOp(),
    DropNeutralOperand(),
    DropRoundTrip(),
    JoinReshapes(),
    JoinTransposes(),
    JoinBroadcasts(),
    TakeFromConcatenation(),
    TakeFromTuple(),
    TakeKnownChoice(),
    TakeKnownBranch(),
)
