"""`qdq-sink-dequantize`: move data as narrow integers, and dequantize it afterwards."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_passes.analysis import budgets
from qdq_passes.analysis.float_limits import survives_round_trip
from qdq_passes.analysis.movement import MOVEMENTS, data_operands, is_max_pool, moved_element
from qdq_passes.rewriting import Builder, Declined, Pattern, apply_patterns
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass

_NOT_DEQUANTIZED = Declined("the data does not come from a dequantize")


class Decoding(NamedTuple):
    """A dequantize and the converts after it."""

    element: QuantizedType
    floats: tuple[ScalarType, ...]
    """The element type after each of those ops."""

    def apply(self, stored: Value, result: TensorType, build: Builder) -> Value:
        """Build these ops on `stored`, in the shape of `result`."""
        dequantized, *converted = self.floats
        value = build.make(hlo.UniformDequantizeOp, [stored], result.with_element(dequantized)).value
        for element in converted:
            value = build.make(hlo.ConvertOp, [value], result.with_element(element)).value
        return value

    def decode(self, integer: int) -> Array:
        """The real value that these ops make of a stored integer, in f64."""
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
        nearest = round(steps)
        return nearest if self.decode(nearest).tobytes() == np.float64(number).tobytes() else None


def _decoded(value: Value) -> tuple[Value, Decoding] | None:
    """The quantized value behind `value`, and the ops that make `value` of it."""
    floats: list[ScalarType] = []
    op = producer(value)
    while isinstance(op, hlo.ConvertOp) and len(floats) < budgets.SUNK_CONVERTS and type_of(op.result).stored.is_float:
        floats.append(type_of(op.result).stored)
        op = producer(op.operand)
    if not isinstance(op, hlo.UniformDequantizeOp) or shape_of(op.operand) != shape_of(value):
        return None
    element = quantized(op.operand)
    assert element is not None
    return op.operand, Decoding(element, (type_of(op.result).stored, *reversed(floats)))


class Sinking(NamedTuple):
    """How an op reads quantized data in place of floats."""

    decoding: Decoding
    element: QuantizedType
    """The element type of its result."""
    operands: list[Value | int]
    """The quantized data, with a stored integer for each constant."""

    def stored_operands(self, op: Op, build: Builder) -> list[Value]:
        """All the operands of the new op: the quantized data, then the indices and shapes of `op`."""
        data = []
        for new, old in zip(self.operands, op.inputs, strict=False):
            if isinstance(new, int):
                new = build_constant(build, np.array(new), type_of(old).with_element(self.element))
            data.append(new)
        return [*data, *op.inputs[len(data) :]]


class SinkBelowMovement(Pattern[Op, Sinking]):
    """Move data before it is dequantized.

    All data operands must be decoded alike, or be constants that the quantized type holds exactly, such as 0.
    """

    root = MOVEMENTS

    def match(self, op: Op) -> Sinking | Declined:
        data = data_operands(op)
        sources = [_decoded(operand) for operand in data]
        decoding = next((source[1] for source in sources if source is not None), None)
        if decoding is None:
            return _NOT_DEQUANTIZED
        element = moved_element(op, decoding.element)
        if element is None:
            return Declined("the result would not be a valid per-axis type")
        operands: list[Value | int] = []
        for operand, source in zip(data, sources, strict=True):
            if source is not None and source[1] == decoding:
                operands.append(source[0])
                continue
            number = constant_number(operand) if type_of(operand).is_static else None
            integer = None if number is None else decoding.encode(number)
            if integer is None:
                return Declined("the operands are not of one quantized type")
            operands.append(integer)
        return Sinking(decoding, element, operands)

    def rewrite(self, op: Op, found: Sinking, build: Builder) -> Value:
        result = type_of(op.output)
        moved = build.like(op, found.stored_operands(op, build), [result.with_element(found.element)])
        build.inherit_attributes(op, moved.outputs)
        return found.decoding.apply(moved.output, result, build)


class SinkBelowMaxPool(Pattern[Op, Sinking]):
    """Take a maximum before dequantizing. Decoding is monotonic, so the greatest integer is the greatest value."""

    root = (hlo.ReduceWindowOp, hlo.ReduceOp)

    def match(self, op: Op) -> Sinking | Declined:
        source = _decoded(op.inputs[0])
        if source is None:
            return _NOT_DEQUANTIZED
        stored, decoding = source
        element = decoding.element
        if not is_max_pool(op) or type_of(op.output).element is not decoding.floats[-1]:
            return Declined("it is not a max pooling")
        if element.is_per_axis or not survives_round_trip(element):
            return Declined("a quantized maximum of this type is not valid, or not exact")
        least = decoding.decode(element.storage_min)
        if np.isnan(least):
            return Declined("a convert makes NaN of the least values, which would then be the maximum")
        initial = constant_number(op.inputs[1])
        if initial is None:
            return Declined("the initial value is not a constant")
        integer = decoding.encode(initial)
        if integer is None and initial <= least and _every_window_has_data(op):
            integer = element.storage_min
        if integer is None:
            return Declined("the initial value could be a result, and the quantized type does not hold it")
        return Sinking(decoding, element, [stored, integer])

    def rewrite(self, op: Op, found: Sinking, build: Builder) -> Value:
        result, body = type_of(op.output), build.reducer(hlo.MaximumOp, found.element)
        pooled = build.like(op, found.stored_operands(op, build), [result.with_element(found.element)], [body])
        build.inherit_attributes(op, pooled.outputs)
        return found.decoding.apply(pooled.output, result, build)


def _every_window_has_data(op: Op) -> bool:
    """Whether each result of a pooling or a reduction is sure to read an element, and not only the initial value."""
    shape = shape_of(op.inputs[0])
    if not isinstance(op, hlo.ReduceWindowOp):
        return all(shape[dim] > 0 for dim in op.get("dimensions"))
    counts = shapes.window(shape, op.window_dimensions.data, op.window)
    return all(_windows_have_data_along(op, dim, count) for dim, count in enumerate(counts))


def _windows_have_data_along(op: hlo.ReduceWindowOp, dim: int, count: int) -> bool:
    """Whether each of the `count` windows along `dim` covers an element, and not only padding or dilation holes."""
    size, extent = shape_of(op.inputs[0])[dim], op.window_dimensions.data[dim]
    window = op.window
    stride, (low, high) = window.strides[dim], window.padding[dim]
    spacing, dilation = window.base_dilations[dim], window.window_dilations[dim]
    if spacing == 1 and max(low, high) <= 0:
        return True
    # If the tensor may be empty, the padding of both ends is one run.
    longest_padding = max(low, high) if size > 0 else max(low, 0) + max(high, 0)
    if spacing == dilation == 1 and longest_padding < extent:
        return True
    if size == DYNAMIC or count * extent > budgets.POOLING_TAPS:
        return False
    taps = (np.arange(count) * stride - low)[:, None] + np.arange(extent) * dilation
    is_element = (taps >= 0) & (taps < size * spacing) & (taps % spacing == 0)
    return bool(is_element.any(axis=1).all())


class ReadSizeOfStored(Pattern[hlo.GetDimensionSizeOp, Value]):
    """Read a size from the quantized value. Reading it from the floats would keep the old dequantize alive."""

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
