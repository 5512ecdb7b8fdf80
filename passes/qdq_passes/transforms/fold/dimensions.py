"""Sizes that are known at compile time, and dynamic ops that turn out to be static."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import DYNAMIC, Shape, TensorType
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import Array, i64
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.stablehlo.views import keeps_quantization
from qdq_passes.analysis.float_limits import survives_round_trip
from qdq_passes.analysis.movement import moves_data
from qdq_passes.analysis.sizes import known_size, partly_known
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant

_NOT_KNOWN = Declined("it is known only at run time")
_INVALID = Declined("the constant operands contradict the types")


class FoldStaticSize(Pattern[hlo.GetDimensionSizeOp]):
    root = hlo.GetDimensionSizeOp

    def match(self, op: hlo.GetDimensionSizeOp) -> int | Declined:
        size = known_size(op.operand, op.dimension.data)
        return size if 0 <= size <= type_of(op.result).stored.max else _NOT_KNOWN

    def rewrite(self, op: hlo.GetDimensionSizeOp, found: int, build: Builder) -> Value:
        return build_constant(build, np.array(found), type_of(op.result))


class FoldStaticElements(Pattern[Op]):
    """The static sizes that are read out of a shape tensor in which others are dynamic."""

    root = (hlo.SliceOp, hlo.DynamicSliceOp, hlo.GatherOp)

    def match(self, op: Op) -> Array | Declined:
        found = partly_known(op.output)
        return found.elements if found is not None and found.is_known.all() else _NOT_KNOWN

    def rewrite(self, op: Op, found: Array, build: Builder) -> Value:
        return build_constant(build, found, type_of(op.output))


class StaticForm(NamedTuple):
    kind: type[Op]
    shape: Shape
    properties: dict[str, Any]


def _shape(value: Value) -> Shape:
    return shape_of(_uncast(value))


def _broadcast(op: hlo.DynamicBroadcastInDimOp, shape: Shape) -> StaticForm | None:
    dims = op.broadcast_dimensions.data
    if any(size not in (1, shape[dim]) for size, dim in zip(_shape(op.operand), dims, strict=True)):
        return None
    return StaticForm(hlo.BroadcastInDimOp, shape, {"broadcast_dimensions": dims})


def _reshape(op: hlo.DynamicReshapeOp, shape: Shape) -> StaticForm | None:
    return StaticForm(hlo.ReshapeOp, shape, {}) if type_of(_uncast(op.operand)).size in (DYNAMIC, prod(shape)) else None


def _iota(op: hlo.DynamicIotaOp, shape: Shape) -> StaticForm:
    return StaticForm(hlo.IotaOp, shape, dict(op.properties))


def _pad(op: hlo.DynamicPadOp, low: Shape, high: Shape, interior: Shape) -> StaticForm | None:
    shape = shapes.pad(_shape(op.operand), low, high, interior)
    if min(interior, default=0) < 0 or any(new < 0 <= old for old, new in zip(_shape(op.operand), shape, strict=True)):
        return None
    return StaticForm(
        hlo.PadOp, shape, {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
    )


def _slice(op: Op, start: Shape, limit: Shape, strides: Shape) -> StaticForm | None:
    shape = _shape(op.inputs[0])
    for size, low, high, step in zip(shape, start, limit, strides, strict=True):
        if not 0 <= low <= high or high > size != DYNAMIC or step < 1:
            return None
    properties = {"start_indices": start, "limit_indices": limit, "strides": strides}
    return StaticForm(hlo.SliceOp, shapes.slice(shape, start, limit, strides), properties)


def _gather(op: hlo.DynamicGatherOp, sizes: Shape) -> StaticForm | None:
    shape, dims = _shape(op.operand), op.dimension_numbers.data
    if any(size < 0 or size > whole != DYNAMIC for size, whole in zip(sizes, shape, strict=True)):
        return None
    if any(sizes[dim] > 1 for dim in dims.collapsed_slice_dims + dims.operand_batching_dims):
        return None
    shape = shapes.gather(shape, _shape(op.start_indices), dims, sizes)
    return StaticForm(hlo.GatherOp, shape, op.properties | {"slice_sizes": sizes})


def _convolution(op: hlo.DynamicConvOp, padding: Shape) -> StaticForm:
    pairs = tuple(zip(padding[::2], padding[1::2], strict=True))
    groups = op.feature_group_count.data, op.batch_group_count.data
    window = op.window._replace(padding=pairs)
    shape = shapes.convolution(_shape(op.lhs), _shape(op.rhs), op.dimension_numbers.data, window, *groups)
    properties = op.properties | {"padding": DenseAttr.of(np.reshape(padding, (-1, 2)), i64)}
    return StaticForm(hlo.ConvolutionOp, shape, properties)


# How many leading operands stay, and the static form for the values of the others.
_STATIC_FORMS: dict[type[Op], tuple[int, Callable[..., StaticForm | None]]] = {
    hlo.DynamicBroadcastInDimOp: (1, _broadcast),
    hlo.DynamicReshapeOp: (1, _reshape),
    hlo.DynamicIotaOp: (0, _iota),
    hlo.DynamicPadOp: (2, _pad),
    hlo.RealDynamicSliceOp: (1, _slice),
    hlo.DynamicGatherOp: (2, _gather),
    hlo.DynamicConvOp: (2, _convolution),
}
_TAKE_ANY_SIZE = (hlo.PadOp, hlo.GatherOp, hlo.ConvolutionOp)


class MakeStatic(Pattern[Op]):
    """A dynamic op whose shape operands are constants. If its users expect a dynamic type, a cast gives them one."""

    root = tuple(_STATIC_FORMS)

    def match(self, op: Op) -> tuple[StaticForm, TensorType] | Declined:
        kept, static_form = _STATIC_FORMS[type(op)]
        if moves_data(op) and not keeps_quantization(op.inputs[0], op.output):
            return Declined("the quantization changes, which the static op does not allow")
        constants = []
        for operand in op.inputs[kept:]:
            if (array := constant_array(operand)) is None or not type_of(operand).is_static:
                return _NOT_KNOWN
            constants.append(tuple(np.broadcast_to(array, shape_of(operand)).ravel().tolist()))
        form, declared = static_form(op, *constants), type_of(op.output)
        if form is None or len(form.shape) != declared.rank:
            return _INVALID
        if form.kind not in _TAKE_ANY_SIZE and min(form.shape, default=0) < 0:
            return _INVALID
        if any(a != b and DYNAMIC not in (a, b) for a, b in zip(form.shape, declared.shape, strict=True)):
            return _INVALID
        refined = _refined(declared, tuple(map(max, form.shape, declared.shape)))
        return refined if isinstance(refined, Declined) else (form, refined)

    def rewrite(self, op: Op, found: tuple[StaticForm, TensorType], build: Builder) -> Value:
        form, type = found
        operands = [_uncast(operand) for operand in op.inputs[: _STATIC_FORMS[op.__class__][0]]]
        return _cast(build, build.make(form.kind, operands, type, **form.properties).value, type_of(op.output))


class FixSliceStart(Pattern[hlo.DynamicSliceOp]):
    """A `dynamic_slice` from constant indices, which it clamps into the operand."""

    root = hlo.DynamicSliceOp

    def match(self, op: hlo.DynamicSliceOp) -> list[int] | Declined:
        indices = [constant_array(index) for index in op.inputs[1:]]
        if not type_of(op.operand).is_static or any(index is None for index in indices):
            return _NOT_KNOWN
        room = np.subtract(shape_of(op.operand), op.slice_sizes.data).tolist()
        return [min(max(index.item(), 0), most) for index, most in zip(indices, room, strict=True) if index is not None]

    def rewrite(self, op: hlo.DynamicSliceOp, found: list[int], build: Builder) -> Value:
        limit = [start + size for start, size in zip(found, op.slice_sizes.data, strict=True)]
        edges = {"start_indices": found, "limit_indices": limit, "strides": [1] * len(found)}
        return build.make(hlo.SliceOp, [op.operand], type_of(op.result), **edges).value


class MoveCastDown(Pattern[Op]):
    """An elementwise op on static operands that were only cast to a dynamic type is static itself."""

    root = hlo.ElementwiseOp

    def match(self, op: Op) -> TensorType | Declined:
        declared = type_of(op.results[0])
        if declared.is_static or _uncast(op.output) is not op.output:
            return _NOT_KNOWN
        sources = [_uncast(operand) for operand in op.inputs]
        found = {shape_of(source) for source in sources} - {()}
        if len(found) != 1 or DYNAMIC in (shape := found.pop()):
            return _NOT_KNOWN
        if any(size not in (DYNAMIC, static) for size, static in zip(declared.shape, shape, strict=True)):
            return _INVALID
        return _refined(declared, shape)

    def rewrite(self, op: Op, found: TensorType, build: Builder) -> Value:
        static = build.like(op, [_uncast(operand) for operand in op.inputs], [found]).output
        return _cast(build, static, type_of(op.output))


def _refined(declared: TensorType, shape: Shape) -> TensorType | Declined:
    if shape == declared.shape:
        return declared
    if declared.encoding is not None and DYNAMIC in shape:
        return Declined("the bounds would be lost")
    refined = declared.with_shape(shape)
    try:
        refined.check_quantized_axis()
    except VerifyError:
        return _INVALID
    if declared.has_quantized and not survives_round_trip(declared.element):
        return Declined("no op casts this quantized type exactly")
    return refined


def _cast(build: Builder, value: Value, type: TensorType) -> Value:
    """A convert changes what a type knows of the shape. For a quantized type, a quantize to itself does."""
    if value.type is type:
        return value
    return build.make(hlo.UniformQuantizeOp if type.has_quantized else hlo.ConvertOp, [value], type).value


def _uncast(value: Value) -> Value:
    """The static value behind a cast, or else `value`."""
    op = producer(value)
    if not isinstance(op, hlo.ConvertOp | hlo.UniformQuantizeOp):
        return value
    source = type_of(op.operand)
    if not source.is_static or source.element is not type_of(value).element:
        return value
    element = quantized(value)
    return op.operand if element is None or survives_round_trip(element) else value


PATTERNS = (FoldStaticSize(), FoldStaticElements(), MakeStatic(), FixSliceStart(), MoveCastDown())
