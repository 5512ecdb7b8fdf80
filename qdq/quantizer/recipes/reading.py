"""Reading a recipe, and refusing a wrong one with its place."""

from __future__ import annotations

import os
import re
import sys
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qdq.io.files import StrPath, read_binary
from qdq.quantizer.algorithms.ranges import METHODS
from qdq.quantizer.options import Settings, is_group_size
from qdq.quantizer.schemes import LAYER_SCHEMES, SCHEMES, VALUE_SCHEMES
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.core.location import Location, Source
from qdq_dialect.core.suggestions import suggestion

RecipeLike = StrPath | Mapping[str, object]

_RULE_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*rule[ \t]*\]\]", re.MULTILINE)


class Place(NamedTuple):
    """The top level of a recipe, or one rule."""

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
        line = re.compile(rf"^[ \t]*(\[*[\"']?{re.escape(key)}[\"']?[ \t]*[=.\]])", re.MULTILINE)
        found = line.search(self.source.text, *self.span) if key else None
        return f"{self.title}: {message}", Location(self.source, found.start(1) if found else self.span[0])


@dataclass(frozen=True, eq=False)
class Rule:
    """It has a pattern to `match`, or the exact `name` of one site."""

    match: str | None
    name: str | None
    settings: Settings
    place: Place

    @property
    def is_for_values(self) -> bool:
        return self.settings.scheme in VALUE_SCHEMES


@dataclass(frozen=True)
class Recipe:
    options: dict[str, Any] = field(default_factory=dict)
    """The top-level keys that it has."""
    rules: tuple[Rule, ...] = ()


def read_recipe(recipe: RecipeLike | None) -> Recipe:
    if recipe is None:
        return Recipe()
    if not isinstance(recipe, Mapping | str | os.PathLike):
        raise Error(f"recipe must be a path or a dictionary, not {type(recipe).__name__}")
    table, source = (recipe, None) if isinstance(recipe, Mapping) else _parse(recipe)
    starts = [header.start() for header in _RULE_HEADER.finditer(source.text)] if source else []
    ends = [*starts, len(source.text) if source else 0]
    _check_table(table, _TOP_KEYS, Place("recipe", source, (0, ends[-1])))
    options: dict[str, Any] = dict(table)
    tables = options.pop("rule", ())
    # TOML has other ways to spell a list of tables, and tomllib gives no positions.
    spans = list(zip(starts, ends[1:], strict=True)) if len(starts) == len(tables) else [None] * len(tables)
    places = (Place(f"rule {number}", source, span) for number, span in enumerate(spans, 1))
    return Recipe(options, tuple(map(_read_rule, tables, places)))


def _parse(path: StrPath) -> tuple[dict[str, Any], Source]:
    name = os.fspath(path)
    with read_binary(path) as file:
        data = file.read()
    try:
        source = Source(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        raise Error(f"{name}: a recipe must be text in UTF-8") from None
    try:
        return tomllib.loads(source.text), source
    except (ValueError, RecursionError) as error:
        message, offset = str(error), len(source.text.rstrip())
        if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", message, re.DOTALL):
            lines_before = source.text.split("\n")[: int(found[2]) - 1]
            message, offset = found[1], sum(len(line) + 1 for line in lines_before) + int(found[3]) - 1
        raise Error(f"the recipe is not valid TOML: {message}", Location(source, offset)) from None


def _read_rule(table: Mapping[str, Any], place: Place) -> Rule:
    _check_table(table, _RULE_KEYS, place)
    keys = dict(table)
    rule = Rule(keys.pop("match", None), keys.pop("name", None), Settings(**keys), place)
    if (rule.match is None) == (rule.name is None):
        raise place.error("it needs either 'match' or 'name'")
    if not keys:
        raise place.error(f"it sets nothing; give it one of {', '.join(vars(rule.settings))}")
    for key in keys if rule.is_for_values else ():
        if key != "scheme":
            raise place.error(f"'{key}' is for layers, and {rule.settings.scheme} for values between them", key)
    return rule


_Check = Callable[[object], str | None]
"""Says what is wrong with a value, if anything."""


def _check_table(table: Mapping[str, object], checks: Mapping[str, _Check], place: Place) -> None:
    for key, value in table.items():
        if key in checks:
            if fault := checks[key](value):
                raise place.error(f"'{key}' {fault}", key)
        elif key in _TOP_KEYS:
            raise place.error(f"'{key}' is for the whole model, so it goes before the first rule", key)
        elif key in _RULE_KEYS:
            raise place.error(f"'{key}' belongs in a [[rule]]", key)
        else:
            raise place.error(f"unknown key '{key}'{suggestion(str(key), checks)}", str(key))


def _must_be(what: str, test: Callable[[Any], object]) -> _Check:
    return lambda value: None if test(value) else f"must be {what}, not {value!r:.60}"


def _one_of(choices: Collection[str]) -> _Check:
    return _must_be(f"one of {', '.join(choices)}", lambda value: isinstance(value, str) and value in choices)


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(element, kind) for element in value)


def _is_decibels(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


_FLAG = _must_be("true or false", lambda value: isinstance(value, bool))
_TEXT = _must_be("some text", lambda value: isinstance(value, str) and value.strip())
_COMMON_KEYS = {"ranges": _one_of(METHODS), "symmetric": _FLAG, "smoothing": _FLAG, "bias_correction": _FLAG}
_RULE_KEYS = {"match": _TEXT, "name": _TEXT, "scheme": _one_of([*LAYER_SCHEMES, *VALUE_SCHEMES]), **_COMMON_KEYS}
_TOP_KEYS = {
    "scheme": _one_of(SCHEMES),
    "integer_only": _FLAG,
    "dynamic": _FLAG,
    "group_size": _must_be("a whole number of 2 or more", is_group_size),
    "min_sqnr": _must_be("a number of decibels", _is_decibels),
    "keep_float": _must_be("a pattern or a list of them", lambda v: isinstance(v, str) or _is_list_of(str, v)),
    "rule": _must_be("a list of tables, each under [[rule]]", lambda value: _is_list_of(Mapping, value)),
    **_COMMON_KEYS,
}
