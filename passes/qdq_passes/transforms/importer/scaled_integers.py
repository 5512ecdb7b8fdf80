"""Weights that a producer has spelled as arithmetic."""

from __future__ import annotations

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Value, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_array, constant_chain
from qdq_passes.analysis.float_limits import limits_of
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.transforms.importer.parameters import OTHER, checked, storage_type

_MAX_BITS = 16  # wider integers are positions or counts, and save no room


class ImportScaledIntegers(Pattern[hlo.MultiplyOp]):
    """`convert(w) * scale` and `(convert(w) - zero_point) * scale`, for an integer constant `w`.

    The zero point may also be subtracted in a wider integer type, before the convert.
    """

    root = hlo.MultiplyOp

    def match(self, op: hlo.MultiplyOp) -> tuple[Array, QuantizedType] | Declined:
        result = type_of(op.results[0])
        if not result.stored.is_float or not result.is_static or not result.size:
            return OTHER
        for steps, scale in (op.inputs, op.inputs[::-1]):
            weight, zero_point = _split_offset(steps)
            if (storage := _storage_of(weight)) is None:
                continue
            stored, scales = constant_array(weight), constant_array(scale)
            zero_points = np.zeros((1,) * result.rank) if zero_point is None else constant_array(zero_point)
            if stored is None or scales is None or zero_points is None:
                continue
            try:
                element = _element(storage, scales.astype(np.float64), zero_points.astype(np.float64), result.stored)
                return stored.astype(np.int32), checked(element, result)
            except Error as error:
                return Declined(error.message)
        return OTHER

    def rewrite(self, op: hlo.MultiplyOp, found: tuple[Array, QuantizedType], build: Builder) -> Value:
        stored, element = found
        weight = build_constant(build, stored, type_of(op.result).with_element(element))
        return build.make(hlo.UniformDequantizeOp, [weight], type_of(op.result)).value


def _split_offset(value: Value) -> tuple[Value, Value | None]:
    op = producer(value)
    if isinstance(op, hlo.ConvertOp) and isinstance(inner := producer(op.operand), hlo.SubtractOp):
        difference = type_of(inner.result)
        if difference.element is ScalarType("i32") and type_of(value).stored.bits >= 32:
            op = inner
    return (op.lhs, op.rhs) if isinstance(op, hlo.SubtractOp) else (value, None)


def _storage_of(value: Value) -> ScalarType | None:
    """The type of the narrow integer constant that `value` is, if each convert on the way is exact."""
    chain = constant_chain(value)
    source = type_of(chain[0].output) if chain else None
    if source is None or source.has_quantized or not source.stored.is_integer or source.size < 2:
        return None
    storage = source.stored
    is_exact = all(_holds(type_of(op.output).stored, storage) for op in chain)
    return storage if is_exact and storage.bits <= _MAX_BITS else None


def _holds(element: ScalarType, storage: ScalarType) -> bool:
    if element.is_float:
        return bool(storage.bits <= limits_of(element).nmant + 1)
    return element.is_integer and element.min <= storage.min and storage.max <= element.max


def _element(storage: ScalarType, scales: Array, zero_points: Array, expressed: ScalarType) -> QuantizedType:
    if (zero_points != np.round(zero_points)).any():
        raise Error("its zero point is not an integer")
    scales, zero_points = np.broadcast_arrays(_least(scales), _least(zero_points))
    axes = [dim for dim, size in enumerate(scales.shape) if size != 1]
    if len(axes) > 1:
        raise Error("its scale varies along several dimensions, and StableHLO has no sub-channel types")
    axis = axes[0] if axes else None
    return QuantizedType(storage_type(storage), scales.ravel(), zero_points.ravel(), expressed=expressed, axis=axis)


def _least(array: Array) -> Array:
    """Size one along each dimension where it is the same, though it was written out."""
    for dim in range(array.ndim):
        if (array == (first := array.take([0], dim))).all():
            array = first
    return compact(array)
