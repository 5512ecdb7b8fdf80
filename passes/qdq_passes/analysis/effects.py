"""Whether an op does more than compute its results, counting its regions and the functions that it calls."""

from __future__ import annotations

from functools import cached_property

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, parent_of, walk
from qdq_passes.analysis.calls import callee_of
from qdq_passes.analysis.graphs import reachable


def is_surely_pure(op: Op) -> bool:
    """Whether `op` has no effect, and neither a region nor a callee that could hide one."""
    return not (op.has_effects or _may_hide_effects(op))


def _may_hide_effects(op: Op) -> bool:
    return bool(op.regions) or callee_of(op) is not None


class Effects:
    """Finds side effects in the program that holds `root`.

    The whole program is searched once, and only when an op with a region or a callee is asked about.
    Without `follow_calls`, every call is taken to have an effect, as in MLIR.
    """

    def __init__(self, root: Op, follow_calls: bool = True) -> None:
        self._root, self._follow_calls = root, follow_calls

    def is_pure(self, op: Op) -> bool:
        """Whether `op` may be erased if it is unused, or merged with an equal op."""
        if not _may_hide_effects(op):
            return not op.has_effects
        return not isinstance(op, FuncOp | ModuleOp) and op not in self._impure

    @cached_property
    def _impure(self) -> set[Op]:
        """The ops with a side effect. One spreads from an op to its parent, and from a function to its calls."""
        sources: list[Op] = []
        spreads_to: dict[Op, list[Op]] = {}
        functions: dict[str, list[Op]] = {}
        calls: list[tuple[str, Op]] = []
        for op in walk(_outermost(self._root)):
            callee = callee_of(op)
            if isinstance(op, FuncOp):
                functions.setdefault(op.symbol, []).append(op)
                spreads_to[op] = []
                if op.is_declaration:
                    sources.append(op)
            elif op.regions or callee is not None or op.has_effects:
                parent = parent_of(op)
                spreads_to[op] = [] if parent is None else [parent]
                if op.has_effects:
                    sources.append(op)
                if callee is not None:
                    calls.append((callee, op))
        for callee, call in calls:
            if callee not in functions or not self._follow_calls:
                sources.append(call)
            for function in functions.get(callee, ()):
                spreads_to[function].append(call)
        return reachable(sources, spreads_to)


def _outermost(op: Op) -> Op:
    parent = parent_of(op)
    while parent is not None:
        op, parent = parent, parent_of(parent)
    return op
