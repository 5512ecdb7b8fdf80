"""Reading and printing MLIR text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar, cast

from xdsl.ir import Operation

from qdq_dialect import verifier
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core import late
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.core.ir import is_native
from qdq_dialect.core.location import Source
from qdq_dialect.ir import Op, collector_paused
from qdq_dialect.syntax.attribute_parser import AttributeParser
from qdq_dialect.syntax.constant_parser import WeightsOpener
from qdq_dialect.syntax.formats import FORMATS, GENERIC
from qdq_dialect.syntax.parser import Parser
from qdq_dialect.syntax.printer import Printer
from qdq_dialect.syntax.weights import shared_weights

__all__ = ["parse", "parse_attribute", "parse_type", "to_text", "write"]

T = TypeVar("T")


class TextSink(Protocol):
    """Anything that text can be written to."""

    def write(self, text: str, /) -> object: ...


def parse(
    text: str,
    name: str = "<string>",
    *,
    verify: bool = True,
    span: tuple[int, int] | None = None,
    open_weights: WeightsOpener | None = None,
) -> ModuleOp:
    """The program in `text`, or in the `span` of it. Errors give `name` and a line of the whole text."""
    parser = Parser(Source(text, name, span), FORMATS, GENERIC)
    parser.open_weights = open_weights
    with collector_paused():
        module = parser.module()
        if parser.long_runs:
            parser.source.drop(sorted(set(parser.long_runs)))
        if verify:
            verifier.verify(module)
    return module


def parse_type(text: str) -> Type:
    return _parse_whole(text, AttributeParser.type)


def parse_attribute(text: str) -> Attr[Any]:
    return _parse_whole(text, AttributeParser.attribute)


def to_text(
    op: Operation, *, generic: bool = False, debug_info: bool = False, spellings: Mapping[int, str] | None = None
) -> str:
    """What `write` writes."""
    chunks: list[str] = []
    _print(op, chunks.append, generic, debug_info, spellings)
    return "".join(chunks)


def write(
    op: Operation,
    stream: TextSink,
    *,
    generic: bool = False,
    debug_info: bool = False,
    spellings: Mapping[int, str] | None = None,
) -> None:
    """Print an op; after a module comes a newline.

    An op keeps the `loc(...)` that it was read with. With `debug_info`, each other op gets its place in the file.
    `spellings` has what to write in the place of some constants' values, by their `id`. Without it, the weights that
    public functions share are written once, as aliases.
    """
    _print(op, stream.write, generic, debug_info, spellings)


def _print(
    op: Operation, write: Callable[[str], Any], generic: bool, debug_info: bool, spellings: Mapping[int, str] | None
) -> None:
    with collector_paused():
        native = cast(Op, op) if is_native(op) else late.interop.native_copy(op)
        printer = Printer(native, write, {} if generic else FORMATS, GENERIC, debug_info)
        printer.spellings.update(spellings or {})
        for same in shared_weights(native) if spellings is None and isinstance(native, ModuleOp) else ():
            printer.define_alias(same)
        printer.print()
    if isinstance(native, ModuleOp):
        write("\n")


def _parse_whole(text: str, read: Callable[[AttributeParser], T]) -> T:
    parser = AttributeParser(Source(text))
    result = read(parser)
    if not parser.at_end:
        parser.fail("expected the end of the text")
    parser.fill_resources()
    return result
