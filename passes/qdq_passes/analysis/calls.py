"""The call graph: entry points, the functions that an op names, and those that call themselves."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, OpaqueAttr, SymbolRef
from qdq_dialect.builtin.func import CallOp, FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import ParseError
from qdq_dialect.ir import Op, ops_of, parent_of, walk
from qdq_dialect.syntax import parse_attribute
from qdq_passes.analysis.graphs import postorder, reversed_edges

_SYMBOL = re.compile(r'@(?:"[^"]*"|[\w$.]+)')
_REFERENCE = re.compile(f"{_SYMBOL.pattern}(?:::{_SYMBOL.pattern})*")


def is_entry(function: FuncOp) -> bool:
    """Whether `function` can be called from outside the program. `@main` can, even if it is private."""
    return function.is_public or function.symbol == "main"


def callee_of(op: Op) -> str | None:
    """The name of the function that a call or a composite stands for; `None` for any other op."""
    if type(op) is CallOp:
        return op.callee.data
    return op.decomposition.data if type(op) is hlo.CompositeOp else None


def references_in(op: Op) -> Iterator[tuple[str, ...]]:
    """Each reference in the properties and attributes of `op` itself. `@a::@b` is `("a", "b")`."""
    stack: list[object] = [*op.properties.values(), *op.attributes.values()]
    while stack:
        attribute = stack.pop()
        if type(attribute) is SymbolRef:
            yield (attribute.data,)
        elif type(attribute) is OpaqueAttr:
            for reference in _REFERENCE.findall(attribute.data):
                yield tuple(map(_name_of, _SYMBOL.findall(reference)))
        elif type(attribute) is ArrayAttr:
            stack.extend(attribute.data)
        elif type(attribute) is DictAttr:
            stack.extend(attribute.data.values())


def _name_of(symbol: str) -> str:
    """The name that `@name` or `@"name"` spells."""
    if "\\" in symbol:
        with suppress(ParseError):  # in an opaque attribute, it may be no symbol at all
            return str(parse_attribute(symbol[1:]).data)
    return symbol[1:].strip('"')


def symbols_in(op: Op) -> Iterator[str]:
    """Each symbol that the properties and attributes of `op` itself name."""
    return (name for reference in references_in(op) for name in reference)


def symbols_under(root: Op) -> Iterator[str]:
    """Each symbol that `root` or an op inside it names."""
    for op in walk(root):
        if op.properties or op.attributes:
            yield from symbols_in(op)


def module_around(op: Op | None) -> ModuleOp:
    while not isinstance(op, ModuleOp):
        assert op is not None
        op = parent_of(op)
    return op


def modules_in(module: ModuleOp) -> list[ModuleOp]:
    """`module` and those nested in it. Each has its own symbols."""
    found = [module]
    for outer in found:
        found.extend(op for op in ops_of(outer.block) if isinstance(op, ModuleOp))
    return found


def recursive_functions(callees: Mapping[str, Iterable[str]]) -> set[str]:
    """The functions on a cycle of calls. Kosaraju's algorithm finds the strongly connected components."""
    callers = reversed_edges(callees)
    recursive: set[str] = set()
    seen: set[str] = set()
    for name in reversed(postorder(callees, callees)):
        component = postorder([name], callers, seen)
        if len(component) > 1 or name in callees.get(name, ()):
            recursive.update(component)
    return recursive
