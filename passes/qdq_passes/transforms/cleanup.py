"""Dead code elimination (DCE) and common subexpression elimination (CSE).

Each function returns whether it changed anything.
"""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, blocks_of, erase, ops_of, replace_uses, walk
from qdq_passes.analysis.calls import is_entry, modules_in, symbols_under
from qdq_passes.analysis.effects import Effects

# Back ends let only these ops' regions use values from outside.
_CAPTURING = (hlo.WhileOp, hlo.IfOp, hlo.CaseOp)
_SAMPLE_BYTES = 64  # from each end of a constant, for its cheap key


def remove_dead_ops(root: Op) -> bool:
    """DCE: erase each op inside `root` that has no effect and no used result."""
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
            used.extend(unused.pop(name) for name in symbols_under(used.pop()) if name in unused)
        for function in unused.values():
            erase(function)
            changed = True
    return changed


def merge_equal_ops(root: Op) -> bool:
    """CSE: replace each op inside `root` that has no effect by an equal one that dominates it."""
    cse = _Cse(Effects(root))
    for block in blocks_of(root):
        cse.visit(block, {})
    return cse.changed


class _Cse:
    """Looks ops up by a cheap key. Only when two share it are their attributes, data and regions compared."""

    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.changed = False

    def visit(self, block: Block, seen: dict[Hashable, Op]) -> None:
        """Merge the ops of `block`. `seen` holds the ops in scope, and is left as it was found."""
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
        """Replace `op` by an equal op, if there is one. `first` is the first op with the same cheap key."""
        if op.regions or not _has_same_attributes(op, first):
            # An op is its own key once its full key is in the table, so that no full key is computed twice.
            if first not in seen:
                seen[first] = seen[_full_key(first, {})] = first
            first = seen.setdefault(_full_key(op, {}), op)
        if first is not op:
            for old, new in zip(op.outputs, first.outputs, strict=True):
                replace_uses(old, new)
            erase(op)
            self.changed = True


def _cheap_key(op: Op) -> Hashable:
    """A key that equal ops share, and that reads no attributes, regions or whole weights."""
    if type(op) is hlo.ConstantOp:
        data = op.properties["value"].data
        return op.results[0].type, data[:_SAMPLE_BYTES], data[-_SAMPLE_BYTES:]
    return type(op), op.results[0].type, len(op.results), *op.inputs


def _has_same_attributes(op: Op, other: Op) -> bool:
    return len(op.results) == 1 and op.properties == other.properties and op.attributes == other.attributes


def _full_key(op: Op, numbers: dict[Value, int]) -> Hashable:
    """A key that only equal ops share. `numbers` numbers the values defined inside, so that equal regions agree."""
    parts: list[Hashable] = [type(op), frozenset(op.properties.items()), frozenset(op.attributes.items())]
    parts += [numbers.get(operand, operand) for operand in op.inputs]
    for block in blocks_of(op):
        for argument in block.args:
            numbers[argument] = len(numbers)
        parts.append((block.arg_types, *(_full_key(inner, numbers) for inner in ops_of(block))))
    for result in op.outputs:
        numbers[result] = len(numbers)
        parts.append(result.type)
    return tuple(parts)
