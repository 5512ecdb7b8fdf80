"""Ops on constants. A broadcast stays a broadcast, and a weight stays as narrow as it was stored."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, blocks_of, element_of, ops_of, producer, quantized, shape_of, type_of, users
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import SMALL, constant_array, viewed
from qdq_dialect.stablehlo.views import BROADCASTS, VIEWS, keeps_quantization
from qdq_passes.analysis.movement import MOVEMENTS, follow_axis, moved_element
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant

LARGE = 1 << 14
"""A constant of more elements is worth keeping once only, and in the type that it has."""

_REDUCTIONS = (hlo.ReduceOp, hlo.ReduceWindowOp)
_WHOLE_ARRAY_OPS: tuple[type[Op], ...] = (
    *(kind for kind in MOVEMENTS if kind not in VIEWS),
    *_REDUCTIONS,
    *(hlo.BitcastConvertOp, hlo.DotGeneralOp, hlo.DotOp, hlo.ConvolutionOp, hlo.ScatterOp, hlo.SortOp, hlo.MapOp),
    *(hlo.BatchNormInferenceOp, hlo.SelectAndScatterOp),
)

_NOT_CONSTANT = Declined("an operand is not a constant")
_GROWS = Declined("the result would take more room than the operands")
_UNDOES_QUANTIZATION = Declined("it would undo the quantization of a weight")
_DUPLICATES = Declined("a large operand has other users, so it would be stored twice")


class Known(NamedTuple):
    array: Array
    """Compact."""
    source: Value
    """The constant that holds the data."""
    sizes: Value | None = None
    """The shape at run time, of a constant that is broadcast to a dynamic one."""


def is_known(value: Value) -> bool:
    """Whether `value` is in one of the forms that folding leaves: a constant or a short iota, broadcast or not."""
    op = producer(value)
    if isinstance(op, BROADCASTS):
        op = producer(op.inputs[0]) if keeps_quantization(op.inputs[0], value) else None
    if type(op) is hlo.IotaOp:
        return shape_of(op.result)[op.iota_dimension.data] <= SMALL and not op.result.type.has_quantized
    return type(op) is hlo.ConstantOp


def known(value: Value) -> Known:
    op = producer(value)
    if isinstance(op, hlo.ConstantOp):
        return Known(compact(op.array), value)
    if isinstance(op, hlo.IotaOp):
        sizes = [size if dim == op.iota_dimension.data else 1 for dim, size in enumerate(shape_of(value))]
        return Known(np.arange(prod(sizes)).astype(type_of(value).stored.dtype).reshape(sizes), value)
    assert op is not None
    inner = known(op.inputs[0])
    array = viewed(op, inner.array)
    assert array is not None
    return Known(array, inner.source, op.output_dimensions if isinstance(op, hlo.DynamicBroadcastInDimOp) else None)


class FoldView(Pattern[Op]):
    """Reshape, transpose, slice or reverse the data of a constant. A splat takes any shape."""

    root = VIEWS

    def match(self, op: Op) -> Array | Declined:
        operand, result = op.inputs[0], op.results[0]
        if not is_known(operand) or not _is_static(result) or not keeps_quantization(operand, result):
            return _NOT_CONSTANT
        source = known(operand)
        if isinstance(op, BROADCASTS) and source.array.size not in (1, type_of(result).size):
            return _GROWS
        array = viewed(op, source.array)
        if array is None:
            return _GROWS
        return _DUPLICATES if _has_other_copies(source, array.size) else array

    def rewrite(self, op: Op, found: Array, build: Builder) -> Value:
        return build_constant(build, found, type_of(op.output))


class FoldViewOfWeight(Pattern[Op]):
    """The same behind a dequantize, which then comes last. A slice may cut the quantized dimension too."""

    root = (hlo.ReshapeOp, hlo.TransposeOp, hlo.SliceOp, hlo.ReverseOp)

    def match(self, op: Op) -> tuple[Array, QuantizedType] | Declined:
        dequantize = producer(op.inputs[0])
        if type(dequantize) is not hlo.UniformDequantizeOp or not is_known(dequantize.operand):
            return _NOT_CONSTANT
        if not _is_static(op.output) or not type_of(op.output).size:
            return Declined("the result is dynamic or empty")
        source, element = known(dequantize.operand), quantized(dequantize.operand)
        assert element is not None
        array, element = viewed(op, source.array), _viewed_element(op, element)
        if array is None or element is None:
            return Declined("the quantized dimension does not survive")
        if _has_other_copies(source, array.size) or _has_other_copies(source._replace(source=op.inputs[0]), array.size):
            return _DUPLICATES
        return array, element

    def rewrite(self, op: Op, found: tuple[Array, QuantizedType], build: Builder) -> Value:
        array, element = found
        stored = build_constant(build, array, type_of(op.output).with_element(element))
        return build.make(hlo.UniformDequantizeOp, [stored], type_of(op.output)).value


def _viewed_element(op: Op, element: QuantizedType) -> QuantizedType | None:
    axis = element.axis
    if axis is None or not isinstance(op, hlo.SliceOp | hlo.ReverseOp):
        return moved_element(op, element)
    if isinstance(op, hlo.SliceOp):
        cut = slice(op.start_indices.data[axis], op.limit_indices.data[axis], op.strides.data[axis])
    else:
        cut = slice(None, None, -1 if follow_axis(op, axis) is None else 1)
    return element.replace(scales=element.scales[cut], zero_points=element.zero_points[cut])


class FoldElementwise(Pattern[Op]):
    """Compute on the data behind the broadcasts, and broadcast the result."""

    root = hlo.ElementwiseOp

    def match(self, op: Op) -> tuple[Array, Value | None] | Declined:
        if not all(map(is_known, op.inputs)):
            return _NOT_CONSTANT
        operands, type = [known(operand) for operand in op.inputs], type_of(op.output)
        sizes = next((operand.sizes for operand in operands if operand.sizes is not None), None)
        if sizes is None and not type.is_static:
            return Declined("the type of the result is dynamic")
        if _undoes_quantization(op) or (isinstance(op, hlo.ConvertOp) and _widens_weight(op, operands[0].array)):
            return _UNDOES_QUANTIZATION
        if not isinstance(op, hlo.UniformQuantizeOp) and any(map(_is_needed_at_run_time, operands)):
            return _DUPLICATES
        array = _evaluate_elementwise(op, [operand.array for operand in operands])
        return array if isinstance(array, Declined) else (array, sizes)

    def rewrite(self, op: Op, found: tuple[Array, Value | None], build: Builder) -> Value:
        return build_constant(build, found[0], type_of(op.output), found[1])


class QuantizeWeight(Pattern[hlo.UniformQuantizeOp]):
    """A quantize leaves less than it finds, so it also folds through steps that are too costly to fold alone."""

    root = hlo.UniformQuantizeOp

    def match(self, op: hlo.UniformQuantizeOp) -> Array | Declined:
        source = producer(op.operand)
        dequantize = source if isinstance(source, hlo.UniformDequantizeOp) else None
        array = constant_array(op.operand if dequantize is None else dequantize.operand)
        if array is None or not _is_static(op.result):
            return _NOT_CONSTANT
        real = array if dequantize is None else _evaluate_elementwise(dequantize, [array])
        return real if isinstance(real, Declined) else _evaluate_elementwise(op, [real])

    def rewrite(self, op: hlo.UniformQuantizeOp, found: Array, build: Builder) -> Value:
        return build_constant(build, found, type_of(op.result))


class FoldWholeArrays(Pattern[Op]):
    """Any other op that has one meaning on every back end and is sure to end."""

    root = (*_WHOLE_ARRAY_OPS, UnknownOp)

    def match(self, op: Op) -> Sequence[Array] | Declined:
        if not op.inputs or not all(map(is_known, op.inputs)):
            return _NOT_CONSTANT
        if op.has_effects or not op.outputs or not all(map(_is_static, op.inputs + op.outputs)):
            return Declined("it has effects or dynamic shapes")
        if _undoes_quantization(op):
            return _UNDOES_QUANTIZATION
        operands = [known(operand) for operand in op.inputs]
        held, size = sum(operand.array.size for operand in operands), sum(type_of(r).size for r in op.outputs)
        read = sum(type_of(operand).size for operand in op.inputs)
        if size > max(held, SMALL) or read > max(2 * held, LARGE):
            return _GROWS
        if any(_has_other_copies(operand, size) for operand in operands):
            return _DUPLICATES
        if op.regions and not _has_simple_regions(op, read):
            return Declined("a region uses outside values, or would take long to run")
        return _evaluate(op, [np.broadcast_to(k.array, shape_of(v)) for k, v in zip(operands, op.inputs, strict=True)])

    def rewrite(self, op: Op, found: Sequence[Array], build: Builder) -> list[Value]:
        return [build_constant(build, array, type_of(result)) for array, result in zip(found, op.outputs, strict=True)]


def _is_static(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.is_static


def _undoes_quantization(op: Op) -> bool:
    if not any(operand.type.has_quantized for operand in op.inputs):
        return False
    return not isinstance(op, hlo.CompareOp) and not all(result.type.has_quantized for result in op.outputs)


def _widens_weight(op: hlo.ConvertOp, array: Array) -> bool:
    """Producers also store weights as plain narrow integers or 8-bit floats."""
    before, after = type_of(op.operand).stored, type_of(op.result).stored
    if before.is_integer:  # a short vector of wide integers is a shape
        return (after.is_float or after.bits > before.bits) and array.size > (1 if before.bits <= 16 else SMALL)
    return after.bits > before.bits and array.size > (1 if before.is_float and before.bits <= 8 else LARGE)


def _has_other_copies(operand: Known, size: int) -> bool:
    """Whether the users of a large constant would hold more than it does, if each took `size` elements of its own."""
    return size > SMALL and operand.array.size > LARGE and size * len(users(operand.source)) > operand.array.size


def _is_needed_at_run_time(operand: Known) -> bool:
    """Arithmetic on a shared weight folds only if the rest of it can: `w / max(abs(w))` leaves one constant."""
    if operand.array.size <= LARGE:
        return False
    return any(
        not isinstance(user, (hlo.ElementwiseOp, hlo.GetDimensionSizeOp, *_REDUCTIONS, *VIEWS))
        or not all(map(_may_be_constant, user.inputs))
        for user in users(operand.source)
    )


def _may_be_constant(value: Value, reach: int = 256) -> bool:
    """Whether a search of the nearest ops above `value` finds no argument."""
    stack, seen = [value], {value}
    while stack and len(seen) < reach:
        if (op := producer(stack.pop())) is None:
            return False
        stack.extend(operand for operand in op.inputs if operand not in seen)
        seen.update(op.inputs)
    return not stack


def _has_simple_regions(op: Op, elements: int) -> bool:
    for block in blocks_of(op):
        ops = ops_of(block)
        if elements > LARGE and (len(ops) > 2 or not isinstance(op, _REDUCTIONS)):
            return False
        for inner in ops:
            if not isinstance(inner, hlo.ElementwiseOp | hlo.ConstantOp | hlo.ReturnOp):
                return False
            if any(block not in (operand.owner, operand.owner.parent) for operand in inner.inputs):
                return False
    return True


def _evaluate_elementwise(op: Op, arrays: Sequence[Array]) -> Array | Declined:
    """A smaller twin of `op`, on compact arrays. Parameters per axis count as one more operand."""
    rank = type_of(op.output).rank
    elements = [element_of(value) for value in op.inputs + op.outputs]
    shapes = [array.shape for array in arrays]
    shapes += [e.parameters(rank)[0].shape for e in elements if isinstance(e, QuantizedType) and e.is_per_axis]
    try:
        shape = np.broadcast_shapes(*shapes, (1,) * rank)
    except ValueError:
        return Declined("the shapes disagree at run time")
    if prod(shape) > max(SMALL, *map(prod, shapes)):
        return _GROWS
    arrays = [np.broadcast_to(array, shape) if array.ndim else array for array in arrays]
    operands = Block(arg_types=[TensorType(a.shape, e) for a, e in zip(arrays, elements, strict=False)]).args
    results = _evaluate(op.make(operands, [TensorType(shape, elements[-1])], op.properties), arrays)
    return results if isinstance(results, Declined) else np.broadcast_to(results[0], shape)


def _evaluate(op: Op, arrays: Sequence[Array]) -> Sequence[Array] | Declined:
    from qdq_dialect.interpreter import evaluate  # slow to load, and most programs have nothing to compute

    try:
        return [np.asarray(result) for result in evaluate(op, arrays)]
    except Error as error:
        return Declined(error.message)


PATTERNS = (FoldView(), FoldViewOfWeight(), FoldElementwise(), QuantizeWeight(), FoldWholeArrays())
