"""`--load MODULE`: take the passes, targets, patterns, ops and references that a user's module holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from xdsl.ir import Dialect, Operation
from xdsl.passes import ModulePass

from qdq_dialect import registry
from qdq_dialect.core import plugins
from qdq_dialect.core.errors import Error
from qdq_dialect.interpreter import register_reference
from qdq_passes.pipelines.registry import PASSES
from qdq_passes.rewriting import Target
from qdq_passes.targets.names import BUILT_IN_NAMES

_LIBRARIES = ("qdq", "qdq_dialect", "qdq_passes", "xdsl")
"""A module imports their classes to use them, and not to offer them."""
_BUILT_IN = {plugins.PASSES: PASSES, plugins.TARGETS: BUILT_IN_NAMES}


def load_plugin(module: str) -> None:
    """Import a module, by its name or by the path of its file, and register what it offers."""
    try:
        offers = list(_offers(_imported(module)))
        for group, name, offer in offers:
            if name in _BUILT_IN.get(group, ()):
                raise Error(f"'{name}' is the name of one of qdq's own {group.removeprefix('qdq.')}")
            if group == plugins.DIALECTS:
                registry.register(offer)
            elif group == plugins.REFERENCES:
                register_reference(name, offer)
            else:
                plugins.add(group, name, offer)
    except Exception as error:
        raise plugins.failure(f"cannot load '{module}'", error) from error
    if not offers:
        raise Error(f"'{module}' has no pass, target, op or dialect, and neither PATTERNS nor REFERENCES")


def _imported(module: str) -> ModuleType:
    """A module in the current folder is taken before an installed one of its name."""
    is_path = module.endswith(".py") or os.sep in module
    if not is_path:
        package = module.partition(".")[0]
        is_here = Path(f"{package}.py").is_file() or Path(package, "__init__.py").is_file()
        sys.path.insert(0 if is_here else len(sys.path), os.getcwd())
        plugins.note_package(module)
        return import_module(module)
    path = Path(module).resolve()
    if not path.exists():
        raise Error("there is no such file")
    if "." in path.stem:
        raise Error("Python cannot import a file with a second '.' in its name")
    sys.path.insert(0, str(path.parent))  # as Python does for a script, so that it can import its neighbours
    plugins.note_package(path.stem)
    found = import_module(path.stem)
    if Path(found.__file__ or "").resolve() not in (path, path / "__init__.py"):
        raise Error(f"another module is called '{path.stem}'; rename the file")
    return found


def _offers(module: ModuleType) -> Iterator[tuple[str, str, Any]]:
    members = [member for name, member in vars(module).items() if not name.startswith("_")]
    targets = [member for member in members if isinstance(member, Target) and not _is_built_in(member)]
    yield from ((plugins.TARGETS, target.name, target) for target in targets)
    for member in members:
        if isinstance(member, Dialect) and any(map(_is_users, [*member.operations, *member.attributes])):
            yield plugins.DIALECTS, member.name, member
        elif isinstance(member, type) and _is_users(member) and "name" in vars(member):
            if issubclass(member, ModulePass):
                yield plugins.PASSES, member.name, member
            elif issubclass(member, Operation):
                yield plugins.DIALECTS, member.name, member
    if hasattr(module, "PATTERNS"):
        # Those that a target of the module holds are for that target alone.
        held = [rule for target in targets for rule in target.rules]
        loose = Target(module.__name__).with_rules(rule for rule in module.PATTERNS if rule not in held)
        yield from ((plugins.PATTERNS, f"{rule.name} {id(rule)}", rule) for rule in loose.rules)
    yield from ((plugins.REFERENCES, name, function) for name, function in getattr(module, "REFERENCES", {}).items())


def _is_users(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in _LIBRARIES and kind.__module__ != "abc"


def _is_built_in(target: Target) -> bool:
    """Whether the module only imported it."""
    home = sys.modules.get(f"qdq_passes.targets.{target.name.replace('-', '_')}")
    return getattr(home, "TARGET", None) is target
