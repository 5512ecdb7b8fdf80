"""The StableHLO ops whose custom syntax has regions."""

from __future__ import annotations

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.location import Location
from qdq_dialect.ir import Op, Value, blocks_of, insert, ops_of, region_of, types_of
from qdq_dialect.registry import op_class
from qdq_dialect.syntax.formats.base import Dictionary, Literal, Syntax
from qdq_dialect.syntax.formats.pieces import integers
from qdq_dialect.syntax.formats.signatures import FUNCTIONAL, PAIRWISE, IfOperands
from qdq_dialect.syntax.parser import Argument, Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Part, Printer

_COMMUTATIVE = tuple(f"stablehlo.{name}" for name in ("add", "multiply", "maximum", "minimum", "and", "or", "xor"))


class While(Syntax):
    """`(%i = %start) : type cond {...} do {...}`."""

    _dictionary = Dictionary(keyword="attributes")
    _types = IfOperands(PAIRWISE)

    def parse(self, parser: Parser, draft: Draft) -> None:
        def carried() -> Argument:
            location, name = Location(parser.source, parser.position), parser.value_name()
            parser.expect("=")
            operand = parser.operand()
            draft.operands.append(operand)
            return Argument(name, operand.type, location, {})

        arguments = parser.enclosed("(", carried, ")")
        self._types.parse(parser, draft)
        self._dictionary.parse(parser, draft)
        for keyword in ("cond", "do"):
            parser.expect_word(keyword)
            parser.region(draft, arguments)

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        blocks = blocks_of(op)
        if len(op.regions) != 2 or [types_of(block.args) for block in blocks] != [types_of(op.inputs)] * 2:
            raise Inexpressible
        names = printer.names
        carried = ", ".join(f"{names[a]} = {names[v]}" for a, v in zip(blocks[0].args, op.inputs, strict=True))
        head = f"({carried}){self._types.spell(printer, op)}{self._dictionary.spell(printer, op)}"
        return [head, f"{printer.indent}cond ", printer.region(op.regions[0]), " do ", printer.region(op.regions[1])]


class Reduce(Syntax):
    """`(%x init: %zero) across dimensions = [0] : type`, with `applies OP` before `across` or a `reducer` after."""

    _dictionary = Dictionary(["dimensions"])
    _across = Literal(" across dimensions = ")
    _dimensions = integers("dimensions")

    def parse(self, parser: Parser, draft: Draft) -> None:
        sources, initial = [], []
        while parser.accept("("):
            sources.append(parser.operand())
            parser.expect_word("init")
            parser.expect(":")
            initial.append(parser.operand())
            parser.expect(")")
            parser.accept(",")
        draft.operands = sources + initial
        applied = parser.choice(_COMMUTATIVE) if parser.accept_word("applies") else None
        for piece in (self._across, self._dimensions, self._dictionary, FUNCTIONAL):
            piece.parse(parser, draft)
        scalar = _scalar_type(sources[0]) if len(sources) == 1 else None
        if applied is None:
            self._reducer(parser, draft)
        elif scalar is not None:
            region = region_of(argument_types=[scalar, scalar])
            draft.regions.append(region)
            _apply(applied, region.block, draft.location)
        else:
            parser.fail("'applies' needs one tensor to reduce", draft.location.offset)

    def _reducer(self, parser: Parser, draft: Draft) -> None:
        parser.expect_word("reducer")
        pairs = []
        while parser.at("("):
            start = parser.position
            pairs.append(parser.enclosed("(", parser.argument, ")"))
            if len(pairs[-1]) != 2:
                parser.fail("expected a pair of arguments", start)
        parser.region(draft, [pair[side] for side in (0, 1) for pair in pairs])

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        count, blocks = len(op.inputs) // 2, blocks_of(op)
        if not count or len(op.regions) != 1 or [len(block.args) for block in blocks] != [2 * count]:
            raise Inexpressible
        names, arguments = [printer.names[operand] for operand in op.inputs], blocks[0].args
        head = ", ".join(f"({x} init: {initial})" for x, initial in zip(names[:count], names[count:], strict=False))
        tail = "".join(p.spell(printer, op) for p in (self._across, self._dimensions, self._dictionary, FUNCTIONAL))
        if applied := _applied(op, blocks[0]):
            return [f"{head} applies {applied}{tail}"]
        pairs = "".join(
            f"({printer.argument(arguments[i])}, {printer.argument(arguments[count + i])}) " for i in range(count)
        )
        return [f"{head}{tail}{printer.indent} reducer{pairs} ", printer.region(op.regions[0])]


def _scalar_type(value: Value) -> TensorType | None:
    return TensorType((), value.type.element) if isinstance(value.type, TensorType) else None


def _apply(name: str, block: Block, location: Location) -> None:
    kind = op_class(name)
    assert kind is not None
    op = kind.make(block.args, types_of(block.args[:1]), location=location)
    insert(op, block)
    insert(hlo.ReturnOp.make(op.outputs, (), location=location), block)


def _applied(op: Op, block: Block) -> str | None:
    """The op's name, if the body is just what `applies` would build."""
    ops = ops_of(block)
    if len(op.inputs) != 2 or len(ops) != 2 or any(inner.properties or inner.attributes for inner in ops):
        return None
    inner, last = ops
    is_plain = (
        inner.name in _COMMUTATIVE
        and isinstance(last, hlo.ReturnOp)
        and tuple(inner.inputs) == block.args
        and tuple(last.inputs) == tuple(inner.outputs)
        and types_of([*inner.inputs, *inner.outputs]) == [_scalar_type(op.inputs[0])] * 3
    )
    return inner.name if is_plain else None


FORMATS: dict[str, Syntax] = {"stablehlo.while": While(), "stablehlo.reduce": Reduce()}
