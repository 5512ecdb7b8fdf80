"""Choosing among the public functions of a module. All else works on `@main`, so the chosen one gets that name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qdq_dialect.builtin.attributes import ArrayAttr, StringAttr, SymbolRef
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import insert, ops_of, region_of, walk
from qdq_dialect.verifier import verify
from qdq_passes.transforms.cleanup import remove_unused_functions


def public_functions(module: ModuleOp) -> list[str]:
    return [name for name, function in module.functions.items() if function.is_public and not function.is_declaration]


def swap_with_main(module: ModuleOp, entry: str | None) -> None:
    """Exchange the names `entry` and `main`. A second call undoes the first."""
    if entry is not None and entry != "main":
        rename_functions(module, {entry: "main", "main": entry})


def rename_functions(module: ModuleOp, names: dict[str, str]) -> None:
    def renamed(attribute: Attr[Any]) -> Attr[Any]:
        if isinstance(attribute, ArrayAttr):
            return ArrayAttr(map(renamed, attribute.data))
        return SymbolRef(names.get(attribute.data, attribute.data)) if isinstance(attribute, SymbolRef) else attribute

    for name, function in module.functions.items():
        function.properties["sym_name"] = StringAttr(names.get(name, name))
        for op in walk(function):
            for entries in (op.properties, op.attributes):
                entries.update({key: renamed(value) for key, value in entries.items()})


def joined(modules: Mapping[str, ModuleOp]) -> ModuleOp:
    """One module, in which the `@main` of each is a public function of that name. It uses them up."""
    if not modules or not all(isinstance(name, str) and name.isidentifier() for name in modules):
        raise Error("a dictionary of programs needs the name of a function for each, such as 'prefill' and 'decode'")
    whole = ModuleOp.make([], [], regions=[region_of()], location=next(iter(modules.values())).location)
    for name, module in modules.items():
        keep_only(module, module.main.symbol)
        rename_functions(module, {old: f"{name}.{old}" for old in module.functions} | {"main": name})
        whole.attributes |= module.attributes
        for op in ops_of(module.block):
            module.block.detach_op(op)
            insert(op, whole.block)
    verify(whole)
    return whole


def checked_entry(module: ModuleOp, entry: str | None) -> str | None:
    """`entry` without its `@`, if the module has such a function."""
    if entry is None:
        return None
    name, names = entry.removeprefix("@"), public_functions(module)
    if name not in names:
        raise Error(f"the program has no public function @{name}{suggestion(name, names)}", module.location)
    return name


def keep_only(module: ModuleOp, entry: str | None) -> None:
    """Make `entry` the module's `@main`, and drop the functions that it does not call."""
    if entry is not None:
        is_main = entry == "main" and entry in module.functions  # which need not be public
        swap_with_main(module, entry if is_main else checked_entry(module, entry))
        for name in set(public_functions(module)) - {"main"}:
            module.functions[name].properties["sym_visibility"] = StringAttr("private")
        remove_unused_functions(module)
