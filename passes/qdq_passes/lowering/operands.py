"""Questions that several patterns ask about an op's operands and results."""

from collections.abc import Iterable, Sequence

from qdq_dialect.core.attribute_base import Type
from qdq_dialect.ir import Op, Value, element_of, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.rewriting import Declined
from qdq_passes.rewriting.conversion import storage_type


def all_quantized(values: Iterable[Value]) -> list[QuantizedType] | Declined:
    found = []
    for value in values:
        if (element := quantized(value)) is None:
            return Declined(f"{element_of(value)} is not quantized")
        found.append(element)
    return found


def same_parameters(a: QuantizedType, b: QuantizedType) -> bool:
    """Whether a stored integer means the same in both, wherever the axis lies. Their ranges may differ."""
    if a is b:
        return True
    if a.storage is not b.storage or len({len(a.scales), len(b.scales)} - {1}) > 1:
        return False
    if len(a.scales) == len(b.scales):
        return a.scales.tobytes() == b.scales.tobytes() and a.zero_points.tobytes() == b.zero_points.tobytes()
    return bool((a.scales == b.scales).all() and (a.zero_points == b.zero_points).all())


def unequal_parameters(elements: Sequence[QuantizedType]) -> Declined | None:
    first = elements[0]
    for other in elements[1:]:
        if not (same_parameters(first, other) and first.axis == other.axis):
            return Declined(f"the parameters differ: {brief(first)} and {brief(other)}")
    return None


def brief(element: QuantizedType) -> str:
    if element.is_per_axis:
        return f"{element.storage} with {len(element.scales)} scales along dimension {element.axis}"
    return f"{element.storage} with scale {element.scale:g} and zero point {element.zero_point}"


def stored_result_types(op: Op) -> list[Type]:
    return [storage_type(type_of(result)) for result in op.outputs]
