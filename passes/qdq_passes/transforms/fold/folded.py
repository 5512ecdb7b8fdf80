"""The forms in which constant folding leaves a value: a constant or a short iota, broadcast or not."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import SMALL, viewed
from qdq_dialect.stablehlo.views import BROADCASTS, keeps_quantization


class Folded(NamedTuple):
    """The data of a value in one of those forms."""

    array: Array
    """Its elements, with size one along each dimension where they only repeat."""
    source: Value
    """The constant or iota that holds the data."""
    sizes: Value | None = None
    """The shape at run time, of a constant that is broadcast to a dynamic one."""


def is_folded(value: Value) -> bool:
    """Whether `value` is in one of those forms. It reads no data."""
    op = producer(value)
    if isinstance(op, BROADCASTS):
        op = producer(op.inputs[0]) if keeps_quantization(op.inputs[0], value) else None
    if type(op) is hlo.IotaOp:
        return shape_of(op.result)[op.iota_dimension.data] <= SMALL and not op.result.type.has_quantized
    return type(op) is hlo.ConstantOp


def read_folded(value: Value) -> Folded:
    """The data of a value that `is_folded`."""
    op = producer(value)
    if isinstance(op, hlo.ConstantOp):
        return Folded(compact(op.array), value)
    if isinstance(op, hlo.IotaOp):
        shape = [size if dim == op.iota_dimension.data else 1 for dim, size in enumerate(shape_of(value))]
        return Folded(np.arange(prod(shape)).astype(type_of(value).stored.dtype).reshape(shape), value)
    assert op is not None
    inner = read_folded(op.inputs[0])
    array = viewed(op, inner.array)
    assert array is not None
    sizes = op.output_dimensions if isinstance(op, hlo.DynamicBroadcastInDimOp) else None
    return Folded(array, inner.source, sizes)
