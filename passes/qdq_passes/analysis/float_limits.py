"""What a float type can hold of a quantized one."""

from __future__ import annotations

import numpy as np

from qdq_dialect.builtin.types import Element
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant import QuantizedType


def real_range(element: QuantizedType, rank: int) -> tuple[Array, Array]:
    """The least and greatest real value, in f64, shaped to broadcast against an array of `rank`."""
    scales, zero_points = element.parameters(rank)
    return (element.storage_min - zero_points) * scales, (element.storage_max - zero_points) * scales


def fits(element: QuantizedType, real: ScalarType) -> bool:
    """Whether each value of `element` is finite in `real`."""
    steps = np.maximum(abs(element.storage_min - element.zero_points), abs(element.storage_max - element.zero_points))
    return bool((steps * element.scales).max() <= float(limits_of(real).max))


def survives_round_trip(element: Element) -> bool:
    """Whether dequantizing to the expressed type and quantizing again is sure to give each integer back."""
    if not isinstance(element, QuantizedType):
        return True
    limits = limits_of(element.expressed)
    has_digits = element.bits + 2 <= limits.nmant
    return bool(has_digits and element.scales.min() >= float(limits.tiny) and fits(element, element.expressed))


def limits_of(real: ScalarType) -> np.finfo[np.floating]:
    if real.dtype.kind == "f" and real.bits >= 16:
        return np.finfo(real.dtype)
    import ml_dtypes  # slow to load

    limits: np.finfo[np.floating] = ml_dtypes.finfo(real.dtype)
    return limits
