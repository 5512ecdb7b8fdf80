"""Dead code elimination (DCE) and common subexpression elimination (CSE).

Each function returns whether it changed anything.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, blocks_of, erase, ops_of, replace_uses, walk
from qdq_passes.analysis.calls import is_entry, modules_in, references_in
from qdq_passes.analysis.effects import Effects
from qdq_passes.analysis.op_families import CONTROL_FLOW

_SAMPLE_BYTES = 64  # from each end of a constant, for its cheap key


def remove_dead_ops(root: Op, follow_calls: bool = True) -> bool:
    """DCE: erase each op inside `root` that has no effect and no used result. See `Effects` for `follow_calls`."""
    effects, changed = Effects(root, follow_calls), False
    for op in reversed(list(walk(root))[1:]):
        if is_dead(op, effects):
            erase(op)
            changed = True
    return changed


def is_dead(op: Op, effects: Effects) -> bool:
    """Whether `op` has no used result and no effect."""
    for result in op.results:
        if result.first_use is not None:
            return False
    # Of an op of another dialect that gives nothing, we cannot tell what it is there for.
    may_go = bool(op.results) or (op.name.startswith("stablehlo.") and not op.IS_TERMINATOR)
    return may_go and effects.is_pure(op)


def remove_unused_functions(root: ModuleOp) -> bool:
    """Erase the private functions that no public one leads to. `@main` always stays."""
    return remove_unused_symbols(root, lambda op: isinstance(op, FuncOp) and not is_entry(op))


def remove_unused_symbols(root: ModuleOp, may_go: Callable[[Op], bool]) -> bool:
    """Erase each op that stands in a module, passes `may_go`, and is not named by an op that stays."""
    modules = modules_in(root)
    unused = {op for module in modules for op in ops_of(module.block) if may_go(op)}
    if not unused:
        return False
    tables: dict[Op, dict[str, Op]] = {m: {op.get("sym_name"): op for op in ops_of(m.block)} for m in modules}
    staying: list[tuple[Op, Op]] = [(op, root) for op in ops_of(root.block) if op not in unused]
    while staying and unused:
        op, module = staying.pop()
        if isinstance(op, ModuleOp):
            staying += ((inner, op) for inner in ops_of(op.block) if inner not in unused)
        for user in [op] if op in tables else walk(op):
            for reference in references_in(user) if user.properties or user.attributes else ():
                for symbol, owner in _path_to(reference, module, tables):
                    if symbol in unused:
                        unused.remove(symbol)
                        staying.append((symbol, owner))
    for op in unused:
        if op.parent is not None:  # it may have gone with its module
            erase(op)
    return bool(unused)


def _path_to(reference: tuple[str, ...], scope: Op, tables: dict[Op, dict[str, Op]]) -> Iterator[tuple[Op, Op]]:
    """Each symbol along a reference, with the module that holds it."""
    for name in reference:
        symbol = tables.get(scope, {}).get(name)
        if symbol is None:
            return
        yield symbol, scope
        scope = symbol


def merge_equal_ops(root: Op) -> bool:
    """CSE: replace each op inside `root` that has no effect by an equal one that dominates it."""
    # Back ends let no other op's regions use values from outside.
    return Cse(Effects(root), lambda op: isinstance(op, CONTROL_FLOW)).run(root)


class Cse:
    """Looks ops up by a cheap key. Only when two share it are their attributes, data and regions compared."""

    def __init__(self, effects: Effects, may_capture: Callable[[Op], bool]) -> None:
        self.effects = effects
        self.may_capture = may_capture
        self.changed = False

    def run(self, root: Op) -> bool:
        for block in blocks_of(root):
            self.visit(block, {})
        return self.changed

    def visit(self, block: Block, seen: dict[Hashable, Op]) -> None:
        """Merge the ops of `block`. `seen` holds the ops in scope, and is left as it was found."""
        outer_count = len(seen)
        for op in ops_of(block):
            if op.regions:
                for inner in blocks_of(op):
                    self.visit(inner, seen if self.may_capture(op) else {})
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
                seen[first] = seen[full_key(first, {})] = first
            first = seen.setdefault(full_key(op, {}), op)
        if first is not op:
            for old, new in zip(op.outputs, first.outputs, strict=True):
                replace_uses(old, new)
            erase(op)
            self.changed = True


def _cheap_key(op: Op) -> Hashable:
    """A key that equal ops share, and that reads no attributes, regions or whole weights."""
    if type(op) is hlo.ConstantOp:
        data = op.properties["value"].data
        return op.results[0].type, bytes(data[:_SAMPLE_BYTES]), bytes(data[-_SAMPLE_BYTES:])
    return type(op), op.results[0].type, len(op.results), *op.inputs


def _has_same_attributes(op: Op, other: Op) -> bool:
    return len(op.results) == 1 and op.properties == other.properties and op.attributes == other.attributes


def full_key(op: Op, numbers: dict[Value, int]) -> Hashable:
    """A key that only equal ops share. `numbers` numbers the values defined inside, so that equal regions agree."""
    parts: list[Hashable] = [type(op), frozenset(op.properties.items()), frozenset(op.attributes.items())]
    parts += [numbers.get(operand, operand) for operand in op.inputs]
    for block in blocks_of(op):
        for argument in block.args:
            numbers[argument] = len(numbers)
        parts.append((block.arg_types, *(full_key(inner, numbers) for inner in ops_of(block))))
    for result in op.outputs:
        numbers[result] = len(numbers)
        parts.append(result.type)
    return tuple(parts)
