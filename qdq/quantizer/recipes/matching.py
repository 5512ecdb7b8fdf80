"""Finding the layers and values that the rules of a recipe name, and what each then gets."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qdq.quantizer.keep_float import is_kept
from qdq.quantizer.options import Options, Settings
from qdq.quantizer.patterns import Named, NameIndex, layers_behind, names_in, names_of, names_to_suggest
from qdq.quantizer.plan import Plan, Site, op_of
from qdq.quantizer.recipes.reading import Rule
from qdq.quantizer.recipes.site_names import SiteName
from qdq.quantizer.schemes import IN_FLOAT, LAYER_SCHEMES, VALUE_SCHEMES, LayerPrecision
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.location import Location
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import Op, walk
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction

_FILE_AND_LINE = re.compile(r"(?:^|,)[^,]*(?:\.\w+|>):\d.*")


@dataclass(eq=False, slots=True)
class _Tagged(Location):
    """The location of a layer that rules name.

    It follows the op through copying and folding. An attribute would too, but it keeps equal ops from being merged,
    so the log of edits would then depend on how the rules are spelled.
    """

    patterns: frozenset[str] = frozenset()


def check_rules(rules: Iterable[Rule], options: Options, has_samples: bool) -> None:
    """What can be told without the model."""
    for rule in rules:
        scheme = rule.settings.scheme
        if rule.is_for_values and not options.integer_only:
            raise rule.place.error(f"{scheme} is for values between layers, which need --integer-only", "scheme")
        if scheme not in LAYER_SCHEMES or not LAYER_SCHEMES[scheme].activations:
            continue
        if why := options.why_not_for_chip(LAYER_SCHEMES[scheme]):
            raise rule.place.error(why, "scheme")
        if not (has_samples or options.dynamic):
            raise rule.place.error(f"{scheme} needs samples: pass --calibration", "scheme")


class Matcher:
    """Its methods are called in order, as the model is prepared and calibrated."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._layer_rules = [rule for rule in rules if not rule.is_for_values]
        self._value_rules = [rule for rule in rules if rule.is_for_values]
        self._suggested: set[str] = set()

    def tag_layers(self, module: ModuleOp) -> None:
        """Before folding, which loses the names of weights."""
        names = names_in(module) if any(rule.match for rule in self._layer_rules) else {}
        self._suggested = names_to_suggest(names)
        for op, patterns in layers_behind(_patterns_that_match(self._layer_rules, names), names).items():
            old = op.location
            op.location = _Tagged(old.source, old.offset, old.origin, frozenset(patterns))

    def layer_settings(self, module: ModuleOp, names: Mapping[Site, SiteName], options: Options) -> dict[Op, Settings]:
        """Of each layer in `names`. A later rule overrides an earlier one, key by key."""
        keys: dict[Op, dict[str, Any]] = {op_of(site): {} for site in names}
        scheme_rules: dict[Op, Rule] = {}
        for rule, sites in self._sites_of(self._layer_rules, names, "layer").items():
            ops = list(map(op_of, sites))
            if all(map(is_kept, ops)) and rule.settings.scheme not in (None, str(IN_FLOAT)):
                message = "it has no effect, since keep_float names the same layers"
                warnings.warn(rule.place.warning(message, "scheme"), stacklevel=2)
            for op in ops:
                keys[op] |= rule.settings.given
                if rule.settings.scheme:
                    scheme_rules[op] = rule
        for op, rule in scheme_rules.items():
            precision = _as_far_as_it_applies(LAYER_SCHEMES[keys[op]["scheme"]], op)
            if options.integer_only and is_float_contraction(op) and precision.weights and not precision.activations:
                message = f"--integer-only needs quantized activations, and {precision} quantizes only weights"
                raise rule.place.error(message, "scheme")
            if options.integer_only and precision.weights == 4:
                raise rule.place.error("--integer-only takes no four-bit weights, whose scales are floats", "scheme")
            keys[op]["scheme"] = str(precision)
        for op in walk(module):
            if _tags_of(op):
                op.location = Location(op.location.source, op.location.offset, op.location.origin)
        return {op: Settings(**own) for op, own in keys.items()}

    def value_precisions(self, plan: Plan, names: Mapping[Site, SiteName]) -> dict[Site, LayerPrecision]:
        """A value gets no fewer bits than it needs for its own sake, and no more than its readers take."""
        precisions = {}
        for rule, sites in self._sites_of(self._value_rules, names, "value between layers").items():
            asked = VALUE_SCHEMES[str(rule.settings.scheme)]
            for site in sites:
                own = plan.precisions[site]
                precisions[site] = max([own, *(wider for wider in plan.wider(site, own) if wider <= asked)])
            if all(precisions[site] != asked for site in sites):
                message = f"no value that it names can have {asked}; the nearest is {precisions[sites[0]]}"
                warnings.warn(rule.place.warning(message, "scheme"), stacklevel=2)
        return precisions

    def _sites_of(self, rules: list[Rule], names: Mapping[Site, SiteName], kind: str) -> dict[Rule, list[Site]]:
        by_name = {name.exact: site for site, name in names.items()}
        matches = _patterns_that_match(rules, {site: _own_names(site, name) for site, name in names.items()})
        by_pattern: defaultdict[str, list[Site]] = defaultdict(list)
        for site in names:
            for pattern in matches[site] | _tags_of(site):
                by_pattern[pattern].append(site)
        found = {}
        for rule in rules:
            if rule.name is not None:
                if rule.name not in by_name:
                    hint = suggestion(rule.name, by_name)
                    raise rule.place.error(f"no {kind} is named '{rule.name:.1000}'{hint}", "name")
                found[rule] = [by_name[rule.name]]
                continue
            assert rule.match is not None
            found[rule] = by_pattern[rule.match]
            if not found[rule]:
                hint = suggestion(rule.match, by_name if rule.is_for_values else self._suggested - {rule.match})
                raise rule.place.error(f"'{rule.match}' matches no {kind}{hint}", "match")
        return found


def _tags_of(site: Site) -> frozenset[str]:
    return site.location.patterns if isinstance(site, Op) and isinstance(site.location, _Tagged) else frozenset()


def _own_names(site: Site, name: SiteName) -> list[str]:
    return [*names_of(op_of(site)), name.label]


def _patterns_that_match(rules: Iterable[Rule], names: Mapping[Named, list[str]]) -> dict[Named, set[str]]:
    """Files count only for a pattern with a dot or a colon, so that `encoder` is not all of `encoder.mlir`."""
    with_files = NameIndex(names)
    without_files = NameIndex({owner: [_FILE_AND_LINE.sub("", name) for name in own] for owner, own in names.items()})
    matches: dict[Named, set[str]] = {owner: set() for owner in names}
    for pattern in {rule.match for rule in rules if rule.match}:
        index = with_files if "." in pattern or ":" in pattern else without_files
        for owner in index.find(pattern):
            matches[owner].add(pattern)
    return matches


def _as_far_as_it_applies(precision: LayerPrecision, op: Op) -> LayerPrecision:
    """A table has no activations and at least eight bits, and a dot of two activations has no weights."""
    if is_kept(op) or precision.weights is None:
        return IN_FLOAT
    if not is_float_contraction(op):
        return LayerPrecision(max(precision.weights, 8), None)
    return precision if precision.activations or FloatContraction(op).weight_side is not None else IN_FLOAT
