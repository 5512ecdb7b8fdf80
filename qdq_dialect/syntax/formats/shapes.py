"""The ops of MLIR's own dialects that exporters use to compute shapes and to cast. They pass through."""

from __future__ import annotations

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import OpaqueType, TensorType, spell_types
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import ScalarType, i1
from qdq_dialect.ir import Op, types_of
from qdq_dialect.syntax.formats.base import DICTIONARY, Format, Piece, Syntax, rows
from qdq_dialect.syntax.formats.functions import FUNCTION_RETURN
from qdq_dialect.syntax.formats.pieces import OPERANDS, Body, Property, boolean, integer, string
from qdq_dialect.syntax.formats.signatures import (
    FUNCTIONAL,
    RESULTS,
    Arrow,
    Short,
    Types,
    first_input,
    inputs_only,
    outputs_only,
)
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Printer

_INDEX = ScalarType("index")
_WITNESS = OpaqueType("!shape.witness")


class _Implied(Piece):
    """No signature is spelled, since the op has these results whatever its operands."""

    def __init__(self, *results: ScalarType | OpaqueType) -> None:
        self._results: Types = list(results)

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.types = self._results

    def spell(self, printer: Printer, op: Op) -> str:
        if types_of(op.outputs) != self._results:
            raise Inexpressible
        return ""


class _Yielded(Piece):
    """`-> (results)`, if there are any."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.accept("->"):
            draft.types = parser.enclosed("(", parser.type, ")") if parser.at("(") else [parser.type()]

    def spell(self, printer: Printer, op: Op) -> str:
        return f" -> {spell_types(types_of(op.outputs))}" if op.outputs else ""


class _TensorAndRest(Piece):
    """The first operand, and the others in brackets: `%tensor[%i, %j]` or `%tensor(%shape)`."""

    def __init__(self, opening: str, closing: str) -> None:
        self._opening, self._closing = opening, closing

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.operands = [parser.operand(), *parser.enclosed(self._opening, parser.operand, self._closing)]

    def spell(self, printer: Printer, op: Op) -> str:
        if not op.inputs:
            raise Inexpressible
        return f" {printer.values(op.inputs[:1])}{self._opening}{printer.values(op.inputs[1:])}{self._closing}"


def _tensor(types: Types) -> TensorType:
    (type,) = types
    if not isinstance(type, TensorType):
        raise ValueError
    return type


def _extract(types: Types, count: int) -> tuple[Types, Types]:
    return [*types, *[_INDEX] * (count - 1)], [_tensor(types).element]


def _from_elements(types: Types, count: int) -> tuple[Types, Types]:
    return [_tensor(types).element] * count, types


def _dim(types: Types, count: int) -> tuple[Types, Types]:
    return [*types, _INDEX], [_INDEX]


def _read_extents(parser: Parser) -> DenseAttr:
    return DenseAttr.of(parser.integers(), _INDEX)


def _spell_extents(extents: DenseAttr) -> str | None:
    type = extents.type
    return str(extents.array.tolist()) if type.element is _INDEX and type.rank == 1 and type.size <= MAX_RANK else None


def _plain(types: Piece) -> Format:
    return Format(OPERANDS, DICTIONARY, types)


def _listed(result: ScalarType | OpaqueType) -> Short:
    return Short(lambda types, count: (types, [result]), inputs_only)


_CAST = _plain(Arrow("to"))
_EXTENTS = Property("shape", DenseAttr, _read_extents, _spell_extents)

FORMATS: dict[str, Syntax] = {
    "builtin.unrealized_conversion_cast": Format(OPERANDS, Arrow("to"), DICTIONARY),
    **rows("quant", "dcast qcast scast", _CAST),
    **rows("shape", "add any broadcast div get_extent max min mul num_elements rank shape_of", _plain(Arrow())),
    **rows("shape", "concat dim to_extent_tensor", _plain(Arrow())),
    "shape.assuming": Format(OPERANDS, _Yielded(), Body(labelled=True), DICTIONARY),
    "shape.assuming_all": _plain(_Implied(_WITNESS)),
    "shape.assuming_yield": FUNCTION_RETURN,
    "shape.const_shape": Format(DICTIONARY, " ", _EXTENTS, RESULTS),
    "shape.const_size": Format(" ", integer("value", _INDEX), DICTIONARY, _Implied(OpaqueType("!shape.size"))),
    "shape.const_witness": Format(" ", boolean("passing"), DICTIONARY, _Implied(_WITNESS)),
    "shape.cstr_require": Format(OPERANDS, ", ", string("msg"), DICTIONARY, _Implied(_WITNESS)),
    **rows("shape", "cstr_broadcastable cstr_eq", _plain(_listed(_WITNESS))),
    **rows("shape", "is_broadcastable shape_eq", _plain(_listed(i1))),
    "tensor.cast": _CAST,
    "tensor.dim": Format(DICTIONARY, OPERANDS, Short(_dim, first_input)),
    "tensor.extract": Format(_TensorAndRest("[", "]"), DICTIONARY, Short(_extract, first_input)),
    "tensor.from_elements": _plain(Short(_from_elements, outputs_only)),
    "tensor.rank": _plain(_listed(_INDEX)),
    "tensor.reshape": Format(_TensorAndRest("(", ")"), DICTIONARY, FUNCTIONAL),
}
