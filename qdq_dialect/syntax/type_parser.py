"""Types."""

from __future__ import annotations

import re
from typing import Any

from qdq_dialect.builtin.sub_channel import SubChannelTensorType, SubChannelType
from qdq_dialect.builtin.types import (
    DYNAMIC,
    TOKEN,
    BufferType,
    Element,
    FunctionType,
    FutureType,
    OpaqueType,
    Shape,
    TensorType,
    TupleType,
    spell_sizes,
)
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.location import Source
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax.quantized import QuantizedParser
from qdq_dialect.syntax.scanner import SPACE, token

# The common types and signatures, whose ends are found without reading them. A type's text is the key of a cache.
_TENSOR = r"tensor<[\d?x]*+(?:\w++|!quant\.uniform<\w++(?:<[^>]*+>)?+[^>]*+>)>"
_COMMON_TENSOR = token(f"({_TENSOR})")
_COMMON_SIGNATURE = token(rf"\((?:({_TENSOR})(?:, ({_TENSOR}))?+(?:, ({_TENSOR}))?+)?+\) -> ({_TENSOR})")
_COMMON_SIZES = re.compile(r"[\d?x]*+")
_CACHED_TYPES = 512
"""A type is mostly used near where it first appears, and per-axis spellings would fill memory."""
_SIZE = token(rf"(\d++|\?){SPACE}x")
_UNRANKED = token(rf"\*{SPACE}x")


class TypeParser(QuantizedParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._tensors: dict[str, Type] = {}
        self._shapes: dict[str, Shape] = {}
        self._elements: dict[str, Element | OpaqueType] = {}

    def attribute(self) -> Attr[Any]:
        """A tensor type may hold one."""
        raise NotImplementedError

    def type(self) -> Type:
        if found := _COMMON_TENSOR(self.text, self.position):
            spelling = found[1]
            type = self._tensors.get(spelling) or self._new_tensor(spelling, self.position)
            self.position = found.end()
            return type
        self.descend()
        type = self.blaming(self.position, self._any_type)
        self.depth -= 1
        return type

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def function_type(self) -> tuple[list[Type], list[Type]]:
        """The two sides of `(a, b) -> c`."""
        if found := _COMMON_SIGNATURE(self.text, self.position):
            types = []
            for group, spelling in enumerate(found.groups(), 1):
                if spelling:
                    types.append(self._tensors.get(spelling) or self._new_tensor(spelling, found.start(group)))
            self.position = found.end()
            return types, [types.pop()]
        inputs = self.enclosed("(", self.type, ")")
        self.expect("->")
        return inputs, self.enclosed("(", self.type, ")") if self.at("(") else [self.type()]

    def _new_tensor(self, spelling: str, start: int) -> Type:
        """A common tensor type that is met for the first time. Its shape and its element type may not be."""
        if len(self._tensors) == _CACHED_TYPES:
            self._tensors, self._elements = {}, {}
            self.forget_quantized_types()
        sizes = _COMMON_SIZES.match(spelling, len("tensor<"))
        assert sizes
        shape = self._shapes.get(sizes[0])
        if shape is None:
            self.position = start + sizes.start()
            shape = self._shapes[sizes[0]] = self._shape()
            if self.position != start + sizes.end():
                self.fail("expected a size, such as 3x or ?x")
        element_spelling = spelling[sizes.end() : -1]
        element = self._elements.get(element_spelling)
        if element is None:
            self.position = start + sizes.end()
            element = self._elements[element_spelling] = self.common_quantized_type() or self._element()
        type = self._tensors[spelling] = _tensor(shape, element, None)
        return type

    def _any_type(self) -> Type:
        start = self.position
        if self.at("("):
            return FunctionType(*self.function_type())
        if self.at("!"):
            return self._dialect_type()
        word = self.word("a type")
        if word == "tensor":
            return self._tensor_body()
        if word == "tuple":
            return TupleType(self.enclosed("<", self.type, ">"))
        if word == "complex":
            self.expect("<")
            part = self.type()
            if not isinstance(part, ScalarType) or part.is_complex:
                self.fail(f"a complex number cannot have parts of type {part}", start)
            self.expect(">")
            return ScalarType(f"complex<{part}>")
        if word == "memref":
            return self._memref_body()
        if word == "vector":
            return OpaqueType(word + self.bracketed())
        try:
            return OpaqueType(word) if word == "none" else ScalarType(word)
        except VerifyError:
            self.fail(f"expected a type, not '{word[:40]}'", start)

    def _dialect_type(self) -> Type:
        start = self.position
        name = self.alias_or_name()
        if not isinstance(name, str):
            assert isinstance(name, Type)
            return name
        if name == "!quant.uniform":
            return self.quantized_type()
        if name == "!stablehlo.token":
            return TOKEN
        if name == "!stablehlo.future":
            types = self.enclosed("<", self.type, ">")
            if not all(isinstance(type, TensorType) for type in types):
                self.fail("a future holds ranked tensors", start)
            return FutureType(types)
        if name.partition(".")[0] in ("!stablehlo", "!quant") and name not in ("!quant.any", "!quant.calibrated"):
            self.fail(f"unknown type '{name[:40]}'", start)
        return OpaqueType(self.opaque(name))

    def _tensor_body(self) -> Type:
        self.expect("<")
        shape = None if self.match(_UNRANKED) else self._shape()
        element = self._element()
        encoding = self.attribute() if shape is not None and self.accept(",") and not self.at(">") else None
        self.expect(">")
        return _tensor(shape, element, encoding)

    def _memref_body(self) -> Type:
        """A buffer, which custom calls may take. Its layout and its memory space are any attributes."""
        self.expect("<")
        shape = None if self.match(_UNRANKED) else self._shape()
        start = self.position
        element = self._element()
        if element.has_quantized:
            self.fail("a memref cannot have quantized elements", start)
        extras = self.separated(self.attribute) if self.accept(",") else []
        self.expect(">")
        memref = _opaque("memref", shape, element, *extras)
        if shape is None or isinstance(element, OpaqueType):
            return memref
        return BufferType(str(memref), TensorType(shape, element))

    def _shape(self) -> Shape:
        shape: list[int] = []
        while found := self.match(_SIZE):
            size = found[1]
            if size != "?" and (len(size) > 19 or int(size) >= 2**63):
                self.fail("this size does not fit in 64 bits", found.start())
            if len(shape) == MAX_RANK:
                self.fail(f"a tensor may have at most {MAX_RANK} dimensions", found.start())
            shape.append(DYNAMIC if size == "?" else int(size))
        return tuple(shape)

    def _element(self) -> Element | OpaqueType:
        start = self.position
        element = self.type()
        if isinstance(element, ScalarType | QuantizedType | SubChannelType):
            return element
        if not str(element).startswith(("!", "vector")):
            self.fail(f"a tensor cannot have elements of type {element}", start)
        return OpaqueType(str(element))


def _tensor(shape: Shape | None, element: Element | OpaqueType, encoding: Attr[Any] | None) -> Type:
    """A tensor without a rank, or with elements that we do not know, is opaque."""
    if shape is not None and not isinstance(element, OpaqueType):
        return TensorType(shape, element, encoding)
    opaque = _opaque("tensor", shape, element, *([] if encoding is None else [encoding]))
    if shape is not None and isinstance(element, SubChannelType):
        return SubChannelTensorType(str(opaque), shape, element)
    return opaque


def _opaque(keyword: str, shape: Shape | None, *parameters: Attr[Any]) -> OpaqueType:
    return OpaqueType(f"{keyword}<{spell_sizes(shape)}{', '.join(map(str, parameters))}>")
