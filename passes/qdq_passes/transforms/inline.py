"""`inline`: replace each call by the body of its callee."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.func import CallOp, FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.location import Location, Origin
from qdq_dialect.ir import Op, blocks_of, erase, replace_uses, walk
from qdq_passes.analysis import budgets
from qdq_passes.analysis.calls import callee_of, is_entry, modules_in, recursive_functions, symbols_under
from qdq_passes.analysis.graphs import postorder
from qdq_passes.rewriting.builder import Builder, inline_block
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.cleanup import remove_unused_functions

Selector = Callable[[Op], bool]


@dataclass(frozen=True)
class Inline(Pass):
    """Inline calls, and drop the private functions that are then unused. Recursive functions stay."""

    name: ClassVar[str] = "inline"

    composites: bool = False
    """Also replace each composite by its decomposition."""

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        inline(module, lambda op: self.composites or isinstance(op, CallOp))
        remove_unused_functions(module)


def inline(root: ModuleOp, selects: Selector) -> bool:
    """Inline the calls and composites that `selects` takes, and the calls that those bring. Returns whether any was."""
    changed = False
    for module in modules_in(root):
        changed |= _Inliner(module, selects).run()
    return changed


class _Inliner:
    """Inlines top-down from the entry points, so that each op is copied once, however deep its call was."""

    def __init__(self, module: ModuleOp, selects: Selector) -> None:
        self.selects = selects
        self.functions = module.functions
        self.sites: dict[str, list[Op]] = {}
        self.sizes: dict[str, int] = {}
        for name, function in self.functions.items():
            ops = list(walk(function))
            self.sizes[name] = len(ops)
            self.sites[name] = [op for op in ops if callee_of(op) is not None]
        self.inlinable = self._find_inlinable()

    def _find_inlinable(self) -> set[str]:
        """The functions of one block that are not recursive or `no_inline`, and whose full size is in budget."""
        callees = {name: [callee_of(site) or "" for site in sites] for name, sites in self.sites.items()}
        recursive = recursive_functions(callees)
        limit = sum(self.sizes.values()) + budgets.INLINED_OPS
        inlined_sizes: dict[str, int] = {}
        for name in postorder(callees, callees):
            function = self.functions.get(name)
            if function is None or name in recursive or len(blocks_of(function)) != 1 or function.no_inline:
                continue
            size = self.sizes[name] + sum(inlined_sizes.get(callee, 0) for callee in callees[name])
            inlined_sizes[name] = min(size, limit)
        return {name for name, size in inlined_sizes.items() if size < limit}

    def run(self) -> bool:
        if not any(self.sites.values()):
            return False
        changed = False
        waiting = [function for function in self.functions.values() if is_entry(function)]
        others = {name: function for name, function in self.functions.items() if not is_entry(function)}
        while waiting:
            function = waiting.pop()
            changed |= self._inline_into(function)
            waiting.extend(others.pop(name) for name in symbols_under(function) if name in others)
        return changed

    def _inline_into(self, function: FuncOp) -> bool:
        changed = False
        stack = [site for site in reversed(self.sites[function.symbol]) if self.selects(site)]
        while stack:
            site = stack.pop()
            callee = self._inlinable_callee(site)
            if callee is not None:
                brought = [op for op in _splice(site, callee) if callee_of(op) is not None]
                stack.extend(op for op in reversed(brought) if isinstance(op, CallOp) or self.selects(op))
                changed = True
        return changed

    def _inlinable_callee(self, site: Op) -> FuncOp | None:
        name = callee_of(site)
        if name not in self.inlinable or site.parent is None or "no_inline" in site.properties:
            return None
        return self.functions[name] if _nesting(site) < budgets.INLINED_NESTING else None


def _nesting(op: Op) -> int:
    """How many ops enclose `op`."""
    depth, outer = 0, op.parent_op()
    while outer is not None:
        depth, outer = depth + 1, outer.parent_op()
    return depth


def _splice(site: Op, callee: FuncOp) -> list[Op]:
    """Replace `site` by a copy of the body of `callee`. Returns the new ops, nested ones too."""
    build = Builder(site)
    results = tuple(inline_block(callee.block, build, site.inputs))
    copies = [copy for op in build.created for copy in walk(op)]
    caller = site.location.origin
    if caller is not None:
        for copy in copies:
            copy.location = _called_from(copy.location, caller)
    if site.attributes and results:
        for copy in copies:
            if copy.outputs == results:  # it stands for the call, so it takes attributes such as `mhlo.sharding`
                copy.attributes = site.attributes | copy.attributes
    for old, new in zip(site.outputs, results, strict=True):
        replace_uses(old, new)
    erase(site)
    return copies


def _called_from(location: Location, caller: Origin) -> Location:
    """`location`, as a `callsite` location under `caller`."""
    origin = caller if location.origin is None else Origin("callsite", children=(location.origin, caller))
    return Location(location.source, location.offset, origin)
