"""From the options that name a target to its value."""

import os
from collections.abc import Iterable
from importlib import import_module

from qdq_dialect.core import plugins
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.targets.names import BUILT_IN_NAMES, is_chip_file, target_names

TargetLike = str | os.PathLike[str] | Target
"""A name, the path of a chip's description, or the value itself."""


def resolve_target(target: TargetLike, integer_only: bool = False, rules: Iterable[AnyRule] = ()) -> Target:
    """The one value that stands for the options `target`, `integer_only` and `patterns`, and for plugins' patterns."""
    chosen = (target if isinstance(target, Target) else named_target(str(target))).with_rules(rules)
    resolved = chosen.with_rules(rule for rule in _rules_of_plugins() if rule not in chosen.rules)
    return resolved.without_floats() if integer_only else resolved


def named_target(name: str) -> Target:
    """A file's target, a plugin's, or the `TARGET` of our module of that name. A run imports only what it uses."""
    if is_chip_file(name):
        from qdq_passes.targets.chip_files import read_chip

        return read_chip(name, named_target)
    if name in BUILT_IN_NAMES:
        target = import_module(f"qdq_passes.targets.{name.replace('-', '_')}").TARGET
    else:
        target = plugins.find(plugins.TARGETS, name)
    if target is None:
        raise Error(f"unknown target '{name}'{suggestion(name, target_names())}")
    if not isinstance(target, Target):
        raise Error(f"{plugins.entry(plugins.TARGETS, name)} is not a Target")
    return target


def _rules_of_plugins() -> list[AnyRule]:
    """An entry point names one rule, or a list of them. It may name the same as `--load` does."""
    rules: list[AnyRule] = []
    for name in plugins.names(plugins.PATTERNS):
        offer = plugins.find(plugins.PATTERNS, name)
        try:
            rules += Target(name).with_rules(offer if isinstance(offer, list | tuple) else [offer]).rules
        except Error as error:
            raise Error(f"{plugins.entry(plugins.PATTERNS, name)}: {error.message}") from None
    return list({id(rule): rule for rule in rules}.values())
