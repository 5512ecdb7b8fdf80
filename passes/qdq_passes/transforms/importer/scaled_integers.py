"""Weights that a producer has spelled as arithmetic."""

from __future__ import annotations

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType, i32
from qdq_dialect.ir import Value, element_of, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_array, constant_chain
from qdq_passes.analysis.float_limits import converts_exactly
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.transforms.importer.parameters import (
    NOT_QUANTIZATION,
    check_one_axis,
    check_zero_points,
    checked,
    read_storage_type,
)

_MAX_BITS = 16  # wider integers are positions or counts, and save no room


class ImportScaledIntegers(Pattern[hlo.MultiplyOp, tuple[Array, QuantizedType]]):
    """Read `convert(w) * scale` and `(convert(w) - zero_point) * scale` as a dequantize of the integer constant `w`.

    The zero point may also be subtracted in a wider integer type, before the convert.
    """

    root = hlo.MultiplyOp

    def match(self, op: hlo.MultiplyOp) -> tuple[Array, QuantizedType] | Declined:
        result = type_of(op.results[0])
        if not result.stored.is_float or not result.is_static or not result.size:
            return NOT_QUANTIZATION
        for steps, scale in (op.inputs, op.inputs[::-1]):
            weight, zero_point = _split_zero_point(steps)
            storage = _storage_of(weight)
            if storage is None:
                continue
            stored, scales = constant_array(weight), constant_array(scale)
            zero_points = np.zeros((1,) * result.rank) if zero_point is None else constant_array(zero_point)
            if stored is None or scales is None or zero_points is None:
                continue
            try:
                element = _quantized_type(storage, scales, zero_points, result.stored)
                return stored.astype(np.int32), checked(element, result)
            except Error as error:
                return Declined(error.message)
        return NOT_QUANTIZATION

    def rewrite(self, op: hlo.MultiplyOp, found: tuple[Array, QuantizedType], build: Builder) -> Value:
        stored, element = found
        weight = build_constant(build, stored, type_of(op.result).with_element(element))
        return build.make(hlo.UniformDequantizeOp, [weight], type_of(op.result)).value


def _split_zero_point(value: Value) -> tuple[Value, Value | None]:
    """The two operands of the subtraction that gives `value`, or else `value` and no zero point."""
    op = producer(value)
    if isinstance(op, hlo.ConvertOp) and element_of(op.operand) is i32 and type_of(value).stored.bits >= 32:
        op = producer(op.operand)
    return (op.lhs, op.rhs) if isinstance(op, hlo.SubtractOp) else (value, None)


def _storage_of(value: Value) -> ScalarType | None:
    """The type of the narrow integer constant that `value` is, if each convert on the way is exact."""
    chain = constant_chain(value)
    source = type_of(chain[0].output) if chain else None
    if source is None or source.has_quantized or not source.stored.is_integer or source.size < 2:
        return None
    storage = source.stored
    is_exact = all(converts_exactly(storage, type_of(op.output).stored) for op in chain)
    return storage if is_exact and storage.bits <= _MAX_BITS else None


def _quantized_type(storage: ScalarType, scales: Array, zero_points: Array, expressed: ScalarType) -> QuantizedType:
    """The type for scales and zero points that have the rank of the weight. It raises an `Error` if there is none."""
    scales, zero_points = scales.astype(np.float64), zero_points.astype(np.float64)
    check_zero_points(zero_points)
    scales, zero_points = np.broadcast_arrays(without_repeats(scales), without_repeats(zero_points))
    check_one_axis("scale", scales.shape)
    axis = next((dim for dim, size in enumerate(scales.shape) if size != 1), None)
    return QuantizedType(
        read_storage_type(storage), scales.ravel(), zero_points.ravel(), expressed=expressed, axis=axis
    )
