"""Programs to text, streamed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from xdsl.ir import Block, Region

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.literals import dense_chunks
from qdq_dialect.core import late
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.location import Location
from qdq_dialect.ir import Op, Value, ops_of
from qdq_dialect.registry import is_registered
from qdq_dialect.syntax.names import Names
from qdq_dialect.syntax.origins import OriginWriter

_BUFFERED_PARTS = 1024
_STREAMED_BYTES = 4096
"""A constant with more data is written as it is spelled."""
_SHORT_NAMES = {"builtin.module": "module"}
_SHORT_NAMES_IN_FUNCTION = {"func.call": "call", "func.return": "return"}


Part = str | Callable[[], None]
"""Text, or a call that prints what is too large to hold: a region, or weights."""


class Inexpressible(Exception):
    """The custom syntax would lose something of this op, so it is printed in the generic form."""


class OpSpeller(Protocol):
    """Spells all that follows the name of an op."""

    def spell(self, printer: Printer, op: Op) -> Sequence[Part]: ...


class Printer:
    """`formats` has the custom syntax of each op by its name. `generic` spells the other ops."""

    def __init__(
        self,
        root: Op,
        write: Callable[[str], Any],
        formats: Mapping[str, OpSpeller],
        generic: OpSpeller,
        debug_info: bool,
        names: dict[Value, str] | None = None,
    ) -> None:
        self.names = Names(root, generic=not formats) if names is None else names
        self.indent = "\n"
        """What starts a line at the depth of the op that is being printed."""
        self.signatures: dict[tuple[Any, ...], str] = {}
        """Spellings that are used again. They are forgotten whenever the text so far is written out."""
        self._root, self._write, self._debug_info = root, write, debug_info
        self._formats, self._generic = formats, generic
        self._parts: list[str] = []
        self._origins = OriginWriter()
        self._constants: dict[tuple[Any, object], str] = {}
        self.spellings: dict[int, str] = {}
        """What to write in the place of a constant's value, by its `id`."""
        self._aliases = 0

    def define_alias(self, same: Sequence[DenseAttr]) -> None:
        name, self._aliases = f"#weights{self._aliases}", self._aliases + 1
        self._parts.append(f"{name} = ")
        self._stream(same[0])
        self._parts.append("\n")
        self.spellings.update(dict.fromkeys(map(id, same), name))

    def print(self) -> None:
        self._operation(self._root, "", _SHORT_NAMES)
        self._parts += (f"\n{definition}" for definition in self._origins.definitions())
        self._flush()

    def _flush(self) -> None:
        self._write("".join(self._parts))
        self._parts.clear()
        self.signatures.clear()
        self._constants.clear()

    def _operation(self, op: Op, head: str, short_names: dict[str, str]) -> None:
        results, name = op.results, op.name
        if len(results) == 1:
            (result,) = results
            head = f"{head}{self.names[result]} = "
        elif results:
            group, is_numbered, _ = self.names[results[0]].partition("#")
            head = f"{head}{group}:{len(results)} = " if is_numbered else f"{head}{self.values(results)} = "
        try:
            syntax = self._formats.get(name)
            parts = self._spell_foreign(op) if syntax is None else syntax.spell(self, op)
            head += short_names.get(name, name)
        except Inexpressible:
            parts = self._generic.spell(self, op)
            head += f'"{name}"'
        try:
            self._parts.append(head + "".join(parts))  # type: ignore[arg-type]
        except TypeError:  # not all of them are text
            self.emit((head, *parts))
        if op.location.origin or self._debug_info:
            self._parts.append(self.location(op.location))

    def _spell_foreign(self, op: Op) -> Sequence[Part]:
        """By the custom syntax that a user gave an op of their own. Any other op is printed in the generic form."""
        if not self._formats or not is_registered(op.name):
            raise Inexpressible
        return late.interop.spell_foreign(self, op)

    def emit(self, parts: Iterable[Part]) -> None:
        append = self._parts.append
        for part in parts:
            if isinstance(part, str):
                append(part)
            else:
                part()

    def sequence(self, parts: Iterable[Part]) -> Part:
        return lambda: self.emit(parts)

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.names.__getitem__, values))

    def location(self, location: object) -> str:
        """` loc(...)`, or nothing. Block arguments that a pass made have one of xDSL's locations."""
        if not isinstance(location, Location):
            return ""
        origin = location.origin
        if origin is None and self._debug_info:
            origin = location.place_as_origin()
        return "" if origin is None or origin.kind == "unknown" else f" loc({self._origins.alias(origin)})"

    def argument(self, value: Any, attributes: str = "") -> str:
        return f"{self.names[value]}: {value.type}{attributes}{self.location(value.location)}"

    def attribute(self, attribute: Attr[Any]) -> Part:
        if not isinstance(attribute, DenseAttr):
            return str(attribute)
        if id(attribute) in self.spellings:
            return self.spellings[id(attribute)]
        if len(attribute.data) > _STREAMED_BYTES:
            return lambda: self._stream(attribute)
        key = attribute.type, attribute.data
        spelling = self._constants.get(key)
        if spelling is None:
            spelling = self._constants[key] = str(attribute)
        return spelling

    def _stream(self, attribute: DenseAttr) -> None:
        self._flush()
        for chunk in dense_chunks(attribute.data, attribute.type):
            self._write(chunk)

    def region(self, region: Region, labelled: bool = False) -> Part:
        """`{...}`, printed when its turn comes. If it is not labelled, the op's own syntax names the arguments."""
        return lambda: self._region(region, labelled)

    def _region(self, region: Region, labelled: bool) -> None:
        self._parts.append("{")
        for block in region.blocks:
            if labelled and (block.args or block.is_empty):
                arguments = ", ".join(map(self.argument, block.args))
                self._parts.append(f"{self.indent}^bb0{f'({arguments})' if arguments else ''}:")
            in_function = not labelled and region.parent is not None and region.parent.name == "func.func"
            self._block(block, _SHORT_NAMES_IN_FUNCTION if in_function else _SHORT_NAMES)
        self._parts.append(f"{self.indent}}}")

    def _block(self, block: Block, short_names: dict[str, str]) -> None:
        outer, parts = self.indent, self._parts
        self.indent = indent = f"{outer}  "
        for op in ops_of(block):
            self._operation(op, indent, short_names)
            if len(parts) > _BUFFERED_PARTS:
                self._flush()
        self.indent = outer
