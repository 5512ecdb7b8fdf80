"""`dense<...>`, `dense_resource<...>`, and the section at the end of a file that holds the resources."""

from __future__ import annotations

from typing import Any

from qdq_dialect.attribute import Attr
from qdq_dialect.attributes import OpaqueAttr
from qdq_dialect.dense import DenseAttr
from qdq_dialect.location import Source
from qdq_dialect.syntax import dense
from qdq_dialect.syntax.scanner import token
from qdq_dialect.syntax.type_parser import TypeParser
from qdq_dialect.types import TensorType

_LITERAL = token(r'((?:[^>"/]++|//[^\n]*+)*+)>')
_ELIDED = token(r'(?:"?(?:\.\.\.|__elided__)"?|"0x\w*\.\.\.\w*")\s*>')
_ELIDED_MESSAGE = (
    "the values of this constant were left out when the program was printed; "
    "export it again with its large constants in full"
)
_KEPT_DIGITS = 256
"""Of a long run of digits, how many stay at each end for the excerpts in errors."""
_ALIGNMENT_DIGITS = 8


class ConstantParser(TypeParser):
    def __init__(self, text: str, source: Source) -> None:
        super().__init__(text, source)
        self.long_runs: list[tuple[int, int]] = []
        self._blobs: dict[str, bytes] = {}
        self._awaiting_blobs: list[tuple[DenseAttr, str, int]] = []

    def constant(self) -> Attr[Any]:
        """Dense elements with their type. Those of strings and of vectors stay opaque."""
        start = self.position
        is_resource = self.word() == "dense_resource"
        opening = self.position
        self.expect("<")
        if self.at(('"', ".", "_")) and not self._at_long_hex() and self.match(_ELIDED):
            self.fail(_ELIDED_MESSAGE, start)
        with self.blaming(start):
            if is_resource:
                return self._resource_reference(start)
            content = self._dense_content()
            if content is not None:
                self.expect(":")
                if isinstance(type := self.type(), TensorType):
                    dense.check_type(type)
                    is_raw = isinstance(content, bytes)
                    return dense.from_bytes(content, type) if is_raw else dense.from_literal(content, type)
            self.position = opening
            spelling = self.bracketed()
            self.expect(":")
            type = self.type()
            if isinstance(type, TensorType) or not str(type).startswith(("tensor<", "vector<")) or "<*" in str(type):
                self.fail(f"these are not elements of type {type}", start)
            return OpaqueAttr(f"dense{spelling} : {type}")

    def _at_long_hex(self) -> bool:
        return self.at('"0x') and self.text[self.position + 1 : self.position + _KEPT_DIGITS].isalnum()

    def _dense_content(self) -> bytes | str | None:
        if self.at('"0x'):
            data = self._hex_string()
            self.expect(">")
            return data
        found = self.match(_LITERAL)
        return found[1] if found else None

    def _hex_string(self, skipped_digits: int = 0) -> bytes:
        start = self.position + len('"0x')
        if (end := self.text.find('"', start)) < 0:
            self.fail("this string has no closing quote")
        if end - start > 16 * _KEPT_DIGITS:
            self.long_runs.append((start + _KEPT_DIGITS, end - _KEPT_DIGITS))
        with self.blaming(self.position):
            data = dense.read_hex(self.text, start + skipped_digits, end)
        self.skip_to(end + 1)
        return data

    def _resource_reference(self, start: int) -> DenseAttr:
        name = self.name("the name of a resource")
        self.expect(">")
        self.expect(":")
        if not isinstance(type := self.type(), TensorType):
            self.fail(f"a resource cannot have type {type}", start)
        dense.check_type(type)
        attribute = DenseAttr(bytes(type.stored.dtype.itemsize if type.size else 0), type)
        self._awaiting_blobs.append((attribute, name, start))
        return attribute

    def resource_section(self) -> None:
        """`{-# dialect_resources: {builtin: {name: "0x..."}} #-}`. What other owners keep there is dropped."""

        def entries(*path: str) -> None:
            path = (*path, self.name())
            self.expect(":")
            if self.at("{"):
                self.enclosed("{", lambda: entries(*path), "}")
            elif path[:-1] == ("dialect_resources", "builtin") and self.at('"0x'):
                self._blobs[path[-1]] = self._hex_string(_ALIGNMENT_DIGITS)
            else:
                self.name("a value")

        self.enclosed("{-#", entries, "#-}")

    def fill_resources(self) -> None:
        """Give each `dense_resource` its data, once the whole file is read."""
        for attribute, name, start in self._awaiting_blobs:
            if name not in self._blobs:
                self.fail(f"the file has no data for resource '{name}'; export it again with its resources", start)
            with self.blaming(start):
                object.__setattr__(attribute, "data", dense.from_bytes(self._blobs[name], attribute.type).data)
