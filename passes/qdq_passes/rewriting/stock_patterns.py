"""xDSL's own `RewritePattern`s, asked by falling benefit, with any of ours among them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriterListener, PatternRewriteWalker, RewritePattern

from qdq_dialect.core.errors import Error
from qdq_dialect.core.ir import Op
from qdq_dialect.interop.forms import in_native_form, make_native, settle_properties
from qdq_passes.rewriting.journal import Journal, Reasons
from qdq_passes.rewriting.patterns import AnyPattern, Benefit, Declined, Rule, build_replacement


def apply_with_walker(
    root: Operation, patterns: Sequence[AnyPattern | RewritePattern], journal: Journal | None
) -> bool:
    """Rewrite under xDSL's walker until no pattern acts. With one of ours among them, all see the native form."""
    for pattern in patterns:
        if not isinstance(pattern, Rule | RewritePattern):
            raise Error(f"{pattern!r} is not an instance of a Pattern, nor of a RewritePattern")
    is_native = any(isinstance(pattern, Rule) for pattern in patterns)
    by_benefit = _ByBenefit(patterns, is_native, journal if is_native else None)
    noted = [by_benefit.touched.append]
    listener = PatternRewriterListener(operation_insertion_handler=noted, operation_modification_handler=noted)
    walker = PatternRewriteWalker(by_benefit, listener=listener)
    with in_native_form(root) if is_native else nullcontext():
        changed = [walker.rewrite_region(region) for region in root.regions]
    return any(changed)


class _ByBenefit(RewritePattern):
    def __init__(
        self, patterns: Sequence[AnyPattern | RewritePattern], is_native: bool, journal: Journal | None
    ) -> None:
        self._patterns = sorted(patterns, key=lambda pattern: -getattr(pattern, "benefit", Benefit.INTEGER))
        self._is_native, self._journal = is_native, journal
        self.touched: list[Operation] = []
        """The ops that the last rewrite made or changed. They may hold xDSL's classes where patterns expect ours."""

    def match_and_rewrite(self, op: Any, rewriter: PatternRewriter, /) -> None:
        declined: Reasons = ()
        taken_by = None
        for pattern in self._patterns:
            if isinstance(pattern, RewritePattern):
                pattern.match_and_rewrite(op, rewriter)
            elif isinstance(op, pattern.root):
                declined += _try(pattern, op, rewriter)
            if rewriter.has_done_action:
                taken_by = getattr(pattern, "name", type(pattern).__name__)
                self.touched.append(op)
                break
        if self._journal is not None and (taken_by or declined):
            self._journal.note_rewrite(op, taken_by, declined)
        for touched in self.touched:
            if touched.parent is None:
                continue
            if self._is_native:
                make_native(touched)
            elif isinstance(touched, Op):
                settle_properties(touched)
        self.touched.clear()


def _try(pattern: AnyPattern, op: Any, rewriter: PatternRewriter) -> Reasons:
    """Rewrite `op` by one of our patterns, or give the reason why not."""
    found = pattern.match(op)
    if isinstance(found, Declined):
        return ((pattern.name, found.reason),)
    values, created = build_replacement(pattern, op, found)
    for made in created:
        rewriter.handle_operation_insertion(made)
    rewriter.replace(op, [], values)
    return ()
