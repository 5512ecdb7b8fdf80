"""Constants, whose result has the type of their value."""

from __future__ import annotations

from typing import Any

from qdq_dialect.builtin.attributes import BoolAttr
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.core.scalars import i1
from qdq_dialect.ir import Op, types_of
from qdq_dialect.syntax.formats.base import Dictionary, Syntax
from qdq_dialect.syntax.formats.generic import GENERIC
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Part, Printer


class Constant(Syntax):
    """`{attributes} value`. A quantized one, whose data has another type, goes on as the generic form does."""

    _dictionary = Dictionary(["value"])

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.at("("):
            GENERIC.parse(parser, draft)
            return
        self._dictionary.parse(parser, draft)
        start = parser.position
        draft.properties["value"] = value = parser.attribute()
        type = _type_of(value)
        if type is None:
            parser.fail("expected a value with its type, such as dense<1.0> : tensor<f32>", start)
        draft.types = [type]

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        value = op.properties.get("value")
        if value is not None and not op.inputs and types_of(op.results) == [_type_of(value)]:
            return [self._dictionary.spell(printer, op), " ", printer.attribute(value)]
        if op.name != "stablehlo.constant":
            raise Inexpressible
        return GENERIC.spell(printer, op)


def _type_of(value: Attr[Any]) -> Type | None:
    return i1 if isinstance(value, BoolAttr) else getattr(value, "type", None)


FORMATS: dict[str, Syntax] = {f"{dialect}.constant": Constant() for dialect in ("stablehlo", "chlo", "sdy", "arith")}
