"""The driver for passes that keep types: rewrite until no pattern matches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from xdsl.ir import Operation

from qdq_dialect.core import late
from qdq_dialect.core.ir import is_native
from qdq_dialect.ir import Op, erase, producer, replace_uses, users, walk
from qdq_passes.analysis.effects import is_surely_pure
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.patterns import AnyPattern, Rule, RuleSet, build_replacement

if TYPE_CHECKING:
    from xdsl.pattern_rewriter import RewritePattern


def apply_patterns(
    root: Operation, patterns: Iterable[AnyPattern | RewritePattern], journal: Journal | None = None
) -> bool:
    """Visit the ops inside `root` in order, and again whenever an operand of theirs is replaced.

    A replaced op is erased, and so are the ops that only fed it. Returns whether anything changed.
    A `journal` gets the pattern that took each op, and the reasons of those that declined.
    xDSL's `RewritePattern`s are ranked by their `benefit` too, and `root` may be of xDSL's classes.
    """
    listed = list(patterns)
    ours: list[AnyPattern] = [pattern for pattern in listed if isinstance(pattern, Rule)]
    if len(ours) < len(listed):
        from qdq_passes.rewriting.stock_patterns import apply_with_walker  # xDSL's walker adds to start-up

        return apply_with_walker(root, listed, journal)
    if is_native(root):
        return _apply(cast(Op, root), ours, journal)
    with late.interop.in_native_form(root) as native:
        return _apply(native, ours, journal)


def _apply(root: Op, patterns: Iterable[AnyPattern], journal: Journal | None) -> bool:
    rules, changed = RuleSet(patterns), False
    worklist = [op for op in walk(root) if op is not root and rules.for_root(type(op))][::-1]
    waiting = set(worklist)
    while worklist:
        op = worklist.pop()
        waiting.discard(op)
        if op.parent is None:
            continue
        pattern, found, declined = rules.choose(op)
        if journal is not None:
            journal.note_rewrite(op, None if pattern is None else pattern.name, declined)
        if pattern is None:
            continue
        values, created = build_replacement(pattern, op, found)
        touched = [inner for made in created for inner in walk(made)]
        for old, new in zip(op.outputs, values, strict=True):
            touched += users(old)
            replace_uses(old, new)
        erase_with_feeders(op)
        for other in reversed(touched):
            if other not in waiting and rules.for_root(type(other)):
                waiting.add(other)
                worklist.append(other)
        changed = True
    return changed


def erase_with_feeders(op: Op) -> None:
    """Erase `op`, then each op that this leaves unused. Those that may hide an effect are left."""
    stack = [op]
    while stack:
        dead = stack.pop()
        feeders = dict.fromkeys(map(producer, dead.inputs))
        erase(dead)
        for feeder in feeders:
            if feeder is not None and is_surely_pure(feeder) and all(r.first_use is None for r in feeder.outputs):
                stack.append(feeder)
