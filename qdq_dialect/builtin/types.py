"""The types of values and functions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, Self

from qdq_dialect.builtin.attributes import OpaqueAttr
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.quant import QuantizedType

DYNAMIC = -1
Shape = tuple[int, ...]
Element = ScalarType | QuantizedType


class TensorType(Type):
    """A ranked tensor. An unknown size is `DYNAMIC`."""

    shape: Shape
    element: Element
    encoding: Attr[Any] | None
    """The bounds of dynamic dimensions, or another dialect's attribute."""
    stored: ScalarType
    """What an array of this type holds: the element type, or its storage type."""
    rank: int
    is_static: bool
    limits: Shape
    """The greatest size that each dimension can have: its own, its bound, or `DYNAMIC`."""

    def __new__(cls, shape: Iterable[int], element: Element, encoding: Attr[Any] | None = None) -> Self:
        return Type.__new__(cls, tuple(shape), element, encoding)

    def _define(self, *fields: Any) -> None:
        shape, self.element, self.encoding = fields
        self.shape = tuple(map(int, shape))
        self.rank, self.is_static = len(shape), DYNAMIC not in shape
        self.has_quantized = self.element.has_quantized
        self.stored = getattr(self.element, "storage", self.element)
        self.limits = self.shape if self.encoding is None else self._bounded_shape(str(self.encoding))

    def _bounded_shape(self, encoding: str) -> Shape:
        if not encoding.startswith("#stablehlo.bounds<"):
            return self.shape
        bounds = [DYNAMIC if bound == "?" else int(bound) for bound in re.findall(r"\?|-?\d+", encoding)]
        if "-" in encoding:
            raise VerifyError("a bound cannot be negative")
        if len(bounds) != self.rank:
            raise VerifyError(f"a tensor of rank {self.rank} cannot have {len(bounds)} bounds")
        if any(DYNAMIC not in pair for pair in zip(self.shape, bounds, strict=True)):
            raise VerifyError("only a dynamic dimension can have a bound")
        return tuple(map(max, self.shape, bounds))

    @property
    def size(self) -> int:
        """The count of elements, or `DYNAMIC`."""
        return prod(self.shape) if self.is_static else DYNAMIC

    def with_element(self, element: Element) -> TensorType:
        if element is self.element:
            return self
        return Type.__new__(TensorType, self.shape, element, self.encoding)

    def with_shape(self, shape: Iterable[int]) -> TensorType:
        return TensorType(shape, self.element)

    def with_limits(self, limits: Shape) -> TensorType:
        """With a bound on each dynamic dimension for which `limits` has one."""
        pairs = zip(self.shape, limits, strict=True)
        bounds = ", ".join(str(limit) if size == DYNAMIC != limit else "?" for size, limit in pairs)
        if not bounds.strip("?, "):
            return self
        return TensorType(self.shape, self.element, OpaqueAttr(f"#stablehlo.bounds<{bounds}>"))

    def check_quantized_axis(self) -> None:
        """Check the constraints that tie a per-axis element type to the shape."""
        element = self.element
        if not isinstance(element, QuantizedType) or element.axis is None:
            return
        axis, count = element.axis, len(element.scales)
        if axis >= self.rank:
            raise VerifyError(f"quantized type (C12): dimension {axis} is outside rank {self.rank}")
        if self.shape[axis] not in (DYNAMIC, count):
            raise VerifyError(f"quantized type (C13): {count} scales for a dimension of size {self.shape[axis]}")

    def _spell(self) -> str:
        return f"tensor<{spell_sizes(self.shape)}{self.element}{'' if self.encoding is None else f', {self.encoding}'}>"


class TupleType(Type):
    types: tuple[Type, ...]

    def __new__(cls, types: Iterable[Type]) -> Self:
        return super().__new__(cls, *types)

    def _define(self, *fields: Any) -> None:
        self.types = fields
        self.has_quantized = any(t.has_quantized for t in fields)

    def _spell(self) -> str:
        return f"tuple<{', '.join(map(str, self.types))}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]

    def __new__(cls, inputs: Iterable[Type], outputs: Iterable[Type]) -> Self:
        return super().__new__(cls, tuple(inputs), tuple(outputs))

    def _define(self, *fields: Any) -> None:
        self.inputs, self.outputs = fields
        self.has_quantized = any(t.has_quantized for t in self.inputs + self.outputs)

    def _spell(self) -> str:
        return spell_function_type(self.inputs, self.outputs)


class OpaqueType(Type):
    """A type that qdq does not look into, kept as it was spelled: an unranked tensor, or another dialect's type."""

    def _define(self, *fields: Any) -> None:
        self._spelling = spelling = fields[0]
        self.has_quantized = "!quant." in spelling


class FutureType(OpaqueType):
    """`!stablehlo.future<...>`: the results of an asynchronous op, before they are awaited."""

    types: tuple[Type, ...]

    def __new__(cls, types: Iterable[Type]) -> Self:
        return super().__new__(cls, *types)

    def _define(self, *fields: Any) -> None:
        self.types = fields
        super()._define(f"!stablehlo.future<{', '.join(map(str, fields))}>")


class BufferType(OpaqueType):
    """A ranked `memref` of numbers, which custom calls may take. It is made from its spelling and `tensor`."""

    tensor: TensorType
    """The tensor type of the same shape and elements."""

    def _define(self, *fields: Any) -> None:
        spelling, self.tensor = fields
        super()._define(spelling)


class TokenType(Type):
    def _spell(self) -> str:
        return "!stablehlo.token"


TOKEN = TokenType()


def spell_types(types: Iterable[Type]) -> str:
    return f"({', '.join(map(str, types))})"


def spell_function_type(inputs: Sequence[Type], outputs: Sequence[Type]) -> str:
    is_bare = len(outputs) == 1 and not isinstance(outputs[0], FunctionType)
    return f"{spell_types(inputs)} -> {outputs[0] if is_bare else spell_types(outputs)}"


def spell_sizes(shape: Shape | None) -> str:
    """What precedes the element type: `2x?x`, or `*x` without a rank."""
    return "*x" if shape is None else "".join("?x" if size == DYNAMIC else f"{size}x" for size in shape)


def leaves(*types: Type) -> list[Type]:
    """The types in order, with nested tuples flattened."""
    found: list[Type] = []
    for type in types:
        if isinstance(type, TupleType):
            found += leaves(*type.types)
        else:
            found.append(type)
    return found


def tensor_leaves(*types: Type) -> list[TensorType]:
    """The tensor types among the `leaves`, in the order in which the interpreter's `tensors_in` gives their values."""
    return [leaf for leaf in leaves(*types) if isinstance(leaf, TensorType)]
