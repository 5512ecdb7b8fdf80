"""The decisions of a lowering, in words."""

from __future__ import annotations

from collections.abc import Iterator

from qdq_passes.passes import Journal


def explanation(journal: Journal) -> Iterator[str]:
    """For each op, its place, the pattern that won, and why each one above it declined."""
    for decision in journal.decisions:
        outcome = f"{decision.pattern} ({decision.form})" if decision.pattern else "left as it is"
        yield f"{decision.location}: {decision.op}: {outcome}"
        for pattern, reason in decision.declined:
            yield f"  {pattern} declined: {reason}"
