"""Files that hold several programs, with `// -----` lines between them."""

import re
from dataclasses import dataclass

from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.location import Source

_SEPARATOR = re.compile(r"^[ \t]*// -----.*\n?", re.MULTILINE)


@dataclass
class Chunk:
    """A part of a file between `// -----` lines."""

    source: Source
    span: tuple[int, int]

    def parse(self) -> ModuleOp:
        """Parse the chunk, and let go of the text, which can be twice the size of the weights."""
        source, self.source = self.source, Source("")
        return syntax.parse(source.text, source.name, span=self.span)


def split(source: Source, at_separators: bool) -> list[Chunk]:
    """The chunks of a file. Unless `at_separators`, all of it is one."""
    separators = _SEPARATOR.finditer(source.text) if at_separators else ()
    bounds = [0, *(offset for separator in separators for offset in separator.span()), len(source.text)]
    return [Chunk(source, span) for span in zip(bounds[::2], bounds[1::2], strict=True)]
