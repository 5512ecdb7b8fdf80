"""Holding a user's array, a sample or a weight, to the type of its argument."""

from __future__ import annotations

import re
import sys
from typing import Any

import numpy as np

from qdq.io.array_files import SampleError
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.checks import shapes_agree


def fits(shape: Shape, type: TensorType) -> bool:
    return shapes_agree(shape, type.shape)


def as_array(given: Any, what: str) -> Array:
    torch = sys.modules.get("torch")
    try:
        if torch is None or not isinstance(given, torch.Tensor):
            return np.asarray(given)
        if given.is_floating_point() and given.element_size() < 4:  # NumPy has no bf16, and f32 holds each value
            given = given.float()
        return np.asarray(given.numpy(force=True))
    except (ValueError, TypeError, NotImplementedError):
        raise SampleError(f"{what} is not an array") from None


def conformed(given: Any, type: TensorType, what: str) -> Array:
    """The array in the type's own dtype, if it is of the same kind and its values fit."""
    array, element = as_array(given, what), type.stored
    if not fits(array.shape, type):
        raise SampleError(f"{what} has shape {list(array.shape)}; expected {brief(type)}")
    if array.dtype.type is np.void and array.dtype.names is None:
        if array.itemsize != element.dtype.itemsize or element.dtype.isbuiltin == 1:
            cure = "save it as float32, or with safetensors"
            raise SampleError(f"{what} is raw bytes, as NumPy saves bf16 and fp8; expected {brief(type)}: {cure}")
        array = array.view(element.dtype)
    is_literal = element.is_float and array.dtype.kind == "i" and not hasattr(given, "dtype")
    if _kind(array.dtype) != _kind(element.dtype) and not is_literal:
        stored = f"its stored integers, {element.dtype}" if type.has_quantized else element.dtype
        raise SampleError(f"{what} is {array.dtype}; expected {stored}, for {brief(type)}")
    if element.is_integer and array.size:
        quantized = type.element if isinstance(type.element, QuantizedType) else None
        low, high = (quantized.storage_min, quantized.storage_max) if quantized else (element.min, element.max)
        array = array if array.dtype.kind in "iu" else array.astype(np.int8)
        outside = [value for value in (int(array.min()), int(array.max())) if not low <= value <= high]
        if outside:
            raise SampleError(f"{what} holds {outside[0]}; expected {low} to {high}, for {brief(type)}")
    if array.dtype == element.dtype:
        return array
    with np.errstate(all="ignore"):
        source = array.astype(np.float32) if element.is_float and array.dtype.isbuiltin == 2 else array
        narrowed = source.astype(element.dtype)
        if not element.is_integer:
            overflowed = source[np.isfinite(source) & ~np.isfinite(narrowed)]
            if overflowed.size:
                raise SampleError(f"{what} holds {overflowed[0]}, which does not fit in {element}")
    return narrowed


def _kind(dtype: np.dtype[Any]) -> tuple[bool, ...] | None:
    """What is equal for all bools, all integers, all floats and all complex numbers."""
    try:
        element = ScalarType.of(dtype)
    except Error:
        return None
    return element.is_bool, element.is_integer, element.is_float


def brief(type: TensorType) -> str:
    """The spelling of a type without a long list of scales: a per-axis type can have thousands."""
    return re.sub(r"\{[^}]{60,}\}", "{...}", str(type))
