"""The form that every op has: `"name"(operands) <{properties}> ({regions}) {attributes} : type`."""

from __future__ import annotations

from qdq_dialect.builtin.attributes import UnitAttr, spell_entries, spell_name
from qdq_dialect.ir import Op
from qdq_dialect.syntax.formats.base import Syntax
from qdq_dialect.syntax.formats.pieces import REGIONS
from qdq_dialect.syntax.formats.signatures import FUNCTIONAL
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Part, Printer
from qdq_dialect.syntax.properties import drop_undeclared


class Generic(Syntax):
    def parse(self, parser: Parser, draft: Draft) -> None:
        parser.expect("(")
        draft.operands = parser.operands()
        parser.expect(")")
        if parser.at("["):
            parser.fail("branches are not supported; StableHLO's control flow is in regions")
        if parser.accept("<"):
            draft.properties = parser.dictionary()
            parser.expect(">")
            drop_undeclared(draft.kind, draft.properties, draft.location)
        REGIONS.parse(parser, draft)
        if parser.at("{"):
            draft.attributes = parser.dictionary()
        FUNCTIONAL.parse(parser, draft)

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        parts: list[Part] = [f"({printer.values(op.inputs)})"]
        if op.properties:
            for index, (name, value) in enumerate(sorted(op.properties.items())):
                parts.append(f"{', ' if index else ' <{'}{spell_name(name)}")
                if not isinstance(value, UnitAttr):
                    parts += " = ", printer.attribute(value)
            parts.append("}>")
        if op.regions:
            parts.append(REGIONS.spell(printer, op))
        if op.attributes:
            parts.append(f" {{{spell_entries(op.attributes)}}}")
        parts.append(FUNCTIONAL.spell(printer, op))
        return parts


GENERIC = Generic()
