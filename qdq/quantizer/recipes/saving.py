"""The recipe that repeats a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomli_w

from qdq.io.files import StrPath, write_text
from qdq.quantizer.options import Options
from qdq.quantizer.plan import Plan, Precisions, Site
from qdq.quantizer.recipes.site_names import SiteName
from qdq.quantizer.schemes import IN_FLOAT
from qdq_dialect.ir import Op
from qdq_passes.rewriting import Target
from qdq_passes.targets.names import PORTABLE


def recipe_of(options: Options, plan: Plan, chosen: Precisions, names: Mapping[Site, SiteName]) -> dict[str, Any]:
    """A rule for each layer, and for each value whose bits were set. They leave nothing to widen."""
    rules: list[dict[str, Any]] = []
    corrections = plan.used_corrections()
    is_dropped = bool(plan.corrections) and not plan.corrects_biases
    for site, name in names.items():
        precision = chosen.get(site, IN_FLOAT)
        is_widened = precision != plan.precisions.get(site, IN_FLOAT)
        if isinstance(site, Op):
            own = plan.settings[site]
            if (site, precision) in corrections:
                own = replace(own, bias_correction=True)
            elif is_widened and precision.weights == 8:  # a step of widening may lack one, and a rule's scheme has it
                own = replace(own, bias_correction=False)
            rules.append({"name": name.exact, "scheme": str(precision), **own.given})
        elif is_widened or site in plan.fixed:
            rules.append({"name": name.exact, "scheme": str(precision)})
    has_name = options.target != PORTABLE and not isinstance(options.target, Target)
    return {
        **({"target": str(options.target)} if has_name else {}),
        "scheme": options.scheme,
        "symmetric": bool(options.symmetric),
        "integer_only": bool(options.integer_only),
        "dynamic": bool(options.dynamic),
        "group_size": int(options.group_size),
        "keep_float": options.kept_patterns,
        "min_sqnr": 0,
        "ranges": options.ranges,
        "smoothing": bool(options.smoothing),
        "bias_correction": bool(options.bias_correction) and not is_dropped,
        "rule": rules,
    }


def write_recipe(recipe: Mapping[str, Any], path: StrPath) -> None:
    """Each rule is a table of its own; left to itself, the library puts short ones inline."""
    with write_text(path) as stream:
        stream.write(tomli_w.dumps({key: value for key, value in recipe.items() if key != "rule"}))
        for rule in recipe["rule"]:
            stream.write(f"\n[[rule]]\n{tomli_w.dumps(rule)}")
