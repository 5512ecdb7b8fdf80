"""`xdsl-opt -f qdq`: our parser, which reads exports as their producers write them. It needs xDSL 0.75."""

from dataclasses import dataclass
from typing import IO, ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError as XdslParseError
from xdsl.utils.frontend import Frontend
from xdsl.utils.lexer import Input, Span

from qdq.io.formats import read_stream
from qdq_dialect import syntax
from qdq_dialect.core.errors import ParseError
from qdq_dialect.dialects import to_xdsl
from qdq_dialect.interop.verifying import failing_for_both
from qdq_dialect.registry import ops_of_context


@dataclass(frozen=True)
class QdqFrontend(Frontend):
    name: ClassVar[str] = "qdq"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        source = read_stream(input, input_name)
        # `--parsing-diagnostics` and `--verify-diagnostics` each catch a class of xDSL's.
        with ops_of_context(ctx), failing_for_both():
            try:
                module = syntax.parse(source.text, source.name, verify=False)
            except ParseError as error:
                start = min(error.location.offset if error.location else 0, max(len(source.text) - 1, 0))
                raise XdslParseError(Span(start, start + 1, Input(source.text, source.name)), error.message) from None
            return to_xdsl(module, ctx)
