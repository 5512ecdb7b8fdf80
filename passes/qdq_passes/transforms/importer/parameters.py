"""From the attributes of a producer's op to a quantized type. What cannot be one raises an `Error` that says why."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
from xdsl.ir import Attribute, Data

from qdq_dialect.builtin.attributes import ArrayAttr, BoolAttr, FloatAttr, IntAttr, StringAttr
from qdq_dialect.builtin.dense import DenseAttr, without_repeats
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis import budgets
from qdq_passes.rewriting import Declined

NOT_QUANTIZATION = Declined("it is no spelling of quantization")
"""The one reason to decline that gives no warning."""

_INTEGER_NAME = re.compile(r"(u|ui|uint|i|si|int)(\d{1,2})")
_STORAGE_BITS = (2, 4, 8, 16, 32)


class Unconvertible(Error):
    """An op spells quantization, but not in a way that StableHLO has. Its pattern declines with this message."""


def read_type(attributes: Mapping[str, Attribute], real: TensorType, integers: ScalarType | None) -> QuantizedType:
    """The quantized type that `attributes` give the float tensor `real`.

    `integers` is the element type of the op's other side, if that is not a float. It is the default for the storage.
    """
    dtype = attributes.get("dtype")
    storage = read_storage_type(attributes.get("storage_type", dtype if integers is None else integers))
    scales, zero_points = _scales_and_zero_points(attributes)
    axis = _integer(attributes, "quantization_dimension") if scales.size > 1 else None
    if axis is not None and -real.rank <= axis < 0:
        axis += real.rank
    names_range = dtype is not None and "storage_type" not in attributes and _INTEGER_NAME.fullmatch(_spelling(dtype))
    limits = storage_limits(attributes, read_storage_type(dtype) if names_range else storage, zero_points)
    if names_range and not storage.min <= limits[0] <= limits[1] <= storage.max:
        raise Unconvertible(f"its range, {limits[0]} to {limits[1]}, does not lie within {storage}")
    element = QuantizedType(storage, scales, zero_points, expressed=real.stored, axis=axis, limits=limits)
    return checked(element, real)


def _scales_and_zero_points(attributes: Mapping[str, Attribute]) -> tuple[Array, Array]:
    """Two vectors of one length."""
    scales = _numbers(attributes, "scale")
    if not scales.size:
        raise Unconvertible("its scale is computed at run time")
    zero_points = _numbers(attributes, "zero_point")
    if not zero_points.size:
        zero_points = np.zeros(1)
    check_zero_points(zero_points)
    if 1 not in (scales.size, zero_points.size) and scales.size != zero_points.size:
        raise Unconvertible(f"it has {scales.size} scales and {zero_points.size} zero points")
    scales, zero_points = np.broadcast_arrays(scales, zero_points)
    return scales, zero_points


def storage_limits(attributes: Mapping[str, Attribute], storage: ScalarType, zero_points: Array) -> tuple[int, int]:
    """The least and greatest stored integer. `storage` may be narrower than the tensor that holds them."""
    low = _integer(attributes, "storage_type_min", _integer(attributes, "storage_min", storage.min))
    high = _integer(attributes, "storage_type_max", _integer(attributes, "storage_max", storage.max))
    assert low is not None and high is not None
    # qwix calls every parameter narrow, even one whose real zero is the least integer, and then does not apply it.
    if _integer(attributes, "narrow_range") and zero_points.min() > storage.min:
        low = max(low, storage.min + 1)
    return low, high


def check_zero_points(zero_points: Array) -> None:
    if (zero_points != np.round(zero_points)).any():
        raise Unconvertible("its zero point is not an integer")


def check_one_axis(name: str, shape: Shape) -> None:
    """Refuse a scale or a zero point of this shape if it has an entry for each block, and not for each channel."""
    varying = [size for size in shape if size != 1]
    if len(varying) > 1:
        raise Unconvertible(f"its {name} varies along several dimensions, and StableHLO has no sub-channel types")


def type_of_arrays(
    storage: ScalarType, scales: Array, zero_points: Array, real: TensorType, limits: tuple[int, int] | None = None
) -> QuantizedType:
    """The quantized type for the float tensor `real`, from scales and zero points that broadcast against it."""
    check_zero_points(zero_points)
    scales, zero_points = np.broadcast_arrays(without_repeats(scales), without_repeats(zero_points))
    check_one_axis("scale", scales.shape)
    axis = next((dim for dim, size in enumerate(scales.shape) if size != 1), None)
    element = QuantizedType(
        storage, scales.ravel(), zero_points.ravel(), expressed=real.stored, axis=axis, limits=limits
    )
    return checked(element, real)


def checked(element: QuantizedType, real: TensorType) -> QuantizedType:
    """`element`, if StableHLO takes it for the shape of `real`."""
    read_storage_type(element.storage)
    real.with_element(element).check_quantized_axis()
    low, high = element.storage_min, element.storage_max
    if not low <= element.zero_points.min() <= element.zero_points.max() <= high:
        raise Unconvertible(f"a zero point lies outside its storage range, {low} to {high}")
    return element


def read_storage_type(named: Attribute | None) -> ScalarType:
    """The integer type that a type or a string names, in any of the usual spellings."""
    if named is None:
        raise Unconvertible("it names no storage type")
    spelling = _spelling(named)
    match = _INTEGER_NAME.fullmatch(spelling)
    if match is None or int(match[2]) not in _STORAGE_BITS:
        raise Unconvertible(
            f"its storage type is {spelling}, and a quantized type holds integers of 2, 4, 8, 16 or 32 bits"
        )
    return ScalarType.integer(int(match[2]), unsigned=match[1].startswith("u"))


def _spelling(named: Attribute) -> str:
    return named.data if isinstance(named, StringAttr) else str(named)


def _numbers(attributes: Mapping[str, Attribute], key: str) -> Array:
    array = read_array(attributes, key)
    check_one_axis(key, array.shape)
    return array.ravel()


def read_array(attributes: Mapping[str, Attribute], key: str) -> Array:
    """From a dense attribute, a list or one number. It is empty if the attribute is absent."""
    attribute = attributes.get(key, ArrayAttr(()))
    if isinstance(attribute, DenseAttr) and not attribute.type.stored.is_complex:
        if attribute.is_splat and attribute.type.size > budgets.PRECOMPUTED_ELEMENTS:
            raise Unconvertible(f"its {key} repeats one number more than {budgets.PRECOMPUTED_ELEMENTS:,} times")
        return attribute.array.astype(np.float64)
    items = attribute.data if isinstance(attribute, Data) and isinstance(attribute.data, tuple) else (attribute,)
    numbers = [item.data if isinstance(item, IntAttr | FloatAttr | BoolAttr) else item for item in items]
    if not all(isinstance(number, int | float) for number in numbers):
        raise Unconvertible(f"its {key} is not a number or a list of numbers")
    return np.array(numbers, np.float64)


def _integer(attributes: Mapping[str, Attribute], key: str, default: int | None = None) -> int | None:
    numbers = _numbers(attributes, key)
    if not numbers.size:
        return default
    if numbers.size > 1 or not float(numbers[0]).is_integer():
        raise Unconvertible(f"its {key} is not an integer")
    return int(numbers[0])
