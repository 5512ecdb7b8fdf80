"""The pieces that give the types of an op. Each short form is printed only where it says all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from qdq_dialect.builtin.types import TensorType, TupleType, spell_function_type, spell_types
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.ir import Op, signature_key, types_of
from qdq_dialect.syntax.formats.base import Piece
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Printer

Types = list[Type]


def _without_brackets(types: Sequence[Type]) -> str:
    return ", ".join(map(str, types))


class Signature(Piece):
    """Its spelling depends on the types alone, and a program has few distinct ones."""

    def spell(self, printer: Printer, op: Op) -> str:
        key = self, signature_key(op)
        spelling = printer.signatures.get(key)
        if spelling is None:
            spelling = printer.signatures[key] = self._spell(types_of(op.inputs), types_of(op.outputs))
        return spelling

    def _spell(self, inputs: Types, outputs: Types) -> str:
        raise NotImplementedError


class Functional(Signature):
    """`: (operands) -> results`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        parser.expect(":")
        start = parser.position
        inputs, draft.types = parser.function_type()
        parser.check_types(draft.operands, inputs, start)

    def _spell(self, inputs: Types, outputs: Types) -> str:
        return f" : {spell_function_type(inputs, outputs)}"


class Short(Signature):
    """`: types`, from which `expand` works out those of a count of operands and those of the results.

    `shorten` proposes the types to print. If `or_functional`, the full signature may stand in their place.
    """

    def __init__(
        self,
        expand: Callable[[Types, int], tuple[Types, Types]],
        shorten: Callable[[Types, Types], Types],
        or_functional: bool = False,
    ) -> None:
        self._expand, self._shorten, self._or_functional = expand, shorten, or_functional

    def parse(self, parser: Parser, draft: Draft) -> None:
        parser.expect(":")
        start = parser.position
        if self._or_functional and parser.at("("):
            inputs, draft.types = parser.function_type()
        else:
            try:
                inputs, draft.types = self._expand(parser.types(), len(draft.operands))
            except ValueError:
                parser.fail(f"these are not the types that {draft.kind.name} takes", start)
        parser.check_types(draft.operands, inputs, start)

    def _spell(self, inputs: Types, outputs: Types) -> str:
        short = self._shorten(inputs, outputs)
        try:
            if short and self._expand(short, len(inputs)) == (inputs, outputs):
                return f" : {_without_brackets(short)}"
        except ValueError:
            pass
        if not self._or_functional:
            raise Inexpressible
        return f" : {spell_function_type(inputs, outputs)}"


class Arrow(Signature):
    """`: operands -> results`, or with another `arrow`."""

    def __init__(self, arrow: str = "->") -> None:
        self._arrow = arrow

    def parse(self, parser: Parser, draft: Draft) -> None:
        parser.expect(":")
        start = parser.position
        parser.check_types(draft.operands, parser.types(), start)
        parser.expect(self._arrow)
        draft.types = parser.enclosed("(", parser.type, ")") if parser.at("(") else parser.types()

    def _spell(self, inputs: Types, outputs: Types) -> str:
        if not inputs or not outputs:
            raise Inexpressible
        results = outputs[0] if len(outputs) == 1 else spell_types(outputs)
        return f" : {_without_brackets(inputs)} {self._arrow} {results}"


class IfOperands(Piece):
    """A signature that is left out when the op has no operands, and so no results."""

    def __init__(self, signature: Piece, otherwise: str = "") -> None:
        self._signature, self._otherwise = signature, otherwise

    def parse(self, parser: Parser, draft: Draft) -> None:
        if draft.operands:
            self._signature.parse(parser, draft)
        else:
            for mark in self._otherwise:
                parser.accept(mark)

    def spell(self, printer: Printer, op: Op) -> str:
        return str(self._signature.spell(printer, op)) if op.inputs or op.results else self._otherwise


def _same(types: Types, count: int) -> tuple[Types, Types]:
    (type,) = types
    return [type] * count, types


def _select(types: Types, count: int) -> tuple[Types, Types]:
    predicate, result = types
    return [predicate, result, result], [result]


def _complex(types: Types, count: int) -> tuple[Types, Types]:
    (result,) = types
    if not isinstance(result, TensorType) or not result.stored.is_complex:
        raise ValueError
    return [result.with_element(result.stored.part)] * 2, types


def _tuple(types: Types, count: int) -> tuple[Types, Types]:
    (result,) = types
    if not isinstance(result, TupleType):
        raise ValueError
    return list(result.types), types


def outputs_only(inputs: Types, outputs: Types) -> Types:
    return outputs


def inputs_only(inputs: Types, outputs: Types) -> Types:
    return inputs


def first_input(inputs: Types, outputs: Types) -> Types:
    return inputs[:1]


FUNCTIONAL = Functional()
SAME = Short(_same, outputs_only, or_functional=True)
"""One type for the operands and the result, or else the full signature."""
ALWAYS_SAME = Short(_same, outputs_only)
SELECT = Short(_select, lambda inputs, outputs: inputs[:1] + outputs, or_functional=True)
COMPLEX = Short(_complex, outputs_only, or_functional=True)
TUPLE = Short(_tuple, outputs_only)
PAIRWISE = Short(lambda types, count: (types, types), outputs_only)
RESULTS = Short(lambda types, count: ([], types), outputs_only)
INPUTS = Short(lambda types, count: (types, []), inputs_only)
SAME_INPUTS = Short(lambda types, count: (_same(types, count)[0], []), first_input)
