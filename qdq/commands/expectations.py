"""`--verify-diagnostics`: hold errors and warnings to the `// expected-error @+1 {{text}}` comments of a program."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.core.location import Location, Source

Diagnostic = Error | QdqWarning

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|note|remark)(?P<regex>-re)? *"
    r"(?:@(?P<place>[+-]\d{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}[ \t]*$",
    re.MULTILINE,
)


class Expectation(NamedTuple):
    severity: str
    text: str
    pattern: re.Pattern[str]
    line: int | None
    comment: Location

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        at_place = (self.severity, self.line) == (_severity(diagnostic), _line(diagnostic.location))
        return at_place and self.pattern.search(diagnostic.message) is not None


def mismatches(expected: Sequence[Expectation], diagnostics: Sequence[Diagnostic]) -> list[Error]:
    """An error for each diagnostic that is not expected, and for each expectation that none meets."""
    unmet, faults = list(expected), []
    for diagnostic in diagnostics:
        if met := next((e for e in (*unmet, *expected) if e.is_met_by(diagnostic)), None):
            unmet = [expectation for expectation in unmet if expectation is not met]
        else:
            faults.append(Error(f"unexpected {_severity(diagnostic)}: {diagnostic.message}", diagnostic.location))
    return faults + [Error(f'expected {e.severity} "{e.text}" was not produced', e.comment) for e in unmet]


def read_expectations(source: Source, span: tuple[int, int]) -> list[Expectation]:
    found = []
    comments = {source.line_and_column(m.start())[0]: m for m in _EXPECTATION.finditer(source.text, *span)}
    for own_line, match in comments.items():
        if match["severity"] in ("note", "remark"):  # qdq's notes are part of their error
            continue
        place, line, comment = match["place"] or "+0", own_line, Location(source, match.start())
        if place in ("above", "below"):
            while line in comments:
                line += 1 if place == "below" else -1
        elif place != "unknown":
            line += int(place)
        pattern = _pattern(match["text"], bool(match["regex"]), comment)
        at = None if place == "unknown" else line
        found.append(Expectation(match["severity"], match["text"], pattern, at, comment))
    return found


def _pattern(text: str, has_regex: bool, comment: Location) -> re.Pattern[str]:
    """With `-re`, the parts in double braces are regular expressions."""
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", text) if has_regex else [text]
    try:
        return re.compile("".join(f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts)))
    except re.error as error:
        raise Error(f"invalid regular expression: {error.msg}", comment) from None


def _severity(diagnostic: Diagnostic) -> str:
    return "error" if isinstance(diagnostic, Error) else "warning"


def _line(location: Location | None) -> int | None:
    return location.source.line_and_column(location.offset)[0] if location and location.source else None
