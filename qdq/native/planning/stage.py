"""A kernel while it grows, with the buffers and numbers that it is to be called with."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import inf, prod
from typing import NamedTuple

import numpy as np

from qdq.native.kernel import PRODUCTS, Access, Kernel, Node
from qdq.native.planning.memory import Buffer, View, dense_strides
from qdq_dialect.core.scalars import Array, ScalarType, f32, i32
from qdq_passes.layers.layouts import Axis, Layout, axes_of

_MOST_NODES = 512
"""LLVM takes more than linear time over a long block."""


class Placement(NamedTuple):
    """An `Access`, while the axes of the kernel are still open."""

    view: View
    strides: dict[Axis, int]
    """In elements, for factors of the stage's dimensions."""
    taps: tuple[int, ...] = ()


class Launch(NamedTuple):
    """A kernel and its arguments."""

    kernel: Kernel
    slots: list[tuple[Buffer, int]]
    """With an offset in bytes."""
    parameters: list[Array]
    is_border: bool = False
    """Whether it only fills the border of a buffer whose inside another kernel writes."""

    def buffers(self, written: bool) -> list[Buffer]:
        nodes = (node for node in self.kernel.nodes if (node.kind == "store") == written)
        return [self.slots[access.slot][0] for node in nodes for access in node.accesses]


class Stage:
    """Nodes over a space of `shape`, whose last dimension is the columns. The layout of a value is against that."""

    def __init__(self, number: int, shape: Sequence[int], batch_rank: int = 0, panel: int = 0) -> None:
        self.number, self.shape, self._batch_rank, self._panel = number, tuple(shape), batch_rank, panel
        self.may_reduce = True
        self._nodes: list[Node] = []
        self._placements: list[Sequence[Placement]] = []
        self._magnitudes: list[float] = []
        """A bound on each node. It is infinite where the node may be NaN."""
        self._numbers: dict[int, Array] = {}
        self._cuts = [{1, size} for size in shape]
        """For each dimension, the strides at which accesses split it into factors. Each divides the next."""

    @staticmethod
    def along(number: int, view: View) -> tuple[Stage, Layout]:
        """A stage that runs through `view` in the order of memory, and the layout of the view there."""
        factors = [(axis, dim, place) for dim, axes in enumerate(view.layout) for place, axis in enumerate(axes)]
        moving = sorted((factor for factor in factors if factor[0].stride), key=lambda factor: -factor[0].stride)
        # Repeats go just outside the columns, where they find their data in the first cache.
        factors = [*moving[:-1], *(factor for factor in factors if not factor[0].stride), *moving[-1:]]
        dims = {(dim, place): Axis(new, 1, axis.size) for new, (axis, dim, place) in enumerate(factors)}
        layout = tuple(tuple(dims[dim, place] for place in range(len(axes))) for dim, axes in enumerate(view.layout))
        return Stage(number, [axis.size for axis, *_ in factors] or [1]), layout

    @property
    def is_full(self) -> bool:
        return len(self._nodes) >= _MOST_NODES

    @property
    def columns(self) -> Axis:
        return Axis(len(self.shape) - 1, 1, self.shape[-1])

    def has_columns(self, layout: Layout) -> bool:
        """If not, it is the layout of a value with one element for each row."""
        return any(axis.dim == self.columns.dim for axis in axes_of(layout))

    def view_in_order(self, buffer: Buffer, layout: Layout) -> View:
        """A value of this stage in a buffer that is written from first to last."""
        strides = dense_strides(self.shape if self.has_columns(layout) else self.shape[:-1])
        return View(buffer, tuple(tuple(Axis(0, strides[a.dim] * a.stride, a.size) for a in axes) for axes in layout))

    def place(self, view: View, layout: Layout, taps: Sequence[int] = ()) -> Placement | None:
        """How to address `view`, which has `layout` here; `None` if no loops over this stage's axes can."""
        pairs = [pair for axes in zip(layout, view.layout, strict=True) for pair in _paired(*axes)]
        if None in pairs:
            return None
        strides: dict[Axis, int] = {}
        for axis, stride in sorted(filter(None, pairs)):
            inner = next(reversed(strides), None)
            if inner is not None and inner.dim == axis.dim and stride == strides[inner] * inner.size:
                axis, stride = inner._replace(size=inner.size * axis.size), strides.pop(inner)
            strides[axis] = stride
        cuts = [each | {axis.stride for axis in strides if axis.dim == dim} for dim, each in enumerate(self._cuts)]
        if len(cuts[-1]) > 2 or any(outer % inner for each in cuts for inner, outer in pairwise(sorted(each))):
            return None
        self._cuts = cuts
        return Placement(view, strides, tuple(taps))

    # Nodes

    def add(self, node: Node, placements: Sequence[Placement] = ()) -> int:
        """Add a node, or a cheaper one with its values, and give its index."""
        node = self._simplified(node)
        self._nodes.append(node)
        self._placements.append(placements)
        self._magnitudes.append(self._magnitude(node))
        return len(self._nodes) - 1

    def load(self, placement: Placement, known: Array | None = None) -> int:
        """`known` has its elements, if they are constants."""
        index = self.add(Node("load", placement.view.buffer.element), [placement])
        if known is not None and known.dtype.kind == "f":
            self._magnitudes[index] = _magnitude_of(known)
        return index

    def parameter(self, number: float, element: ScalarType) -> int:
        index = self.add(Node("parameter", element))
        self._numbers[index] = np.asarray(number, element.dtype)
        self._magnitudes[index] = _magnitude_of(self._numbers[index])
        return index

    def _simplified(self, node: Node) -> Node:
        if node.kind == "clamp":
            lower, _, upper = map(self._numbers.get, node.operands)
            return node._replace(detail=lower is not None and upper is not None and bool(lower <= upper))
        return self._as_quantize(node) if node.kind == "convert" else node

    def _as_quantize(self, node: Node) -> Node:
        """One `quantize` for the convert of a float that was clamped and rounded, or else the convert itself."""
        source = self._nodes[node.operands[0]]
        if source.kind == "round_nearest_even" and source.element is f32:
            source = self._nodes[source.operands[0]]
            has_limits = source.kind == "clamp" and source.detail
        else:
            has_limits = source.kind == "quantize"
        fits_i32 = node.element.is_integer and i32.min <= node.element.min < node.element.max <= i32.max
        if not (has_limits and fits_i32):
            return node
        low, real, high = source.operands
        least, greatest = (self._numbers[limit].item() for limit in (low, high))
        if not node.element.min <= least <= greatest <= node.element.max or least % 1 or greatest % 1:
            return node
        if self._magnitudes[real] >= i32.max / 2:
            return Node("quantize", node.element, source.operands, detail=False)
        limits = [self.parameter(limit, node.element) for limit in (least, greatest)]
        return Node("quantize", node.element, (limits[0], real, limits[1]), detail=True)

    def _magnitude(self, node: Node) -> float:
        if not node.element.is_float:
            return max(-node.element.min, node.element.max)
        operands = [self._magnitudes[operand] for operand in node.operands]
        if inf in operands or node.kind not in ("convert", "add", "subtract", "multiply"):
            return inf
        bound = prod(operands) if node.kind == "multiply" else sum(operands)
        return bound if bound < 2.0**126 else inf

    # The end

    def finish(self, needed: Collection[Buffer]) -> Launch | None:
        """The kernel for those of its stores that write a `needed` buffer; `None` if there are none."""
        live: set[int] = set()
        for index, node in reversed(list(enumerate(self._nodes))):
            if index in live or (node.kind == "store" and self._placements[index][0].view.buffer in needed):
                live.update((index, *node.operands))
        if not live:
            return None
        new = {old: index for index, old in enumerate(sorted(live))}
        placements = [placement for index in new for placement in self._placements[index]]
        keeps_columns = any(self._nodes[index].kind in ("reduce", "depthwise", "dot", *PRODUCTS) for index in new)
        batch, rest = self._axes(placements, keeps_columns)

        launch = Launch(Kernel((), (), 0, ()), [], [])
        nodes = []
        for index in new:
            node = self._nodes[index]._replace(operands=tuple(new[old] for old in self._nodes[index].operands))
            for placement in self._placements[index]:
                buffer, size = placement.view.buffer, placement.view.buffer.element.dtype.itemsize
                strides = tuple(size * _stride(placement, axis) for axis, _ in (*batch, *rest))
                access = Access(len(launch.slots), buffer.element, strides, tuple(size * x for x in placement.taps))
                node = node._replace(accesses=(*node.accesses, access))
                launch.slots.append((buffer, size * placement.view.offset))
            if index in self._numbers:
                node = node._replace(detail=len(launch.parameters))
                launch.parameters.append(self._numbers[index])
            nodes.append(node)
        *rows, columns = (size for _, size in rest)
        kernel = Kernel(tuple(size for _, size in batch), tuple(rows), columns, tuple(nodes), self._panel)
        return launch._replace(kernel=kernel)

    def _axes(self, placements: Sequence[Placement], keeps_columns: bool) -> list[list[tuple[Axis, int]]]:
        """The fewest axes for the batch, and for the rows and columns: each as its fastest factor, and its size."""
        factors = [
            Axis(dim, inner, outer // inner)
            for dim, cuts in enumerate(self._cuts[:-1])
            for outer, inner in pairwise(sorted(cuts, reverse=True))
        ]
        batch: list[tuple[Axis, int]] = []
        rest: list[tuple[Axis, int]] = []
        for factor in (*factors, self.columns):
            axes, size = batch if factor.dim < self._batch_rank else rest, factor.size
            may_join = axes and not (keeps_columns and factor == self.columns)
            if may_join and all(_stride(x, axes[-1][0]) == _stride(x, factor) * size for x in placements):
                size *= axes.pop()[1]
            axes.append((factor, size))
        return [batch, rest]


def _magnitude_of(numbers: Array) -> float:
    greatest = float(np.abs(numbers.astype(np.float64)).max())
    return inf if np.isnan(greatest) else greatest


def _paired(axes: Sequence[Axis], in_memory: Sequence[Axis]) -> Iterator[tuple[Axis, int] | None]:
    """For one dimension of a tensor: each factor that both layouts have whole, with its stride in memory."""
    left, right = list(axes_of([axes])), list(axes_of([in_memory]))
    while left:
        a, b = left.pop(), right.pop()
        size = min(a.size, b.size)
        if a.size % size or b.size % size:
            yield None
            return
        yield a._replace(size=size), b.stride
        for rest, axis in ((left, a), (right, b)):
            if axis.size > size:
                rest.append(Axis(axis.dim, axis.stride * size, axis.size // size))


def _stride(placement: Placement, factor: Axis) -> int:
    for axis, stride in placement.strides.items():
        if axis.dim == factor.dim and axis.stride <= factor.stride < axis.stride * axis.size:
            return stride * (factor.stride // axis.stride)
    return 0
