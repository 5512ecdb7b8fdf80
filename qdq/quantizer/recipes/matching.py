"""Finding the layers and values that the rules of a recipe name, and what each then gets."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qdq.quantizer.keep_float import is_kept
from qdq.quantizer.options import Options, Settings
from qdq.quantizer.outcome import op_of
from qdq.quantizer.patterns import layers_behind, names_in, names_of, names_to_suggest, whole_words
from qdq.quantizer.plan import Plan, Site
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

    rules: frozenset[Rule] = frozenset()


def check_rules(rules: Iterable[Rule], options: Options, has_samples: bool) -> None:
    """What can be told without the model."""
    for rule in rules:
        scheme = rule.settings.scheme
        if rule.is_for_values and not options.integer_only:
            raise rule.place.error(f"{scheme} is for values between layers, which need --integer-only", "scheme")
        if (
            scheme in LAYER_SCHEMES
            and LAYER_SCHEMES[scheme].activations
            and (why := options.why_not_for_chip(LAYER_SCHEMES[scheme]))
        ):
            raise rule.place.error(why, "scheme")
        if scheme in LAYER_SCHEMES and LAYER_SCHEMES[scheme].activations and not (has_samples or options.dynamic):
            raise rule.place.error(f"{scheme} needs samples: pass --calibration", "scheme")


class Matcher:
    """Its methods are called in order, as the model is prepared and calibrated."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._layer_rules = [rule for rule in rules if not rule.is_for_values]
        self._value_rules = [rule for rule in rules if rule.is_for_values]
        self._suggested: set[str] = set()

    def tag_layers(self, module: ModuleOp) -> None:
        """Before folding, which loses the names of weights."""
        patterns = {rule: _finder(rule.match) for rule in self._layer_rules if rule.match}
        names = names_in(module) if patterns else {}
        self._suggested = names_to_suggest(names)
        tags: dict[Op, set[Rule]] = {}
        for rule, finds in patterns.items():
            for op in layers_behind({op for op, own in names.items() if finds(own)}, names):
                tags.setdefault(op, set()).add(rule)
        for op, rules in tags.items():
            old = op.location
            op.location = _Tagged(old.source, old.offset, old.origin, frozenset(rules))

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
                precisions[site] = max([own, *(wider for wider in plan.wider(site, own) if wider[1:] <= asked[1:])])
            if all(precisions[site] != asked for site in sites):
                message = f"no value that it names can have {asked}; the nearest is {precisions[sites[0]]}"
                warnings.warn(rule.place.warning(message, "scheme"), stacklevel=2)
        return precisions

    def _sites_of(self, rules: list[Rule], names: Mapping[Site, SiteName], kind: str) -> dict[Rule, list[Site]]:
        by_name = {name.exact: site for site, name in names.items()}
        found = {}
        for rule in rules:
            if rule.name is not None:
                if rule.name not in by_name:
                    raise rule.place.error(f"no {kind} is named '{rule.name}'{suggestion(rule.name, by_name)}", "name")
                found[rule] = [by_name[rule.name]]
                continue
            assert rule.match is not None
            finds = _finder(rule.match)
            found[rule] = [s for s, name in names.items() if rule in _tags_of(s) or finds(_own_names(s, name))]
            if not found[rule]:
                hint = suggestion(rule.match, by_name if rule.is_for_values else self._suggested - {rule.match})
                raise rule.place.error(f"'{rule.match}' matches no {kind}{hint}", "match")
        return found


def _tags_of(site: Site) -> frozenset[Rule]:
    return site.location.rules if isinstance(site, Op) and isinstance(site.location, _Tagged) else frozenset()


def _own_names(site: Site, name: SiteName) -> list[str]:
    return [*names_of(op_of(site)), name.label]


def _finder(pattern: str) -> Callable[[Iterable[str]], bool]:
    """Files count only for a pattern with a dot or a colon, so that `encoder` is not all of `encoder.mlir`."""
    search = whole_words(pattern).search
    if "." in pattern or ":" in pattern:
        return lambda names: any(map(search, names))
    return lambda names: any(search(_FILE_AND_LINE.sub("", name)) for name in names)


def _as_far_as_it_applies(precision: LayerPrecision, op: Op) -> LayerPrecision:
    """A table has no activations and at least eight bits, and a dot of two activations has no weights."""
    if is_kept(op) or precision.weights is None:
        return IN_FLOAT
    if not is_float_contraction(op):
        return LayerPrecision(max(precision.weights, 8), None)
    return precision if precision.activations or FloatContraction(op).weight_side is not None else IN_FLOAT
