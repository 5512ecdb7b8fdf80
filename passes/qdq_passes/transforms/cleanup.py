"""Dropping what is dead and merging what is equal. Each function returns whether it changed anything."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, blocks_of, erase, ops_of, replace_uses, walk
from qdq_passes.analysis.calls import modules_in, symbols_in
from qdq_passes.analysis.effects import Effects

# Back ends let only these ops' regions use values from outside.
_CAPTURING = (hlo.WhileOp, hlo.IfOp, hlo.CaseOp)
_SAMPLE_BYTES = 64


def remove_dead_ops(root: Op) -> bool:
    """Erase each op inside `root` that has no effect and no used result."""
    effects, changed = Effects(root), False
    for op in reversed(list(walk(root))[1:]):
        for result in op.results:
            if result.first_use is not None:
                break
        else:
            if op.results and effects.is_pure(op):
                erase(op)
                changed = True
    return changed


def remove_unused_functions(root: ModuleOp) -> bool:
    """Erase the private functions that no public one leads to. `@main` always stays."""
    changed = False
    for module in modules_in(root):
        unused = {name: function for name, function in module.functions.items() if not is_entry(function)}
        used = [op for op in ops_of(module.block) if not isinstance(op, FuncOp) or is_entry(op)]
        while used and unused:
            for op in walk(used.pop()):
                if op.properties or op.attributes:
                    used.extend(unused.pop(name) for name in symbols_in(op) if name in unused)
        for function in unused.values():
            erase(function)
            changed = True
    return changed


def is_entry(function: FuncOp) -> bool:
    return function.is_public or function.symbol == "main"


def merge_equal_ops(root: Op) -> bool:
    """Replace each op inside `root` that has no effect by an equal one above it."""
    merger = _Merger(Effects(root))
    for block in blocks_of(root):
        merger.visit(block, {})
    return merger.changed


class _Merger:
    """Ops are filed under a cheap key. Only when two share it are their attributes, data and regions read."""

    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.changed = False

    def visit(self, block: Block, seen: dict[Hashable, Op]) -> None:
        outer_count = len(seen)
        for op in ops_of(block):
            if op.regions:
                for inner in blocks_of(op):
                    self.visit(inner, seen if isinstance(op, _CAPTURING) else {})
            if not op.results:
                continue
            first = seen.setdefault(_cheap_key(op), op)
            if first is not op and self.effects.is_pure(op):
                self._merge(op, first, seen)
        while len(seen) > outer_count:
            seen.popitem()

    def _merge(self, op: Op, first: Op, seen: dict[Hashable, Op]) -> None:
        if op.regions or not _has_same_attributes(op, first):
            if first not in seen:  # it is filed under itself once its full key is there
                seen[first] = seen[_full_key(first, {})] = first
            first = seen.setdefault(_full_key(op, {}), op)
        if first is not op:
            for old, new in zip(op.outputs, first.outputs, strict=True):
                replace_uses(old, new)
            erase(op)
            self.changed = True


def _cheap_key(op: Op) -> Hashable:
    if type(op) is hlo.ConstantOp:
        data = op.properties["value"].data
        return op.results[0].type, data[:_SAMPLE_BYTES], data[-_SAMPLE_BYTES:]
    return type(op), op.results[0].type, len(op.results), *op.inputs


def _has_same_attributes(op: Op, other: Op) -> bool:
    return len(op.results) == 1 and op.properties == other.properties and op.attributes == other.attributes


def _full_key(op: Op, numbers: dict[Value, int]) -> Hashable:
    """Values that are defined inside the op are numbered, so that equal regions get equal keys."""
    parts: list[Any] = [type(op), frozenset(op.properties.items()), frozenset(op.attributes.items())]
    parts += [numbers.get(operand, operand) for operand in op.inputs]
    for block in blocks_of(op):
        for argument in block.args:
            numbers[argument] = len(numbers)
        parts.append((block.arg_types, *(_full_key(inner, numbers) for inner in ops_of(block))))
    for result in op.outputs:
        numbers[result] = len(numbers)
        parts.append(result.type)
    return tuple(parts)
