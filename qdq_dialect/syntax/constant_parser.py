"""`dense<...>`, `dense_resource<...>`, and the section at the end of a file that holds the resources."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

from qdq_dialect.builtin.attributes import OpaqueAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.limits import MAX_CONSTANT_ELEMENTS
from qdq_dialect.core.location import Source
from qdq_dialect.syntax import dense
from qdq_dialect.syntax.scanner import SPACE, token
from qdq_dialect.syntax.type_parser import TypeParser

_LITERAL = token(r'((?:[^>"/]++|//[^\n]*+)*+)>')
_OPENING = token(rf"dense(_resource)?+{SPACE}(<)")
_ELIDED = token(r'"?(?:0x\w{0,64}+\.\.\.\w{0,64}+|\.\.\.|__elided__)"?\s*+>')
_ELIDED_MESSAGE = (
    "the values of this constant were left out when the program was printed; "
    "export it again with its large constants in full"
)
_KEPT_DIGITS = 256
"""Of a long run of digits, how many stay at each end for the excerpts in errors."""
_ALIGNMENT_DIGITS = 8

WeightsOpener = Callable[[Mapping[str, str]], Callable[[str, TensorType], memoryview]]
"""From what a program says of its external weights to a function that finds the data of each, or raises an `Error`."""


class ConstantParser(TypeParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.long_runs: list[tuple[int, int]] = []
        self._blobs: dict[str, bytes] = {}
        self._awaiting_blobs: list[tuple[DenseAttr, str, int]] = []
        self._external: dict[str, str] = {}
        self._external_start = 0
        self.open_weights: WeightsOpener | None = None

    def constant(self) -> Attr[Any]:
        """Dense elements with their type. Those of strings and of vectors stay opaque."""
        start = self.position
        opening = self.require(_OPENING, "an attribute")
        if self.match(_ELIDED):
            self.fail(_ELIDED_MESSAGE, start)
        if opening[1]:
            return self._resource_reference(start)
        if self.at('"0x'):
            data = self._hex_string()
            self.expect(">")
            if type := self._constant_type():
                return self.blaming(start, dense.from_bytes, data, type)
        elif literal := self.match(_LITERAL):
            type = self._constant_type()
            if type:
                return self.blaming(start, dense.from_literal, literal[1], type)
        self.position = opening.start(2)
        spelling = self.bracketed()
        self.expect(":")
        other = self.type()
        if isinstance(other, TensorType) or not str(other).startswith(("tensor<", "vector<")) or "<*" in str(other):
            self.fail(f"these are not elements of type {other}", start)
        return OpaqueAttr(f"dense{spelling} : {other}")

    def _constant_type(self) -> TensorType | None:
        self.expect(":")
        start = self.position
        type = self.type()
        if not isinstance(type, TensorType):
            return None
        if not type.is_static or type.has_quantized:
            self.fail("the type of dense elements must have a static shape, and cannot be quantized", start)
        if prod(filter(None, type.shape)) > MAX_CONSTANT_ELEMENTS:
            self.fail(f"a constant may have at most {MAX_CONSTANT_ELEMENTS} elements", start)
        return type

    def _hex_string(self, skipped_digits: int = 0) -> bytes:
        start = self.position + len('"0x')
        end = self.text.find('"', start)
        if end < 0:
            self.fail("this string has no closing quote")
        if end - start > 16 * _KEPT_DIGITS:
            self.long_runs.append((start + _KEPT_DIGITS, end - _KEPT_DIGITS))
        data = self.blaming(self.position, dense.read_hex, self.text, start + skipped_digits, end)
        self.skip_to(end + 1)
        return data

    def _resource_reference(self, start: int) -> DenseAttr:
        name = self.name("the name of a resource")
        self.expect(">")
        type = self._constant_type() or self.fail("a resource must be a ranked tensor of numbers", start)
        attribute = self.blaming(start, DenseAttr.of, 0, type.stored, type.shape)
        self._awaiting_blobs.append((attribute, name, start))
        return attribute

    def resource_section(self) -> None:
        """`{-# dialect_resources: {builtin: {name: "0x..."}} #-}`, and our own entries. Others are dropped."""

        def entries(*path: str) -> None:
            path = (*path, self.name())
            self.expect(":")
            if self.at("{"):
                self.enclosed("{", lambda: entries(*path), "}")
            elif path[:-1] == ("dialect_resources", "builtin") and self.at('"0x'):
                self._blobs[path[-1]] = self._hex_string(_ALIGNMENT_DIGITS)
            elif path[:-1] == ("external_resources", "qdq"):
                self._external_start = self.position
                self._external[path[-1]] = self.name("a value")
            else:
                self.name("a value")

        self.enclosed("{-#", entries, "#-}")

    @property
    def awaits_resources(self) -> bool:
        return bool(self._awaiting_blobs)

    def fill_resources(self) -> None:
        """Give each `dense_resource` so far its data, once the resources are read."""
        find = None
        if self._external and self.open_weights is not None:
            find = self.blaming(self._external_start, self.open_weights, self._external)
        for attribute, name, start in self._awaiting_blobs:
            if name in self._blobs:
                filled = self.blaming(start, dense.from_bytes, self._blobs[name], attribute.type)
            elif find is not None:
                filled = dense.from_mapped(self.blaming(start, find, name, attribute.type), attribute.type)
            else:
                self.fail(f"the file has no data for resource '{name}'; export it again with its resources", start)
            object.__setattr__(attribute, "data", filled.data)
        self._awaiting_blobs = []
