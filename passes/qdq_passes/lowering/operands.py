"""Questions that several patterns ask about an op's operands and results."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.ir import Op, Value, element_of, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.rewriting import Declined
from qdq_passes.rewriting.conversion import storage_type


def all_quantized(values: Iterable[Value]) -> list[QuantizedType] | Declined:
    """The element type of each value, if they are all quantized."""
    found = []
    for value in values:
        element = quantized(value)
        if element is None:
            return Declined(f"{element_of(value)} is not quantized")
        found.append(element)
    return found


def same_parameters(a: QuantizedType, b: QuantizedType) -> bool:
    """Whether a stored integer means the same in both, wherever the axis lies. Their ranges may differ."""
    if a is b:
        return True
    if a.storage is not b.storage:
        return False
    if len(a.scales) == len(b.scales):
        return a.scales.tobytes() == b.scales.tobytes() and a.zero_points.tobytes() == b.zero_points.tobytes()
    has_one_channel = 1 in (len(a.scales), len(b.scales))
    return has_one_channel and bool((a.scales == b.scales).all() and (a.zero_points == b.zero_points).all())


def unequal_parameters(elements: Sequence[QuantizedType]) -> Declined | None:
    """The reason to decline, unless a stored integer means the same in all of `elements`."""
    for first, second in pairwise(elements):
        if not (same_parameters(first, second) and first.axis == second.axis):
            one, other = told_apart(first, second)
            return Declined(f"the parameters differ: {one} and {other}")
    return None


def told_apart(a: QuantizedType, b: QuantizedType) -> tuple[str, str]:
    """Two types in a few words each. Where those would be the same, they give the first channel that differs."""
    if _in_brief(a) != _in_brief(b):
        return _in_brief(a), _in_brief(b)
    channel = int(np.argmax((a.scales != b.scales) | (a.zero_points != b.zero_points)))
    return _with_channel(a, channel), _with_channel(b, channel)


def _in_brief(element: QuantizedType) -> str:
    if element.is_per_axis:
        return f"{element.storage} with {len(element.scales)} scales along dimension {element.axis}"
    return f"{element.storage} with scale {element.scale:g} and zero point {element.zero_point}"


def _with_channel(element: QuantizedType, channel: int) -> str:
    parameters = f"scale {float(element.scales[channel])!r} and zero point {element.zero_points[channel]}"
    return f"{element.storage} with {parameters}" + (f" in channel {channel}" if element.is_per_axis else "")


def stored_result_types(op: Op) -> list[Type]:
    return [storage_type(type_of(result)) for result in op.outputs]


def stored_data(constant: hlo.ConstantOp) -> DenseAttr:
    """The bytes of a quantized constant, under its storage type."""
    type = type_of(constant.output)
    return DenseAttr(constant.value.data, type.with_element(type.stored))
