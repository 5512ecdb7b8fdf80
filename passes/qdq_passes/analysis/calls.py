"""Which functions an op names, and which of them call themselves."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, OpaqueAttr, SymbolRef
from qdq_dialect.builtin.func import CallOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, ops_of
from qdq_passes.analysis.graphs import postorder, reversed_edges

_SYMBOL = re.compile(r'@(?:"([^"]*)"|([\w$.]+))')
_MAY_NAME = (SymbolRef, ArrayAttr, DictAttr, OpaqueAttr)


def callee_of(op: Op) -> str | None:
    """The function that a call or a composite stands for."""
    if type(op) is CallOp:
        return op.callee.data
    return op.decomposition.data if type(op) is hlo.CompositeOp else None


def symbols_in(op: Op) -> Iterator[str]:
    """Each symbol that the properties and attributes of `op` itself name."""
    stack: list[Any] = [*op.properties.values(), *op.attributes.values()]
    while stack:
        kind = type(attribute := stack.pop())
        if kind not in _MAY_NAME:
            continue
        if kind is SymbolRef:
            yield attribute.data
        elif kind is OpaqueAttr:
            yield from (quoted or bare for quoted, bare in _SYMBOL.findall(attribute.data))
        else:
            stack.extend(attribute.data if kind is ArrayAttr else attribute.data.values())


def modules_in(module: ModuleOp) -> list[ModuleOp]:
    """`module` and those nested in it. Each has its own symbols."""
    found = [module]
    for outer in found:
        found.extend(op for op in ops_of(outer.block) if isinstance(op, ModuleOp))
    return found


def recursive_functions(callees: Mapping[str, Iterable[str]]) -> set[str]:
    """The functions on a cycle of calls, by Kosaraju's two searches."""
    callers = reversed_edges(callees)
    recursive: set[str] = set()
    seen: set[str] = set()
    for name in reversed(postorder(callees, callees)):
        component = postorder([name], callers, seen)
        if len(component) > 1 or name in callees.get(name, ()):
            recursive.update(component)
    return recursive
