"""Tables of settings, as recipes and chip descriptions are: reading TOML, and refusing a wrong key with its place."""

from __future__ import annotations

import re
import tomllib
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, BinaryIO, NamedTuple

from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.core.limits import MAX_SETTINGS_BYTES, MAX_SETTINGS_NESTING, MAX_SETTINGS_WORD
from qdq_dialect.core.location import Location, Source
from qdq_dialect.core.suggestions import suggestion

Check = Callable[[object], str | None]
"""Says what is wrong with a value, if anything."""

_MOST_SHOWN = 80
"""Characters of a key in a message."""
_TOKEN = re.compile(
    "|".join(
        (
            r"#[^\n]*+",
            r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}',
            r"'''(?:[^']++|'(?!''))*+'{0,5}",
            r'"(?:[^"\\\n]++|\\.)*+"?',
            r"'[^'\n]*+'?",
            r"(?P<word>[\w-]++)",
            r"(?P<dot>\.)",
            r"(?P<opening>[\[{])",
            r"(?P<closing>[\]}])",
            r"(?P<separator>[=,\n]\s*+)",
        )
    ),
    re.DOTALL,
)
"""As much of TOML as `_check_limits` needs. Comments and the four kinds of string are matched only to be skipped."""


class Place(NamedTuple):
    """One table: the top level of a file, or a rule in it."""

    title: str
    source: Source | None = None
    span: tuple[int, int] | None = None
    """Its text in `source`, if that was found."""

    def error(self, message: str, key: str = "") -> Error:
        return Error(*self._describe(message, key))

    def warning(self, message: str, key: str = "") -> QdqWarning:
        return QdqWarning(*self._describe(message, key))

    def _describe(self, message: str, key: str) -> tuple[str, Location | None]:
        if self.source is None:
            return f"{self.title}: {message}", None
        if self.span is None:
            return f"{self.source.name}: {self.title}: {message}", None
        name = re.escape(key[:_MOST_SHOWN]) + ("" if len(key) > _MOST_SHOWN else r"[\"']?[ \t]*[=.\]]")
        line = re.compile(rf"^[ \t]*(\[*[\"']?{name})", re.MULTILINE)
        found = line.search(self.source.text, *self.span) if key else None
        return f"{self.title}: {message}", Location(self.source, found.start(1) if found else self.span[0])


def read_toml(file: BinaryIO, name: str, what: str) -> tuple[dict[str, Any], Source]:
    """The table in `file`, and its text. Messages give the file's `name`, and say `what` it is."""
    data = file.read(MAX_SETTINGS_BYTES + 1)
    if len(data) > MAX_SETTINGS_BYTES:
        raise Error(f"{name}: a {what} may have at most {MAX_SETTINGS_BYTES:,} bytes")
    try:
        source = Source(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        raise Error(f"{name}: a {what} must be text in UTF-8") from None
    _check_limits(source, what)
    try:
        table = tomllib.loads(source.text)
    except ValueError as error:
        message, offset = str(error), len(source.text.rstrip())
        if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", message, re.DOTALL):
            lines_before = source.text.split("\n")[: int(found[2]) - 1]
            message, offset = found[1], sum(len(line) + 1 for line in lines_before) + int(found[3]) - 1
        raise Error(f"the {what} is not valid TOML: {message}", Location(source, offset)) from None
    if not table:
        warnings.warn(QdqWarning(f"{name}: the {what} is empty, so all is at its default"), stacklevel=2)
    return table, source


def _check_limits(source: Source, what: str) -> None:
    """Refuse what `tomllib` reads badly.

    It takes quadratic time and memory on a dotted key, over 100 bytes for each digit, and recurses into brackets.
    """
    depth = dots = 0
    for token in _TOKEN.finditer(source.text):
        match token.lastgroup:
            case "opening":
                depth += 1
            case "closing":
                depth -= 1
            case "dot":
                dots += 1
            case "separator":
                dots = 0
            case "word" if len(token[0]) > MAX_SETTINGS_WORD:
                message = f"a key or a number in a {what} may have at most {MAX_SETTINGS_WORD:,} characters"
                raise Error(message, Location(source, token.start()))
        if max(depth, dots + 1) > MAX_SETTINGS_NESTING:
            message = f"the {what} is nested more than {MAX_SETTINGS_NESTING} levels deep"
            raise Error(message, Location(source, token.start()))


def check_table(table: Mapping[str, object], checks: Mapping[str, Check], place: Place) -> None:
    """Raise for the first key that has no check, or whose value fails it."""
    for key, value in table.items():
        if key not in checks:
            shown = str(key)[:_MOST_SHOWN]
            raise place.error(f"unknown key '{shown}'{suggestion(shown, checks)}", str(key))
        if fault := checks[key](value):
            raise place.error(f"'{key}' {fault}", key)


def must_be(what: str, test: Callable[[Any], object]) -> Check:
    return lambda value: None if test(value) else f"must be {what}, not {value!r:.60}"


def one_of(choices: Collection[str]) -> Check:
    return must_be(f"one of {', '.join(choices)}", lambda value: isinstance(value, str) and value in choices)


def is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(element, kind) for element in value)


FLAG = must_be("true or false", lambda value: isinstance(value, bool))
TEXT = must_be("some text", lambda value: isinstance(value, str) and value.strip())
