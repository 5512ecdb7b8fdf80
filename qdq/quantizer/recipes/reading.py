"""Reading a recipe, and refusing a wrong one with its place."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from qdq.io.files import StrPath, read_binary
from qdq.quantizer.algorithms.ranges import METHODS
from qdq.quantizer.options import Settings, is_group_size
from qdq.quantizer.schemes import LAYER_SCHEMES, SCHEMES, VALUE_SCHEMES
from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Source
from qdq_dialect.core.settings import FLAG, TEXT, Check, Place, check_table, is_list_of, must_be, one_of, read_toml

RecipeLike = StrPath | Mapping[str, object]

MAX_PATTERNS = 10_000
"""Rules with a `match`, each of which may be held against every name in the model. Those with a `name` cost little."""
MAX_PATTERN_LENGTH = 1_000

_RULE_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*rule[ \t]*\]\]", re.MULTILINE)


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
    rules = tuple(map(_read_rule, tables, places))
    with_patterns = [rule for rule in rules if rule.match]
    if len(with_patterns) > MAX_PATTERNS:
        message = f"a recipe may have at most {MAX_PATTERNS:,} rules with 'match'; give single layers by 'name'"
        raise with_patterns[MAX_PATTERNS].place.error(message, "match")
    return Recipe(options, rules)


def _parse(path: StrPath) -> tuple[dict[str, Any], Source]:
    with read_binary(path) as file:
        return read_toml(file, os.fspath(path), "recipe")


def _read_rule(table: Mapping[str, Any], place: Place) -> Rule:
    _check_table(table, _RULE_KEYS, place)
    keys = dict(table)
    rule = Rule(keys.pop("match", None), keys.pop("name", None), Settings(**keys), place)
    if (rule.match is None) == (rule.name is None):
        raise place.error("it needs either 'match' or 'name'")
    if rule.match and len(rule.match) > MAX_PATTERN_LENGTH:
        raise place.error(f"'match' may have at most {MAX_PATTERN_LENGTH:,} characters", "match")
    if not keys:
        raise place.error(f"it sets nothing; give it one of {', '.join(vars(rule.settings))}")
    for key in keys if rule.is_for_values else ():
        if key != "scheme":
            raise place.error(f"'{key}' is for layers, and {rule.settings.scheme} for values between them", key)
    return rule


def _check_table(table: Mapping[str, object], checks: Mapping[str, Check], place: Place) -> None:
    for key in (key for key in table if key not in checks):
        if key in _TOP_KEYS:
            raise place.error(f"'{key}' is for the whole model, so it goes before the first rule", key)
        if key in _RULE_KEYS:
            raise place.error(f"'{key}' belongs in a [[rule]]", key)
    check_table(table, checks, place)


def _is_decibels(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


_COMMON_KEYS = {"ranges": one_of(METHODS), "symmetric": FLAG, "smoothing": FLAG, "bias_correction": FLAG}
_RULE_KEYS = {"match": TEXT, "name": TEXT, "scheme": one_of([*LAYER_SCHEMES, *VALUE_SCHEMES]), **_COMMON_KEYS}
_TOP_KEYS = {
    "scheme": one_of(SCHEMES),
    "target": TEXT,
    "integer_only": FLAG,
    "dynamic": FLAG,
    "group_size": must_be("a whole number of 2 or more", is_group_size),
    "min_sqnr": must_be("a number of decibels", _is_decibels),
    "keep_float": must_be("a pattern or a list of them", lambda v: isinstance(v, str) or is_list_of(str, v)),
    "rule": must_be("a list of tables, each under [[rule]]", lambda value: is_list_of(Mapping, value)),
    **_COMMON_KEYS,
}
