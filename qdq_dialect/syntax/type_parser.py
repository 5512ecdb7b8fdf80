"""Types."""

from __future__ import annotations

from typing import Any

from qdq_dialect.attribute import Attr, Type
from qdq_dialect.errors import VerifyError
from qdq_dialect.limits import MAX_RANK
from qdq_dialect.location import Source
from qdq_dialect.quant import QuantizedType
from qdq_dialect.scalars import ScalarType
from qdq_dialect.syntax.aliases import AliasScanner
from qdq_dialect.syntax.quantized import read_quantized
from qdq_dialect.syntax.scanner import SPACE, token
from qdq_dialect.types import DYNAMIC, TOKEN, Element, FunctionType, OpaqueType, Shape, TensorType, TupleType

# Where the common types end, found without reading them. Their text is the key of a cache.
_QUANTIZED = r"!quant\.uniform<\w++(?:<[^>]*+>)?+[^>]*+>"
_COMMON_TENSOR = token(rf"(tensor<((?:[\d?]++x)*+)(\w++|{_QUANTIZED})>)")
_SIZE = token(rf"(\d++|\?){SPACE}x")
_UNRANKED = token(rf"\*{SPACE}x")


class TypeParser(AliasScanner):
    def __init__(self, text: str, source: Source) -> None:
        super().__init__(text, source)
        self._tensors: dict[str, Type] = {}
        self._shapes: dict[str, Shape] = {}
        self._elements: dict[str, Element] = {}

    def attribute(self) -> Attr[Any]:
        """A tensor type may hold one."""
        raise NotImplementedError

    def type(self) -> Type:
        start = self.position
        if not (found := _COMMON_TENSOR(self.text, start)):
            self.descend()
            with self.blaming(start):
                type = self._any_type()
            self.depth -= 1
            return type
        spelling = found[1]
        if (known := self._tensors.get(spelling)) is None:
            shape, element = self._shapes.get(found[2]), self._elements.get(found[3])
            with self.blaming(start):
                if shape is None:
                    self.position = found.start(2)
                    shape = self._shapes[found[2]] = self._shape()
                if element is None:
                    self.position = found.start(3)
                    if isinstance(read := self._element(), OpaqueType):
                        self.expect(">")
                        return OpaqueType(f"tensor<{found[2]}{read}>")
                    element = self._elements[found[3]] = read
                known = self._tensors[spelling] = TensorType(shape, element)
        self.position = found.end()
        return known

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def function_type(self) -> tuple[list[Type], list[Type]]:
        """The two sides of `(a, b) -> c`."""
        inputs = self.enclosed("(", self.type, ")")
        self.expect("->")
        return inputs, self.enclosed("(", self.type, ")") if self.at("(") else [self.type()]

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
        if word in ("vector", "memref"):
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
            return read_quantized(self)
        if name == "!stablehlo.token":
            return TOKEN
        if name.startswith("!stablehlo.") and name != "!stablehlo.future":
            self.fail(f"unknown type '{name}'", start)
        return OpaqueType(self.opaque(name))

    def _tensor_body(self) -> Type:
        self.expect("<")
        shape = None if self.match(_UNRANKED) else self._shape()
        element = self._element()
        encoding = self.attribute() if shape is not None and self.accept(",") else None
        self.expect(">")
        if shape is not None and not isinstance(element, OpaqueType):
            return TensorType(shape, element, encoding)
        sizes = "*x" if shape is None else "".join("?x" if size == DYNAMIC else f"{size}x" for size in shape)
        return OpaqueType(f"tensor<{sizes}{element}{'' if encoding is None else f', {encoding}'}>")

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
        if isinstance(element, ScalarType | QuantizedType):
            return element
        if not str(element).startswith(("!", "vector")):
            self.fail(f"a tensor cannot have elements of type {element}", start)
        return OpaqueType(str(element))
