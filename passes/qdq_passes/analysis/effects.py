"""Whether an op does more than compute its results, counting its regions and the functions that it calls."""

from __future__ import annotations

from functools import cached_property

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, parent_of, walk
from qdq_passes.analysis.calls import callee_of
from qdq_passes.analysis.graphs import reachable


class Effects:
    """Answers for the ops in and around `root`. Functions are looked into once, when the first call is asked about."""

    def __init__(self, root: Op) -> None:
        self._root = root

    def is_pure(self, op: Op) -> bool:
        if not op.regions and callee_of(op) is None:
            return not _acts(op)
        return not isinstance(op, FuncOp | ModuleOp) and op not in self._impure

    @cached_property
    def _impure(self) -> set[Op]:
        """An effect spreads from an op to the one that holds it, and from a function to its calls."""
        top = self._root
        while (outer := parent_of(top)) is not None:
            top = outer
        sources: list[Op] = []
        spreads_to: dict[Op, list[Op]] = {}
        functions: dict[str, list[Op]] = {}
        calls: list[tuple[str, Op]] = []
        for op in walk(top):
            callee = callee_of(op)
            if isinstance(op, FuncOp):
                functions.setdefault(op.symbol, []).append(op)
                spreads_to[op] = []
                if op.is_declaration:
                    sources.append(op)
            elif op.regions or callee is not None or _acts(op):
                holder = parent_of(op)
                spreads_to[op] = [] if holder is None else [holder]
                if _acts(op):
                    sources.append(op)
                if callee is not None:
                    calls.append((callee, op))
        for callee, call in calls:
            if callee not in functions:
                sources.append(call)
            for function in functions.get(callee, ()):
                spreads_to[function].append(call)
        return reachable(sources, spreads_to)


def _acts(op: Op) -> bool:
    """An expectation counts too, though upstream's tests often leave out its `has_side_effect`."""
    return op.has_effects or (type(op) is hlo.CustomCallOp and op.call_target_name.data.startswith("check."))
