"""Ops, regions and files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from xdsl.ir import Block, Region

from qdq_dialect import stablehlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core import late
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import UnknownSyntaxError
from qdq_dialect.core.location import Location, Source
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import Attributes, Op, Value, block_of, insert, region_of, types_of
from qdq_dialect.registry import op_class
from qdq_dialect.syntax.aliases import DIALECT_NAME, SIGIL_NAME
from qdq_dialect.syntax.attribute_parser import AttributeParser
from qdq_dialect.syntax.origins import OriginReader
from qdq_dialect.syntax.properties import move_to_properties, upgrade_arrays
from qdq_dialect.syntax.scanner import SPACE, STRING, SUFFIX, WORD, token

_NAME = f"%{SUFFIX}"
_ONE_RESULT_AND_OP = token(rf'({_NAME}) = ({WORD}|"[^"\\\n]*+")')
_OP = token(f"({WORD}|{STRING})")
_DEFINITION = token(f"({_NAME})")
_USE = token(rf"({_NAME})(?:{SPACE}#(\d{{1,9}}+))?+")
_NEXT_USE = token(rf",{SPACE}({_NAME})(?:{SPACE}#(\d{{1,9}}+))?+")
_LABEL = token(rf"\^{SUFFIX}")
_UNPREFIXED = {"module": "builtin", "unrealized_conversion_cast": "builtin", "call": "func", "return": "func"}


class Argument(NamedTuple):
    """An argument of a region that is yet to be read."""

    name: str
    type: Type
    location: Location
    attributes: Attributes


class Draft:
    """What has been read of an op."""

    __slots__ = ("attributes", "kind", "location", "operands", "properties", "regions", "types")

    def __init__(self, kind: type[Op], location: Location) -> None:
        self.kind, self.location = kind, location
        self.operands: list[Value] = []
        self.types: Sequence[Type] = ()
        self.properties: Attributes = {}
        self.attributes: Attributes = {}
        self.regions: list[Region] = []


class OpReader(Protocol):
    """Reads all that follows the name of an op."""

    def parse(self, parser: Parser, draft: Draft) -> None: ...


class Parser(AttributeParser):
    """`formats` has the custom syntax of each op by its name, and `generic` reads an op whose name is in quotes."""

    def __init__(self, source: Source, formats: Mapping[str, OpReader], generic: OpReader) -> None:
        super().__init__(source)
        self._formats, self._generic = formats, generic
        self._values: dict[str, Sequence[Value]] = {}
        self._kinds: dict[str, tuple[type[Op], OpReader]] = {}
        self._origins = OriginReader()

    def module(self) -> ModuleOp:
        """The whole text. Ops that stand in no module are put in one."""
        ops = []
        while not self.at_end:
            if self.at(("#", "!")):
                self._alias_definition()
            elif self.at("{-#"):
                self.resource_section()
            else:
                ops.append(self._operation())
        self._origins.check_defined(self)
        self.fill_resources()
        if len(ops) == 1 and isinstance(ops[0], ModuleOp):
            return ops[0]
        return ModuleOp.make((), (), regions=[region_of(ops)], location=Location(self.source))

    def _alias_definition(self) -> None:
        start = self.position
        name = self.require(SIGIL_NAME, "the name of an alias")[1]
        if "." in name:
            self.fail("the name of an alias cannot hold a '.'", start)
        self.expect("=")
        if name[0] == "#" and self.accept_word("loc"):
            self._origins.define(self, name, start)
        else:
            self.define_alias(name, start, self.type if name[0] == "!" else self.attribute)

    def _operation(self) -> Op:
        text, start = self.text, self.position
        if found := _ONE_RESULT_AND_OP(text, start):
            self.position = found.end()
            groups, spelling, name_start = [(found[1], 1)], found[2], found.start(2)
        else:
            groups = self._result_groups()
            name_start = self.position
            spelling = self.require(_OP, "an op")[1]
        kind, syntax = self._kinds.get(spelling) or self._look_up(spelling, name_start)
        draft = Draft(kind, Location(self.source, name_start))
        syntax.parse(self, draft)
        kind = draft.kind
        if text.startswith("loc", self.position):
            draft.location.origin = self._origins.trailing(self)
        if draft.attributes:
            move_to_properties(kind, draft.properties, draft.attributes)
        if draft.properties:
            upgrade_arrays(kind, draft.properties)
        op = kind.make(draft.operands, draft.types, draft.properties, draft.regions, draft.location, draft.attributes)
        if found and len(draft.types) == 1:
            self._define(found[1], op.results, start)
        elif groups:
            self._define_groups(groups, op, start)
        return op

    def _result_groups(self) -> list[tuple[str, int]]:
        """`%a, %b:2 =`."""

        def group() -> tuple[str, int]:
            name = self.value_name()
            count = self.integer() if self.accept(":") else 1
            if count < 1:
                self.fail(f"{name} must name at least one result")
            return name, count

        if not self.at("%"):
            return []
        groups = self.separated(group)
        self.expect("=")
        return groups

    def _look_up(self, spelling: str, start: int) -> tuple[type[Op], OpReader]:
        is_generic = spelling[0] == '"'
        name = spelling[1:-1] if is_generic else spelling
        if name in _UNPREFIXED and not is_generic:
            name = f"{_UNPREFIXED[name]}.{name}"
        if "." not in name or not DIALECT_NAME.fullmatch(name):
            is_first_op = not self._kinds
            hint = "; if this is not StableHLO text, export the model to that first" if is_first_op else ""
            self.fail(f"expected an op, not '{name[:40]}'{hint}", start)
        kind = op_class(name)
        if kind is None:
            known = [getattr(member, "name", "") for member in vars(stablehlo).values()]
            self.fail(f"unknown op '{name[:80]}'{suggestion(name[:80], known)}", start)
        syntax = self._generic if is_generic else self._formats.get(name) or late.interop.reader_for(name)
        if syntax is None:
            message = f"'{name}' has no custom syntax that qdq knows; use the generic form, \"{name}\"(...)"
            raise UnknownSyntaxError(message, Location(self.source, start))
        self._kinds[spelling] = found = kind, syntax
        return found

    def _define(self, name: str, values: Sequence[Value], start: int) -> None:
        if name in self._values:
            self.fail(f"redefinition of value '{name}'", start)
        self._values[name] = values

    def _define_groups(self, groups: list[tuple[str, int]], op: Op, start: int) -> None:
        results, taken = tuple(op.outputs), 0
        named = sum(count for _, count in groups)
        if named != len(results):
            self.fail(f"the op has {len(results)} results, but {named} are named", start)
        for name, count in groups:
            self._define(name, results[taken : taken + count], start)
            taken += count

    def value_name(self) -> str:
        return self.require(_DEFINITION, "a name, such as %x")[1]

    def operand(self) -> Value:
        return self._used(self.require(_USE, "a value, such as %x"))

    def operands(self) -> list[Value]:
        """Any count of values. A comma that leads to something else is left."""
        operands, text = [], self.text
        found = _USE(text, self.position)
        while found:
            operands.append(self._used(found))
            self.position = end = found.end()
            found = _NEXT_USE(text, end)
        return operands

    def lookup(self, name: str) -> Sequence[Value]:
        """The values of that name. Raises `KeyError` if there are none."""
        return self._values[name]

    def _used(self, use: Any) -> Value:
        name, index = use.groups()
        try:
            return self.lookup(name)[int(index) if index else 0]
        except KeyError:
            self.fail(f"use of undefined value '{name}'; it must be defined before it is used", use.start(1))
        except IndexError:
            self.fail(f"'{name}' has no result #{index}", use.start(1))

    def check_types(self, operands: Sequence[Value], types: Sequence[Type], start: int) -> None:
        """The types that the text gives the operands must be those that they were defined with."""
        if types_of(operands) == types:
            return
        if len(operands) != len(types):
            self.fail(f"{len(operands)} operands, but {len(types)} types", start)
        for index, (operand, type) in enumerate(zip(operands, types, strict=True)):
            if operand.type is not type:
                self.fail(f"operand {index} is used as {type}, but was defined as {operand.type}", start)

    def argument(self, with_attributes: bool = False) -> Argument:
        """`%name: type {attributes} loc(...)`."""
        start = self.position
        name = self.value_name()
        self.expect(":")
        type = self.type()
        attributes = self.dictionary() if with_attributes and self.at("{") else {}
        return Argument(name, type, Location(self.source, start, self._origins.trailing(self)), attributes)

    def region(self, draft: Draft, arguments: Sequence[Argument] = ()) -> Region:
        """Add a region to `draft`. Its arguments are given, or else named by a label at its top."""
        self.expect("{")
        self.descend()
        outer, outer_count = self._values, len(self._values)
        if draft.kind.IS_ISOLATED:
            self._values = {}
        region = Region()
        if arguments or not self.at("}"):
            region.add_block(self._block(arguments or self._label()))
        self.expect("}")
        self._values = outer
        while len(outer) > outer_count:
            outer.popitem()
        self.depth -= 1
        draft.regions.append(region)
        return region

    def _label(self) -> list[Argument]:
        if not self.match(_LABEL):
            return []
        arguments = self.enclosed("(", self.argument, ")") if self.at("(") else []
        self.expect(":")
        return arguments

    def _block(self, arguments: Sequence[Argument]) -> Block:
        block = block_of(argument.type for argument in arguments)
        for value, argument in zip(block.args, arguments, strict=True):
            value.location = argument.location  # type: ignore[assignment]
            self._define(argument.name, (value,), argument.location.offset)
        text = self.text
        while (next_character := text[self.position : self.position + 1]) not in "}^":
            insert(self._operation(), block)
        if next_character == "^":
            self.fail("a region may have only one block; StableHLO's control flow is in regions")
        return block
