"""TOSA's elementwise ops, each in the layout that its largest operand has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.attributes import IntAttr, OpaqueAttr
from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.core.scalars import Array, ScalarType, i1, i8, i16, i32
from qdq_dialect.ir import Value, shape_of, type_of
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.targets.tosa.graph import MOST_DIMENSIONS, Graph, array_of, made_by
from qdq_passes.targets.tosa.tensors import Operand, Tensor, bounds_of, inverse, narrowest_for

PROPAGATE = OpaqueAttr("#tosa.nan_mode<PROPAGATE>")
_CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")


def storage_for(element: ScalarType) -> tuple[ScalarType, int]:
    """The type of TOSA that holds `element`, and what to add to it."""
    if element.is_bool:
        return i1, 0
    if not element.is_integer or element.bits > 32 or element.max > i32.max:
        advice = "; `qdq quantize --target tosa` gives every value a quantized type" if element.is_float else ""
        raise Unfit(f"TOSA's integer profile has no {element}{advice}")
    storage = next(type for type in (i8, i16, i32) if type.bits >= element.bits)
    return storage, 0 if intervals.fits((element.min, element.max), storage) else -storage.min


def as_tensor(graph: Graph, x: Operand) -> Tensor:
    """A constant takes the narrowest type."""
    if isinstance(x, Tensor):
        return x
    element = i1 if x.dtype == bool else narrowest_for(bounds_of(x))
    least = without_repeats(x)
    stored = Tensor.of(graph, graph.constant(least.ravel() if least.ndim > MOST_DIMENSIONS else least, element))
    return replace(stored.reshape(least.shape), shape=x.shape)


def settled(x: Tensor, element: ScalarType) -> Tensor:
    """With its number added and its clamp done, in `element`. What does not fit that wraps."""
    graph, value = x.graph, x.value
    if (x.element, x.offset, x.limits) == (element, 0, None):
        return x
    source = made_by(value, "rescale") if x.element is i32 and element in (i8, i16) else None
    is_zero_point = not x.offset or (element is i8 and i8.min <= x.offset <= i8.max)
    if source and source.get("scale32") and is_zero_point:  # no pattern lets the result of a rescale wrap
        value = graph.again(source, [*source.inputs[:4], graph.constant([x.offset], element)], element)
        return settled(x.computed(value).clamped(*x.bounds), element)
    if x.element is element is not i32 and x.limits and not x.offset:
        low, high = (IntAttr(limit, element) for limit in x.limits)
        return x.computed(graph.like("clamp", value, min_val=low, max_val=high, nan_mode=PROPAGATE))
    if x.offset or x.limits:
        value = _in_32_bits(x)
    return x.computed(
        value if type_of(value).stored is element else graph.op("cast", [value], shape_of(value), element)
    )


def _in_32_bits(x: Tensor) -> Value:
    """The `value` of `x` in i32, with its clamp done and its number added."""
    graph, wide = x.graph, settled(x.computed(x.value), i32)

    def with_number(name: str, value: Value, number: int, **properties: Any) -> Value:
        return graph.like(name, value, graph.constant(np.full((1,) * len(shape_of(value)), number), i32), **properties)

    value, (low, high) = wide.value, x.plus(-x.offset).bounds
    if low > x.element.min:
        value = with_number("maximum", value, low, nan_mode=PROPAGATE)
    if high < x.element.max:
        value = with_number("minimum", value, high, nan_mode=PROPAGATE)
    rest = x.offset
    while rest:  # numbers that were put off may add up to more than one constant holds
        part = min(max(rest, i32.min), i32.max)
        value = _with_bias(graph, value, np.array([part])) or with_number("add", value, part)
        rest -= part
    return value


def converted(x: Tensor, element: ScalarType) -> Tensor:
    """`x` as a value of the source's type `element`, in a type of TOSA that is no wider."""
    storage, offset = storage_for(element)
    fits = element is i32 or intervals.fits(x.bounds, element)
    if fits and x.element.bits <= storage.bits and x.element.is_bool == storage.is_bool:
        return x
    if not fits and element.bits != storage.bits:
        raise Unfit(f"TOSA cannot wrap to {element}")
    if offset and x.bounds[0] - offset < i32.min and not made_by(x.value, "rescale"):
        x = apply(x.graph, "bitwise_and", [x, np.broadcast_to(element.max, x.shape)])  # or `x - offset` may overflow
    return settled(x.plus(-offset), storage).plus(offset)


def in_one_type(
    graph: Graph, operands: Sequence[Operand], element: ScalarType
) -> tuple[list[Operand], ScalarType, int]:
    """Values of the source's type `element` in one type of TOSA; that type; and what to add to it."""
    storage, offset = storage_for(element)
    stored = [settled(x.plus(-offset), storage) if isinstance(x, Tensor) else _less(x, offset) for x in operands]
    return stored, storage, offset


def _less(constant: Array, number: int) -> Array:
    return np.broadcast_to(without_repeats(constant).astype(np.int64) - number, constant.shape) if number else constant


def apply(
    graph: Graph,
    name: str,
    operands: Sequence[Operand],
    element: ScalarType = i32,
    result: ScalarType | None = None,
    extra: Sequence[Value] = (),
    **properties: Any,
) -> Tensor:
    """An op on operands in `element`, but for the condition of a select. `extra` operands follow them as they are."""
    if not any(isinstance(x, Tensor) for x in operands):
        operands = [as_tensor(graph, operands[0]), *operands[1:]]
    types = [i1 if name == "select" and not index else element for index in range(len(operands))]
    operands = [settled(x, type) if isinstance(x, Tensor) else x for x, type in zip(operands, types, strict=True)]
    lead = max((x for x in operands if isinstance(x, Tensor)), key=lambda x: prod(x.split))
    beside = [_beside(lead, x) for x in operands]
    keeps_layout = all(x is not None for x in beside)
    if not keeps_layout:
        moved = [x.transpose(lead.inverse_order) for x in operands]
        beside = [x.viewed() if isinstance(x, Tensor) else without_repeats(x) for x in moved]
    values = [
        graph.constant(x, type) if isinstance(x, np.ndarray) else x for x, type in zip(beside, types, strict=True)
    ]
    given = [value for value in values if value is not None]
    value = graph.op(
        name, [*given, *extra], np.broadcast_shapes(*map(shape_of, given)), result or element, **properties
    )
    return lead.computed(value) if keeps_layout else replace(lead.computed(value), split=shape_of(value))


def _beside(lead: Tensor, x: Operand) -> Value | Array | None:
    """`x`, if it is laid out as the `value` of `lead` is, or costs nothing to lay out so."""
    if not isinstance(x, Tensor):
        return lead.beside_value(x)
    return x.graph.reshape(x.value, shape_of(lead.value)) if (x.split, x.order) == (lead.split, lead.order) else None


def add(graph: Graph, a: Operand, b: Operand) -> Tensor:
    """A number is put off, and a constant for each channel joins the bias of a convolution."""
    x, other = (a, b) if isinstance(a, Tensor) else (as_tensor(graph, b), a)
    if not isinstance(other, Tensor):
        if without_repeats(other).size == 1:
            return x.plus(int(other.flat[0]))
        if not x.limits and (bias := x.per_channel(other)) is not None and (value := _with_bias(graph, x.value, bias)):
            return replace(x, value=value)
    return apply(graph, "add", [x, other])


def _with_bias(graph: Graph, value: Value, bias: Array) -> Value | None:
    if (narrowing := made_by(value, "rescale")) and not narrowing.get("scale32"):
        total = _with_bias(graph, narrowing.inputs[0], bias)
        return total and graph.again(narrowing, [total, *narrowing.inputs[1:]], i32)
    if (source := made_by(value, *_CONVOLUTIONS)) is None:
        return None
    (x, weights, old, *zero_points), wide = source.inputs, type_of(value).stored
    return graph.again(source, [x, weights, graph.constant(array_of(old) + bias, wide), *zero_points], wide)


def multiply(graph: Graph, a: Operand, b: Operand, shift: int = 0) -> Tensor:
    return apply(graph, "mul", [a, b], extra=[graph.constant([shift], i8)])


def with_zero_point(x: Tensor) -> tuple[Tensor, int] | None:
    """`x` as 8-bit integers less a zero point, if it is that."""
    if x.element is not i8 or not i8.min <= -x.offset <= i8.max:
        return None
    return settled(x.plus(-x.offset), i8), -x.offset


def rescale(x: Tensor, multiplier: Array, shift: Array, rounds_twice: bool = False) -> Tensor:
    """`x * multiplier / 2^shift` in i32. The constants have the shape of `x`."""
    multipliers, shifts = x.per_channel(multiplier), x.per_channel(shift)
    if multipliers is None or shifts is None:
        sizes = np.broadcast_shapes(without_repeats(multiplier).shape, without_repeats(shift).shape)
        order = sorted(range(len(sizes)), key=lambda dim: (sizes[dim] > 1, x.order[dim]))
        moved, count = x.whole().transpose(order), sum(size == 1 for size in sizes)
        flat = (*moved.shape[:count], prod(moved.shape[count:]))
        multiplier, shift = (constant.transpose(order).reshape(flat) for constant in (multiplier, shift))
        scaled = rescale(moved.moved(moved.reshape(flat).viewed()), multiplier, shift, rounds_twice)
        return scaled.reshape(moved.shape).transpose(inverse(order))
    x, zero_point = with_zero_point(x) or (settled(x, i16 if x.element is i16 and not x.offset else i32), 0)
    multipliers, shifts = np.broadcast_arrays(multipliers, shifts)
    return x.computed(rescaled(x.graph, x.value, i32, multipliers, shifts, zero_point, rounds_twice))


def rescaled(
    graph: Graph,
    x: Value,
    result: ScalarType,
    multiplier: ArrayLike = (2**30,),
    shift: ArrayLike = (30,),
    zero_point: int = 0,
    rounds_twice: bool = False,
    source: ScalarType | None = None,
) -> Value:
    """The op itself. A sum of 48 bits takes a multiplier of 16, and an unsigned type the middle as its zero point.

    TOSA's types have no sign, so `source` says if the bits of `x` are unsigned.
    """
    source, scale32 = source or type_of(x).stored, type_of(x).stored.bits <= 32
    signed = [ScalarType.integer(type.bits) for type in (source, result)]
    zero_points = [
        signed[0].min if source.is_unsigned else zero_point,
        signed[1].min if result.is_unsigned else 0,
    ]
    constants = [graph.constant(multiplier, i32 if scale32 else i16), graph.constant(shift, i8)]
    return graph.op(
        "rescale",
        [x, *constants, *(graph.constant([point], type) for point, type in zip(zero_points, signed, strict=True))],
        shape_of(x),
        signed[1],
        scale32=scale32,
        rounding_mode=OpaqueAttr(f"#tosa.rounding_mode<{'DOUBLE' if rounds_twice else 'SINGLE'}_ROUND>"),
        per_channel=np.size(multiplier) > 1,
        input_unsigned=source.is_unsigned,
        output_unsigned=result.is_unsigned,
    )


def interpolate(x: Tensor, knots: Array) -> Tensor:
    x = settled(x, i16)
    return x.computed(x.graph.op("table", [x.value, x.graph.constant(knots, i16)], shape_of(x.value), i32))


def look_up(index: Tensor, table: Array, element: ScalarType) -> Tensor | None:
    """`table[index]` as a TABLE, for an index of 8 bits and entries of up to 16."""
    storage, offset = storage_for(element)
    if index.element is not i8 or storage not in (i8, i16):
        return None
    graph, places = index.graph, np.clip(np.arange(i8.min, i8.max + 1) + index.offset, *index.bounds)
    entries = table.astype(np.int64)[places.clip(0, len(table) - 1)] - offset
    if storage is i8:
        return index.computed(graph.like("table", index.value, graph.constant(entries, i8))).plus(offset)
    # Each entry stands twice, so that no slope is too steep.
    at_knots = index.computed(rescaled(graph, index.value, i16, shift=[22]))
    fine = interpolate(at_knots, np.append(entries.repeat(2), entries[-1]))
    return index.computed(rescaled(graph, fine.value, i16, shift=[37])).plus(offset)
