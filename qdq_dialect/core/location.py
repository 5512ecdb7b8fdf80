"""Where an op comes from: its place in the file that was read, and the `loc(...)` that it carried there."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from qdq_dialect.core import late

if TYPE_CHECKING:
    from xdsl.printer import Printer


class _Gap(NamedTuple):
    """Where a dropped run ends: in the text that was read, and in the text that is kept."""

    offset: int
    kept: int


class Source:
    """The text of a file, or a `span` of whole lines in it, for turning offsets into lines."""

    def __init__(self, text: str, name: str = "<string>", span: tuple[int, int] | None = None) -> None:
        start, end = span or (0, len(text))
        self.text, self.name = text[start:end], name
        self._preceding = text if start else "", start
        self._gaps = [_Gap(0, 0)]

    def drop(self, runs: Sequence[tuple[int, int]]) -> None:
        """Let go of long runs inside lines, such as the digits of weights. Offsets keep their meaning."""
        kept, position = [], 0
        for start, end in runs:
            kept.append(self.text[position:start])
            self._gaps.append(_Gap(end, self._gaps[-1].kept + start - position))
            position = end
        self.text = "".join([*kept, self.text[position:]])
        if self._lines_before:  # counted now, so that the rest of the file can go too
            self._preceding = "", 0

    @cached_property
    def _lines_before(self) -> int:
        text, end = self._preceding
        return text.count("\n", 0, end)

    @cached_property
    def _line_starts(self) -> list[int]:
        starts, index = [0], 0
        while index := self.text.find("\n", index) + 1:
            gap = self._gaps[bisect_right(self._gaps, index, key=attrgetter("kept")) - 1]
            starts.append(index - gap.kept + gap.offset)
        return starts

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return self._lines_before + line, offset - self._line_starts[line - 1] + 1

    def excerpt(self, offset: int, width: int = 100) -> str:
        """The line around `offset` over a caret. A line can hold megabytes of weights, so it is cut."""
        gap = self._gaps[bisect_right(self._gaps, offset, key=attrgetter("offset")) - 1]
        index = offset - gap.offset + gap.kept
        line_start = index - self.line_and_column(offset)[1] + 1
        start = max(line_start, index - width)
        before = ("..." if start > line_start else "") + self.text[start:index]
        after = self.text[index : index + width + 1].partition("\n")[0].rstrip("\r")
        after = after[:width] + "..." if len(after) > width else after
        return f"{before}{after}\n{' ' * len(before)}^".replace("\t", " ")


@dataclass(eq=False, slots=True)
class Origin:
    """One node of a `loc(...)`. It is mutable because an alias may be used before the file defines it."""

    kind: str = "unknown"
    """One of unknown, file, name, callsite and fused."""
    name: str = ""
    """The file or the name; the spelled metadata of a fused location."""
    position: str = ""
    """For a file, what follows its name: `:3:7 to :12`."""
    children: tuple[Origin, ...] = ()

    def nodes(self) -> Iterator[Origin]:
        """Each node once, a callee before its caller."""
        seen, stack = set(), [self]
        while stack:
            node = stack.pop()
            if node not in seen:
                seen.add(node)
                yield node
                stack.extend(reversed(node.children))

    def __str__(self) -> str:
        """The first name and the innermost line of the producer's code."""
        name = next((n.name for n in self.nodes() if n.kind == "name"), "")
        place = next((n.name + n.position.partition(" ")[0] for n in self.nodes() if n.kind == "file"), "")
        return f"{name} at {place}" if name and place else name or place


@dataclass(eq=False, slots=True)
class Location:
    """Many ops may share one, so only the parser, which reads the origin last, ever changes it."""

    source: Source | None = None
    offset: int = 0
    origin: Origin | None = None

    @property
    def place(self) -> str:
        """`file:line:column` in the text that was read."""
        if self.source is None:
            return "<unknown>"
        line, column = self.source.line_and_column(self.offset)
        return f"{self.source.name}:{line}:{column}"

    def place_as_origin(self) -> Origin | None:
        """The place in the text that was read, as a `loc("file":line:column)`."""
        if self.source is None:
            return None
        line, column = self.source.line_and_column(self.offset)
        return Origin("file", self.source.name, f":{line}:{column}")

    def __str__(self) -> str:
        origin = str(self.origin or "")
        return f"{self.place} ({origin})" if origin else self.place

    def print_builtin(self, printer: Printer) -> None:
        """Print as one of xDSL's locations."""
        printer.print_attribute(late.interop.stock_location(self))


UNKNOWN = Location()
