"""Whether a dot or convolution can multiply the stored integers of its operands, and apply their scales after."""

from __future__ import annotations

from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import i64
from qdq_dialect.ir import type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.values import storage_magnitude


def why_scales_stay_inside(product: Contraction, lhs: TensorType, rhs: TensorType) -> str | None:
    """Why the scales cannot be taken out of `product`, with operands of these types; `None` if they can."""
    result = type_of(product.output).element
    if not isinstance(result, QuantizedType) and not result.is_float:
        return f"the result is {result}, which is neither quantized nor a float"
    geometry = product.geometry
    bound, quantized_count = geometry.depth, 0
    for name, element, side in zip(("lhs", "rhs"), (lhs.element, rhs.element), geometry.operands, strict=True):
        if isinstance(element, QuantizedType):
            if len(element.scales) > 1 and element.axis not in side.kept:
                return f"the scale of the {name} varies along dimension {element.axis}, which is summed over"
            bound *= storage_magnitude(element)
            quantized_count += 1
        elif not element.is_float:
            return f"the {name} is {element}, which is neither quantized nor a float"
    if not quantized_count:
        return "neither operand is quantized"
    return "the sum may not fit i64" if quantized_count == 2 and bound > i64.max else None
