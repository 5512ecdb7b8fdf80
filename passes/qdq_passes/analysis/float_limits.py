"""The limits of float types: which quantized values, integers and narrower floats they can hold."""

from __future__ import annotations

import numpy as np

from qdq_dialect.builtin.types import Element
from qdq_dialect.core.scalars import Array, ScalarType, bf16, f16, f32, f64
from qdq_dialect.quant import QuantizedType

LEAST_F32_SCALE, GREATEST_F32_SCALE = 2.0**-100, 2.0**90
"""Beyond these scales, products leave the normal range of f32, and back ends flush subnormals to zero."""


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
    # The product and the quotient each round. Two spare bits keep their errors together under half a step.
    has_digits = element.bits + 2 <= limits.nmant
    has_normal_scales = element.scales.min() >= float(limits.tiny)
    return bool(has_digits and has_normal_scales and fits(element, element.expressed))


def converts_exactly(source: ScalarType, target: ScalarType) -> bool:
    """Whether `target` is known to hold every value of `source`."""
    if source is target:
        return True
    if source.is_integer and target.is_integer:
        return target.min <= source.min and source.max <= target.max
    if source.is_integer and target.is_float:
        return bool(source.bits <= limits_of(target).nmant + 1)
    return target in (f32, f64) and source in (bf16, f16, f32)


def limits_of(real: ScalarType) -> np.finfo[np.floating]:
    """`numpy.finfo`, also for the float types that NumPy lacks."""
    if real.dtype.kind == "f" and real.bits >= 16:
        return np.finfo(real.dtype)
    import ml_dtypes  # slow to load

    limits: np.finfo[np.floating] = ml_dtypes.finfo(real.dtype)
    return limits
