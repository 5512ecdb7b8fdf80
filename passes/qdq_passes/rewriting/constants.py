"""Building constants of any element type, quantized ones too, from the least data that holds them."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr, compact
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Value
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.whole_numbers import nearest_stored
from qdq_passes.rewriting.expression import ExprBuilder


def build_constant(build: ExprBuilder, array: Array, type: TensorType, sizes: Value | None = None) -> Value:
    """A constant, or a smaller one and a broadcast, from an array that is compact or has the whole shape.

    A dynamic `type` needs `sizes`, its shape at run time.
    """
    least = compact(array)
    if type.is_static and (least.size in (1, type.size) or not type.size):
        return _dense(build, least, type)
    element = type.element
    axis = element.axis if isinstance(element, QuantizedType) else None
    dims = [dim for dim, size in enumerate(least.shape) if size != 1 or dim == axis]
    if isinstance(element, QuantizedType) and axis is not None:  # each scale needs its own slice
        shape = (*least.shape[:axis], len(element.scales), *least.shape[axis + 1 :])
        least, element = np.broadcast_to(least, shape), element.replace(axis=dims.index(axis))
    source_type = TensorType([least.shape[dim] for dim in dims], element)
    source = _dense(build, least.reshape(source_type.shape), source_type)
    if type.is_static:
        return build.make(hlo.BroadcastInDimOp, [source], type, broadcast_dimensions=dims).value
    assert sizes is not None
    return build.make(hlo.DynamicBroadcastInDimOp, [source, sizes], type, broadcast_dimensions=dims).value


def _dense(build: ExprBuilder, array: Array, type: TensorType) -> Value:
    stored = type.stored
    array = array.astype(stored.dtype, copy=False) if array.dtype != stored.dtype else array
    if isinstance(type.element, QuantizedType) and type.element.signless:
        stored = ScalarType.integer(stored.bits)
        array = array.view(stored.dtype)
    return build.op(hlo.ConstantOp, (), (type,), value=DenseAttr.of(array, stored, type.shape)).output


def quantized_constant(build: ExprBuilder, real: Array, shape: Shape, element: QuantizedType) -> Value:
    """The constant nearest to `real`."""
    return build_constant(build, nearest_stored(real, element, len(shape)), TensorType(shape, element))
