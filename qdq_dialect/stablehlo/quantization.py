"""Constraints on quantized types that several ops share."""

from math import prod

import numpy as np

from qdq_dialect.builtin.types import Element
from qdq_dialect.ir import Op, Value, element_of, quantized, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.checks import Ints, sizes_agree, storages_agree


def expressed_of(value: Value) -> Element:
    """The element type, or the float that a quantized one stands for."""
    element = element_of(value)
    return element.expressed if isinstance(element, QuantizedType) else element


def check_same_parameters(op: Op) -> None:
    """Moving data changes no scale or zero point."""
    before, after = quantized(op.inputs[0]), quantized(op.output)
    if before is None or after is None or before.is_per_axis != after.is_per_axis:
        return
    if before is not after and before.replace(axis=after.axis) is not after:
        raise op.fault("C1", f"the quantization parameters of {before} and {after} differ")


def check_reshaped_axis(op: Op) -> None:
    """Each element keeps its scale."""
    before, after = quantized(op.inputs[0]), quantized(op.output)
    if before is None or after is None or before.axis is None or after.axis is None:
        return
    operand, result = type_of(op.inputs[0]), type_of(op.output)
    size = operand.shape[before.axis]
    new_size = result.shape[after.axis]
    if not sizes_agree(size, new_size):
        raise op.fault("C3", f"the quantization dimension goes from size {size} to {new_size}")
    outer, new_outer = prod(operand.shape[: before.axis]), prod(result.shape[: after.axis])
    if operand.is_static and result.is_static and outer != new_outer:
        raise op.fault("C3", f"the dimensions before the quantized one go from {outer} elements to {new_outer}")


def check_broadcast_axis(op: Op, dimensions: Ints) -> None:
    before, after = quantized(op.inputs[0]), quantized(op.output)
    if after is None or after.axis is None:
        return
    if before is None or before.axis is None:
        raise op.fault("C1", "the result is quantized per axis, and the operand is not")
    if after.axis != dimensions[before.axis]:
        raise op.fault("C6", f"the result is quantized along {after.axis}, not along {dimensions[before.axis]}")
    if shape_of(op.inputs[0])[before.axis] == 1:
        is_repeated = np.all(after.scales == before.scale) and np.all(after.zero_points == before.zero_point)
        if not is_repeated:
            raise op.fault("C6", f"{after} does not repeat the scale and zero point of {before}")


def check_quantized_product(op: Op, presence: str, first: int) -> None:
    """What dots and convolutions share: the constraint `presence`, and four that are numbered from `first`."""
    lhs, rhs, result = element_of(op.inputs[0]), element_of(op.inputs[1]), element_of(op.output)
    if not isinstance(rhs, QuantizedType):
        raise op.fault(presence, f"the rhs of a quantized op must be quantized, not {rhs}")
    if isinstance(lhs, QuantizedType) and isinstance(result, QuantizedType):
        if not storages_agree(lhs, rhs):
            raise op.fault(f"C{first}", f"the storage types of {lhs} and {rhs} differ")
        if not lhs.expressed is rhs.expressed is result.expressed:
            expressed = f"{lhs.expressed}, {rhs.expressed} and {result.expressed}"
            raise op.fault(f"C{first + 1}", f"the expressed types {expressed} differ")
        if result.is_per_axis and not rhs.is_per_axis:
            raise op.fault(f"C{first + 2}", "the result is quantized per axis, and the rhs is not")
    elif lhs.has_quantized or result.has_quantized:
        raise op.fault(presence, f"only one of the lhs, {lhs}, and the result, {result}, is quantized")
    elif not lhs is rhs.expressed is result:
        raise op.fault(f"C{first + 3}", f"the lhs, {lhs}, and the result, {result}, must be {rhs.expressed}")
