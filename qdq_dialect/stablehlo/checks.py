"""Constraints that many ops share. Each takes the label that the constraint has for the op in the specification."""

from collections.abc import Sequence

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import DYNAMIC, Element, Shape, TensorType, spell_types
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.ir import Op, Value, element_of, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.shapes import Ints as Ints

_MOST_SIZES = 1 << 16  # a longer constant holds no shape, and may be a splat that is too large to list


def spell_shape(shape: Ints) -> str:
    return f"[{', '.join('?' if size == DYNAMIC else str(size) for size in shape)}]"


def sizes_agree(a: int, b: int) -> bool:
    return a == b or DYNAMIC in (a, b)


def shapes_agree(a: Ints, b: Ints) -> bool:
    return a == b or (len(a) == len(b) and all(map(sizes_agree, a, b)))


def is_at_most(size: int, limit: int) -> bool:
    """Whether `size` is within `limit`. A dynamic limit allows any size."""
    return limit == DYNAMIC or size <= limit


def _is_within(shape: Ints, limits: Ints) -> bool:
    return shape == limits or all(is_at_most(size, most) for size, most in zip(shape, limits, strict=True))


def storages_agree(a: QuantizedType, b: QuantizedType) -> bool:
    """As for upstream, `u8` is stored as `i8` is, and `ui8` is not."""
    return a.bits == b.bits and (a.storage.is_unsigned and not a.signless) == (b.storage.is_unsigned and not b.signless)


def elements_agree(a: Element, b: Element) -> bool:
    """The specification's equality of baseline types: scales and zero points do not count."""
    if a is b or not (isinstance(a, QuantizedType) and isinstance(b, QuantizedType)):
        return a is b
    is_same_range = (a.storage_min, a.storage_max) == (b.storage_min, b.storage_max)
    return is_same_range and storages_agree(a, b) and a.expressed is b.expressed and a.is_per_axis == b.is_per_axis


def types_agree(a: Type, b: Type) -> bool:
    if a is b or not (isinstance(a, TensorType) and isinstance(b, TensorType)):
        return a is b
    if not (shapes_agree(a.shape, b.shape) and elements_agree(a.element, b.element)):
        return False
    return _is_within(a.shape, b.limits) and _is_within(b.shape, a.limits)


def constant_sizes(value: Value) -> Shape | None:
    """The elements of an integer tensor, if a constant gives them."""
    op = producer(value)
    data = op.properties.get("value") if op is not None and op.mnemonic == "constant" else None
    if isinstance(data, DenseAttr) and data.type is value.type and data.type.size <= _MOST_SIZES:
        return tuple(map(int, data.array.flat))
    return None


def check_count(op: Op, label: str, name: str, items: Sequence[object], count: int) -> None:
    if len(items) != count:
        raise op.fault(label, f"{name} has {len(items)} entries, not {count}")


def check_dimension(op: Op, label: str, name: str, dimension: int, rank: int) -> None:
    if not 0 <= dimension < rank:
        raise op.fault(label, f"{name} {dimension} is outside [0, {rank})")


def check_dimensions(op: Op, label: str, dimensions: Ints, rank: int) -> None:
    if dimensions and not 0 <= min(dimensions) <= max(dimensions) < rank:
        raise op.fault(label, f"{list(dimensions)} has a dimension outside [0, {rank})")


def check_unique(op: Op, label: str, dimensions: Ints) -> None:
    if len(set(dimensions)) != len(dimensions):
        raise op.fault(label, f"{list(dimensions)} repeats a dimension")


def check_sorted(op: Op, label: str, dimensions: Ints) -> None:
    if list(dimensions) != sorted(dimensions):
        raise op.fault(label, f"{list(dimensions)} is not sorted")


def check_shape(op: Op, label: str, name: str, shape: Ints, expected: Ints) -> None:
    if not shapes_agree(shape, expected):
        raise op.fault(label, f"{name} has shape {spell_shape(shape)}, not {spell_shape(expected)}")


def check_bounds(op: Op, label: str, shape: Ints, limits: Ints) -> None:
    if not _is_within(shape, limits):
        raise op.fault(label, f"the shape {spell_shape(shape)} exceeds the bounds {spell_shape(limits)}")


def check_same_shapes(op: Op, label: str, values: Sequence[Value]) -> Shape:
    """Return the most that the values tell of their common shape."""
    known = type_of(values[0]).shape
    for value in values[1:]:
        shape = type_of(value).shape
        if shape == known:
            continue
        if not shapes_agree(known, shape):
            raise op.fault(label, f"the shapes {spell_shape(known)} and {spell_shape(shape)} differ")
        known = tuple(map(max, known, shape))
    return known


def check_same_elements(op: Op, label: str, values: Sequence[Value], *, exactly: bool = False) -> None:
    """With `exactly`, quantized types must have the same scales and zero points too."""
    for value in values[1:]:
        first, other = element_of(values[0]), element_of(value)
        if first is not other and (exactly or not elements_agree(first, other)):
            raise op.fault(label, f"the element types {first} and {other} differ")


def check_types(op: Op, label: str, name: str, types: Sequence[Type], expected: Sequence[Type]) -> None:
    if len(types) != len(expected) or not all(map(types_agree, types, expected)):
        raise op.fault(label, f"{name} are {spell_types(types)}, not {spell_types(expected)}")


def check_result(
    op: Op, label: str, shape: Ints, element: Element | None = None, limits: Ints | None = None, index: int = 0
) -> None:
    """Hold a result to what the operands imply. `limits` is what the shape rule makes of their bounds."""
    result = type_of(op.outputs[index])
    check_shape(op, label, "the result", result.shape, shape)
    check_bounds(op, label, shape, result.limits)
    if limits is not None:
        check_bounds(op, label, result.shape, limits)
    if element is not None and not elements_agree(result.element, element):
        leeway = " or that with other scales and zero points" if element.has_quantized else ""
        raise op.fault(label, f"the result has element type {result.element}, not {element}{leeway}")


def check_result_like(op: Op, label: str, value: Value, element: Element | None = None, index: int = 0) -> None:
    """A result has the type of `value`, or its shape and another element type."""
    type = type_of(value)
    check_result(op, label, type.shape, element or type.element, type.limits, index)


def check_constant_shape(op: Op, label: str, operand: Value) -> Shape | None:
    """If the operand that gives the shape of the result is a constant, hold the result to it and return it."""
    shape = constant_sizes(operand)
    if shape is not None:
        if min(shape, default=0) < 0:
            raise op.fault(label, f"the shape {list(shape)} has a negative size")
        check_shape(op, label, "the result", type_of(op.output).shape, shape)
    return shape
