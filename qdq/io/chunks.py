"""Files that hold several programs, with `// -----` lines between them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from qdq.io.files import STANDARD_STREAM, StrPath
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.location import Source
from qdq_dialect.syntax.constant_parser import WeightsOpener

_SEPARATOR = re.compile(r"^[ \t]*// -----.*\n?", re.MULTILINE)


@dataclass
class Chunk:
    """A part of a file between `// -----` lines."""

    source: Source
    span: tuple[int, int]
    path: StrPath | None = None
    """Of the file, beside which its external weights lie."""

    def parse(self) -> ModuleOp:
        """Parse the chunk, and let go of the text, which can be twice the size of the weights."""
        source, self.source = self.source, Source("")
        return syntax.parse(source.text, source.name, span=self.span, open_weights=weights_beside(self.path))


def weights_beside(path: StrPath | None) -> WeightsOpener:
    def open_weights(entries: Mapping[str, str]) -> Callable[[str, TensorType], memoryview]:
        from qdq.io.external_weights import MappedWeights  # few programs need safetensors

        return MappedWeights(None if path == STANDARD_STREAM else path, entries)

    return open_weights


def split(source: Source, at_separators: bool, path: StrPath | None = None) -> list[Chunk]:
    """The chunks of a file. Unless `at_separators`, all of it is one."""
    separators = _SEPARATOR.finditer(source.text) if at_separators else ()
    bounds = [0, *(offset for separator in separators for offset in separator.span()), len(source.text)]
    return [Chunk(source, span, path) for span in zip(bounds[::2], bounds[1::2], strict=True)]
