"""From the options that name a target to its value."""

from collections.abc import Iterable
from importlib import import_module

from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.targets.names import TARGET_NAMES


def resolve_target(target: str | Target, integer_only: bool = False, rules: Iterable[AnyRule] = ()) -> Target:
    """The one value that stands for the options `target`, `integer_only` and `patterns`."""
    resolved = (target if isinstance(target, Target) else _built_in(target)).with_rules(rules)
    return resolved.without_floats() if integer_only else resolved


def _built_in(name: str) -> Target:
    """The `TARGET` of the module of that name. A run imports only the target that it uses."""
    if name not in TARGET_NAMES:
        raise Error(f"unknown target '{name}'{suggestion(name, TARGET_NAMES)}")
    target: Target = import_module(f"qdq_passes.targets.{name.replace('-', '_')}").TARGET
    return target
