"""From the attributes of a producer's op to a quantized type. What cannot be one raises an `Error` that says why."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from qdq_dialect.builtin.attributes import ArrayAttr, BoolAttr, FloatAttr, IntAttr, StringAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.float_limits import limits_of
from qdq_passes.rewriting import Declined

OTHER = Declined("it is no spelling of quantization")
"""The one reason to decline that gives no warning."""

_INTEGER_NAME = re.compile(r"(u|ui|uint|i|si|int)(\d+)")
_STORAGE_BITS = (2, 4, 8, 16, 32)


def read_type(attributes: Mapping[str, Any], real: TensorType, carrier: ScalarType | None) -> QuantizedType:
    """The type for the float tensor `real`. Its storage is that which the attributes name, or else `carrier`."""
    storage = storage_type(attributes.get("storage_type", attributes.get("dtype") if carrier is None else carrier))
    scales = _numbers(attributes, "scale")
    if not scales.size:
        raise Error("its scale is computed at run time")
    zero_points = _numbers(attributes, "zero_point")
    if not zero_points.size:
        zero_points = np.zeros(1)
    if (zero_points != np.round(zero_points)).any():
        raise Error("its zero point is not an integer")
    if 1 not in (scales.size, zero_points.size) and scales.size != zero_points.size:
        raise Error(f"it has {scales.size} scales and {zero_points.size} zero points")
    scales, zero_points = np.broadcast_arrays(scales, zero_points)
    axis = _integer(attributes, "quantization_dimension") if scales.size > 1 else None
    low = _integer(attributes, "storage_type_min", _integer(attributes, "storage_min", storage.min))
    high = _integer(attributes, "storage_type_max", _integer(attributes, "storage_max", storage.max))
    assert low is not None and high is not None
    if _integer(attributes, "narrow_range"):
        low = max(low, storage.min + 1)
    if axis is not None and -real.rank <= axis < 0:
        axis += real.rank
    element = QuantizedType(storage, scales, zero_points, expressed=real.stored, axis=axis, limits=(low, high))
    return checked(element, real)


def checked(element: QuantizedType, real: TensorType) -> QuantizedType:
    """`element`, if StableHLO takes it for the shape of `real`."""
    storage_type(element.storage)
    real.with_element(element).check_quantized_axis()
    low, high = element.storage_min, element.storage_max
    if not low <= element.zero_points.min() <= element.zero_points.max() <= high:
        raise Error(f"a zero point lies outside its storage range, {low} to {high}")
    limits = limits_of(element.expressed)
    if not float(limits.smallest_subnormal) <= element.scales.min() <= element.scales.max() <= float(limits.max):
        raise Error(f"a scale lies outside the range of {element.expressed}")
    return element


def storage_type(named: Any) -> ScalarType:
    """From a type or from a string, in any of the usual spellings."""
    if named is None:
        raise Error("it names no storage type")
    spelling = named.data if isinstance(named, StringAttr) else str(named)
    match = _INTEGER_NAME.fullmatch(spelling)
    if match is None or int(match[2]) not in _STORAGE_BITS:
        raise Error(f"its storage type is {spelling}, and a quantized type holds integers of 2, 4, 8, 16 or 32 bits")
    return ScalarType.integer(int(match[2]), unsigned=match[1].startswith("u"))


def _numbers(attributes: Mapping[str, Any], key: str) -> Array:
    """A vector, from a dense attribute, a list or one number. It is empty if the attribute is absent."""
    attribute = attributes.get(key, ArrayAttr(()))
    if isinstance(attribute, DenseAttr) and not attribute.type.stored.is_complex:
        if sum(size != 1 for size in attribute.type.shape) > 1:
            raise Error(f"its {key} varies along several dimensions, and StableHLO has no sub-channel types")
        return attribute.array.astype(np.float64).ravel()
    items = attribute.data if isinstance(attribute.data, tuple) else (attribute,)
    numbers = [item.data if isinstance(item, IntAttr | FloatAttr | BoolAttr) else item for item in items]
    if not all(isinstance(number, int | float) for number in numbers):
        raise Error(f"its {key} is not a number or a list of numbers")
    return np.array(numbers, np.float64)


def _integer(attributes: Mapping[str, Any], key: str, default: int | None = None) -> int | None:
    numbers = _numbers(attributes, key)
    if not numbers.size:
        return default
    if numbers.size > 1 or not float(numbers[0]).is_integer():
        raise Error(f"its {key} is not an integer")
    return int(numbers[0])
