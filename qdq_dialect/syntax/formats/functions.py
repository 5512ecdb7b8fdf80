"""Modules, functions and calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, Region

from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, StringAttr, UnitAttr
from qdq_dialect.builtin.types import FunctionType
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.ir import Attributes, Op, types_of
from qdq_dialect.syntax.formats.base import DICTIONARY, Dictionary, Format, Piece, Syntax
from qdq_dialect.syntax.formats.pieces import OPERANDS, TIGHT_OPERANDS, only_region, symbol, symbol_name
from qdq_dialect.syntax.formats.signatures import FUNCTIONAL, INPUTS, IfOperands
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Part, Printer
from qdq_dialect.syntax.properties import drop_undeclared

_NAME = symbol_name("sym_name")
_VISIBILITIES = ("public", "private", "nested")


class _OtherProperties(Piece):
    """`<name = value, flag>`: the properties but for the one that is `spelled` apart.

    Older MLIR reads them only among the attributes, and newer MLIR only here. So we print the generic form.
    """

    def __init__(self, spelled: str) -> None:
        self._spelled = spelled

    def parse(self, parser: Parser, draft: Draft) -> None:
        def entry() -> tuple[str, Attr[Any]]:
            return parser.word(), parser.attribute() if parser.accept("=") else UnitAttr()

        if parser.at("<"):
            others = dict(parser.enclosed("<", entry, ">"))
            drop_undeclared(draft.kind, others, draft.location)
            draft.properties.update(others)

    def spell(self, printer: Printer, op: Op) -> str:
        if op.properties.keys() - {self._spelled}:
            raise Inexpressible
        return ""


class Module(Syntax):
    _others = _OtherProperties("sym_name")
    _dictionary = Dictionary(["sym_name"], "attributes")

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.at("@"):
            _NAME.parse(parser, draft)
        self._others.parse(parser, draft)
        self._dictionary.parse(parser, draft)
        region = parser.region(draft)
        if region.first_block is None:
            region.add_block(Block())

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        name = f" {_NAME.spell(printer, op)}" if "sym_name" in op.properties else ""
        others = self._others.spell(printer, op)
        return [name, others, self._dictionary.spell(printer, op), " ", printer.region(only_region(op))]


class Function(Syntax):
    _dictionary = Dictionary(["sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs"], "attributes")

    def parse(self, parser: Parser, draft: Draft) -> None:
        def unnamed() -> tuple[Type, Attributes]:
            return parser.type(), parser.dictionary() if parser.at("{") else {}

        if parser.peek_word() in _VISIBILITIES:
            draft.properties["sym_visibility"] = StringAttr(parser.word())
        _NAME.parse(parser, draft)
        opening = parser.position
        parser.expect("(")
        is_named = parser.at("%")
        parser.position = opening
        arguments = parser.enclosed("(", lambda: parser.argument(with_attributes=True), ")") if is_named else []
        inputs = [(a.type, a.attributes) for a in arguments] if is_named else parser.enclosed("(", unnamed, ")")
        outputs = []
        if parser.accept("->"):
            outputs = parser.enclosed("(", unnamed, ")") if parser.at("(") else [(parser.type(), {})]
        draft.properties["function_type"] = FunctionType((t for t, _ in inputs), (t for t, _ in outputs))
        for name, entries in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if any(attributes for _, attributes in entries):
                draft.properties[name] = ArrayAttr(DictAttr(attributes) for _, attributes in entries)
        self._dictionary.parse(parser, draft)
        start = parser.position
        if not parser.at("{") or parser.at("{-#"):
            draft.regions.append(Region())
        elif parser.region(draft, arguments).first_block is None:
            parser.fail("the body of a function cannot be empty", start)

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        region, signature = only_region(op), op.properties.get("function_type")
        visibility, block = op.get("sym_visibility"), region.first_block
        if not isinstance(signature, FunctionType) or visibility not in (None, *_VISIBILITIES):
            raise Inexpressible
        input_attributes = _spell_each(op, "arg_attrs", signature.inputs)
        if block is None:
            inputs = list(map("{}{}".format, signature.inputs, input_attributes))
        elif tuple(types_of(block.args)) == signature.inputs:
            inputs = list(map(printer.argument, block.args, input_attributes))
        else:
            raise Inexpressible
        output_attributes = _spell_each(op, "res_attrs", signature.outputs)
        outputs = ", ".join(map("{}{}".format, signature.outputs, output_attributes))
        if len(signature.outputs) > 1 or any(output_attributes) or outputs.startswith("("):
            outputs = f"({outputs})"
        head = f"{f' {visibility}' if visibility else ''} {_NAME.spell(printer, op)}({', '.join(inputs)})"
        head += (f" -> {outputs}" if outputs else "") + self._dictionary.spell(printer, op)
        return [head] if block is None else [head, " ", printer.region(region)]


def _spell_each(op: Op, name: str, types: Sequence[Type]) -> list[str]:
    """The attributes of each argument, or of each result."""
    array = op.properties.get(name)
    if array is None:
        return [""] * len(types)
    if not isinstance(array, ArrayAttr) or [type(entry) for entry in array.data] != [DictAttr] * len(types):
        raise Inexpressible
    return [f" {entry}" if entry.data else "" for entry in array.data]


_CALL = Format(" ", symbol("callee"), "(", TIGHT_OPERANDS, ")", _OtherProperties("callee"), DICTIONARY, FUNCTIONAL)
FUNCTION_RETURN = Format(DICTIONARY, OPERANDS, IfOperands(INPUTS))

FORMATS: dict[str, Syntax] = {
    "builtin.module": Module(),
    "func.func": Function(),
    "func.call": _CALL,
    "func.return": FUNCTION_RETURN,
}
