"""Attributes."""

from __future__ import annotations

from typing import Any

from qdq_dialect.builtin.attributes import (
    ArrayAttr,
    BoolArray,
    BoolAttr,
    DictAttr,
    FloatAttr,
    I64Array,
    IntAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRef,
    UnitAttr,
    spell_name,
)
from qdq_dialect.builtin.literals import spell_numbers
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.scalars import ScalarType, f64, i1, i64
from qdq_dialect.ir import Attributes
from qdq_dialect.syntax.constant_parser import ConstantParser
from qdq_dialect.syntax.numbers import NUMBER, NUMBER_TOKEN, read_numbers, read_typed_integer
from qdq_dialect.syntax.scanner import PLAIN_INTEGERS, WORD, token
from qdq_dialect.syntax.stablehlo_attributes import read_stablehlo_attribute

_ELEMENT = token(f"({NUMBER}|true|false)")
_KEY_AND_EQUALS = token(f"({WORD}) =")
_PLAIN_I64_ARRAY = token(f"array<i64: ({PLAIN_INTEGERS})>")
_OPAQUE_WORDS = ("affine_map", "affine_set", "strided", "sparse", "loc", "distinct")


class AttributeParser(ConstantParser):
    def attribute(self) -> Attr[Any]:
        first = self.text[self.position : self.position + 1]
        if first.isalpha():
            return self._keyword_attribute()
        if first == '"':
            string = StringAttr(self.string())
            return OpaqueAttr(f"{string} : {self.type()}") if self.accept(":") else string
        if first == "[":
            return ArrayAttr(self.enclosed("[", self.attribute, "]"))
        if first == "{":
            return DictAttr(self.dictionary())
        if first == "@":
            return self._symbol_reference()
        if first == "#":
            return self._dialect_attribute()
        return self.type() if first in ("(", "!") else self._number()

    def dictionary(self) -> Attributes:
        entries: Attributes = {}
        self.expect("{")
        self.descend()
        while not self.accept("}"):
            if entries and not self.accept(","):
                self.fail("expected ',' or '}'")
            start = self.position
            found = self.match(_KEY_AND_EQUALS)
            key = found[1] if found else self.name("the name of an attribute")
            if not key:
                self.fail("the name of an attribute cannot be empty", start)
            if key in entries:
                self.fail(f"duplicate key '{key}' in a dictionary", start)
            entries[key] = self.attribute() if found or self.accept("=") else UnitAttr()
        self.depth -= 1
        return entries

    def _keyword_attribute(self) -> Attr[Any]:
        if self.at("dense"):
            return self.constant()
        word = self.peek_word()
        if word in ("true", "false"):
            return BoolAttr(self.boolean())
        if word == "array":
            return self._array()
        if word == "unit":
            self.word()
            return UnitAttr()
        if word in _OPAQUE_WORDS:
            spelling = self.word() + self.bracketed()
            return self._typed_opaque(self.opaque(spelling))
        return self.type()

    def _typed_opaque(self, spelling: str) -> OpaqueAttr:
        return OpaqueAttr(f"{spelling} : {self.type()}" if self.accept(":") else spelling)

    def _number(self) -> Attr[Any]:
        start = self.position
        literal = self.require(NUMBER_TOKEN, "an attribute")[1]
        type = self.type() if self.accept(":") else f64 if "." in literal else i64
        if not isinstance(type, ScalarType) or type.is_complex:
            self.fail(f"a number cannot have type {type}", start)
        if type.is_float:
            return FloatAttr(self.blaming(start, read_numbers, [literal], type).item(), type)
        value = self.blaming(start, read_typed_integer, literal, type)
        return BoolAttr(bool(value)) if type.is_bool else IntAttr(value, type)

    def _array(self) -> Attr[Any]:
        start = self.position
        if found := self.match(_PLAIN_I64_ARRAY):
            return I64Array(map(int, found[1].split(",")))
        self.word()
        self.expect("<")
        type = self.type()
        if not isinstance(type, ScalarType) or type.is_complex or (type.bits % 8 and type is not i1):
            self.fail(f"an array cannot have elements of type {type}", start)
        literals = self.separated(lambda: self.require(_ELEMENT, "an element")[1]) if self.accept(":") else []
        self.expect(">")
        values = self.blaming(start, read_numbers, literals, type)
        if type is i64:
            return I64Array(values.tolist())
        if type is i1:
            return BoolArray(values.tolist())
        return OpaqueAttr(f"array<{type}{': ' if literals else ''}{', '.join(spell_numbers(values, type))}>")

    def _symbol_reference(self) -> Attr[Any]:
        names = [self.symbol()]
        while self.accept("::"):
            names.append(self.symbol())
        return SymbolRef(names[0]) if len(names) == 1 else OpaqueAttr("::".join(f"@{spell_name(n)}" for n in names))

    def _dialect_attribute(self) -> Attr[Any]:
        start = self.position
        name = self.alias_or_name()
        if not isinstance(name, str):
            return name
        if name.partition(".")[0] == "#stablehlo":
            return read_stablehlo_attribute(self, name, start)
        return self._typed_opaque(self.opaque(name))
