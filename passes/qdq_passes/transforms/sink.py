"""`qdq-sink-dequantize`: move data as narrow integers, and dequantize it afterwards."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, Value, producer, quantized, region_of, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_passes.analysis.float_limits import survives_round_trip
from qdq_passes.analysis.movement import MOVEMENTS, data_operands, is_max_pool, moved_element
from qdq_passes.rewriting import Builder, Declined, Pattern, apply_patterns
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass

_MAX_CONVERTS = 4  # each step down rebuilds them, so a bound keeps the pass linear
_MAX_TAPS = 1 << 20
_NOT_DEQUANTIZED = Declined("the data does not come from a dequantize")


class Decoding(NamedTuple):
    """A dequantize and the converts after it."""

    element: QuantizedType
    floats: tuple[ScalarType, ...]
    """The element type after each of those ops."""

    def apply(self, stored: Value, result: TensorType, build: Builder) -> Value:
        for step, real in enumerate(self.floats):
            kind = hlo.ConvertOp if step else hlo.UniformDequantizeOp
            stored = build.make(kind, [stored], result.with_element(real)).value
        return stored

    def decode(self, integer: int) -> Array:
        from qdq_dialect.interpreter import dequantize  # slow to load

        with np.errstate(over="ignore"):
            real = np.asarray(dequantize(np.array(integer), TensorType((), self.element)))
            for element in self.floats:
                real = real.astype(np.float64).astype(element.dtype)
        return real.astype(np.float64)

    def encode(self, number: float) -> int | None:
        """The stored integer that stands for exactly `number`, sign of zero included."""
        steps = number / self.element.scale + self.element.zero_point
        if not self.element.storage_min - 0.5 < steps < self.element.storage_max + 0.5:
            return None
        return round(steps) if self.decode(round(steps)).tobytes() == np.float64(number).tobytes() else None


def _decoded(value: Value) -> tuple[Value, Decoding] | None:
    """The quantized value behind `value`, and the way from it."""
    floats: list[ScalarType] = []
    op = producer(value)
    while isinstance(op, hlo.ConvertOp) and len(floats) < _MAX_CONVERTS and type_of(op.result).stored.is_float:
        floats.append(type_of(op.result).stored)
        op = producer(op.operand)
    if not isinstance(op, hlo.UniformDequantizeOp) or shape_of(op.operand) != shape_of(value):
        return None
    element = quantized(op.operand)
    assert element is not None
    return op.operand, Decoding(element, (type_of(op.result).stored, *reversed(floats)))


class Sinking(NamedTuple):
    decoding: Decoding
    element: QuantizedType
    """That of the moved data."""
    operands: list[Value | int]
    """The quantized data, with a stored integer in the place of each constant."""

    def stored_operands(self, op: Op, build: Builder) -> list[Value]:
        data = [
            build_constant(build, np.array(new), type_of(old).with_element(self.element))
            if isinstance(new, int)
            else new
            for new, old in zip(self.operands, op.inputs, strict=False)
        ]
        return [*data, *op.inputs[len(data) :]]


class SinkBelowMovement(Pattern[Op]):
    """All data operands are decoded alike, or are constants that the quantized type holds exactly, such as 0."""

    root = MOVEMENTS

    def match(self, op: Op) -> Sinking | Declined:
        data = data_operands(op)
        sources = [_decoded(operand) for operand in data]
        decoding = next((source[1] for source in sources if source is not None), None)
        if decoding is None:
            return _NOT_DEQUANTIZED
        if (element := moved_element(op, decoding.element)) is None:
            return Declined("the result would not be a valid per-axis type")
        operands: list[Value | int] = []
        for operand, source in zip(data, sources, strict=True):
            if source is not None and source[1] == decoding:
                operands.append(source[0])
                continue
            number = constant_number(operand) if type_of(operand).is_static else None
            if number is None or (integer := decoding.encode(number)) is None:
                return Declined("the operands are not of one quantized type")
            operands.append(integer)
        return Sinking(decoding, element, operands)

    def rewrite(self, op: Op, found: Sinking, build: Builder) -> Value:
        result = type_of(op.output)
        moved = build.like(op, found.stored_operands(op, build), [result.with_element(found.element)])
        build.inherit_attributes(op, moved.outputs)
        return found.decoding.apply(moved.output, result, build)


class SinkBelowMaxPool(Pattern[Op]):
    """Decoding never reverses an order, so the greatest integer stands for the greatest real value."""

    root = (hlo.ReduceWindowOp, hlo.ReduceOp)

    def match(self, op: Op) -> Sinking | Declined:
        if (source := _decoded(op.inputs[0])) is None:
            return _NOT_DEQUANTIZED
        stored, decoding = source
        element = decoding.element
        if not is_max_pool(op) or type_of(op.output).element is not decoding.floats[-1]:
            return Declined("it is not a max pooling")
        if element.is_per_axis or not survives_round_trip(element):
            return Declined("a quantized maximum of this type is not valid, or not exact")
        if (initial := constant_number(op.inputs[1])) is None:
            return Declined("the initial value is not a constant")
        integer = decoding.encode(initial)
        if integer is None and initial <= decoding.decode(element.storage_min) and _never_sees_only_padding(op):
            integer = element.storage_min
        if integer is None:
            return Declined("the initial value could be a result, and the quantized type does not hold it")
        return Sinking(decoding, element, [stored, integer])

    def rewrite(self, op: Op, found: Sinking, build: Builder) -> Value:
        result, scalar = type_of(op.output), TensorType((), found.element)
        body = region_of(argument_types=(scalar, scalar))
        inner = Builder.at_end(body.block, op.location)
        inner.op(hlo.ReturnOp, [inner.make(hlo.MaximumOp, body.block.args, scalar)], ())
        pooled = build.like(op, found.stored_operands(op, build), [result.with_element(found.element)], [body])
        build.inherit_attributes(op, pooled.outputs)
        return found.decoding.apply(pooled.output, result, build)


def _never_sees_only_padding(op: Op) -> bool:
    shape = shape_of(op.inputs[0])
    if not isinstance(op, hlo.ReduceWindowOp):
        return all(shape[dim] > 0 for dim in op.get("dimensions"))
    window, extents = op.window, op.window_dimensions.data
    counts = shapes.window(shape, extents, window)
    for size, count, extent, stride, (low, high), spacing, dilation in zip(
        shape, counts, extents, *window[:4], strict=True
    ):
        if spacing == 1 and max(low, high) <= 0:
            continue
        if spacing == dilation == 1 and (max(low, high) if size > 0 else max(low, 0) + max(high, 0)) < extent:
            continue  # where the tensor may be empty, that must leave no window either
        if size == DYNAMIC or count * extent > _MAX_TAPS:
            return False
        taps = (np.arange(count) * stride - low)[:, None] + np.arange(extent) * dilation
        if not ((taps >= 0) & (taps < size * spacing) & (taps % spacing == 0)).any(axis=1).all():
            return False
    return True


class ReadSizeOfStored(Pattern[hlo.GetDimensionSizeOp]):
    """A size that is read of the real values would keep the old dequantize alive."""

    root = hlo.GetDimensionSizeOp

    def match(self, op: hlo.GetDimensionSizeOp) -> Value | Declined:
        source = _decoded(op.operand)
        return _NOT_DEQUANTIZED if source is None else source[0]

    def rewrite(self, op: hlo.GetDimensionSizeOp, found: Value, build: Builder) -> Value:
        return build.like(op, [found], [op.result.type]).output


@dataclass(frozen=True)
class SinkDequantize(Pass):
    """Move each dequantize, and the converts after it, below data movement and max pooling."""

    name: ClassVar[str] = "qdq-sink-dequantize"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        apply_patterns(module, (SinkBelowMovement(), SinkBelowMaxPool(), ReadSizeOfStored()), journal)
