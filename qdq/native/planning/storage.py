"""The stages of one call from XLA, and where each value is: in a stage, in memory, or both."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from qdq.native.kernel import Node
from qdq.native.planning.memory import VIEWS, Buffer, View, dense_strides, inside_and_borders
from qdq.native.planning.stage import Launch, Placement, Stage
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_passes.analysis import budgets
from qdq_passes.layers.layouts import Layout, axes_of


class Home(NamedTuple):
    """Where a value is computed."""

    stage: Stage
    node: int
    layout: Layout


class Storage:
    """A stage may read what an earlier one stores, and values that XLA has. Stores that nothing reads are dropped."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self.homes: dict[Value, Home] = {}
        self.views: dict[Value, View] = {}
        self._dense_views: dict[Value, View] = {}
        self._stored: dict[tuple[Stage, int, bool], Buffer] = {}
        self._borders: dict[Buffer, list[Stage]] = {}

    def launches(self, results: Sequence[Buffer]) -> list[Launch]:
        """The kernels that the `results` take, each after those whose buffers it reads."""
        needed, found = set(results), []
        for stage in reversed(self.stages):
            launch = stage.finish(needed)
            if launch is None:
                continue
            found.append(launch)
            needed.update(launch.buffers(written=False))
            for buffer in launch.buffers(written=True):
                borders = (border.finish(needed) for border in self._borders.get(buffer, ()))
                found += (border._replace(is_border=True) for border in borders if border is not None)
        return found[::-1]

    def memory(self, value: Value, depth: int = budgets.MOVES_IN_A_LAYER) -> View:
        """`value` in memory, in whichever order is cheapest. It looks through `depth` views of XLA's values."""
        if value not in self.views:
            op = producer(value)
            view = None
            if value in self.homes:
                view = self._store_in_order(self.homes[value], stored_type(value))
            elif isinstance(op, VIEWS) and depth and type_of(op.inputs[0]).is_static:
                view = self.memory(op.inputs[0], depth - 1).after(op)
            self.views[value] = view or View.dense(_buffer_for(value, source=value), shape_of(value))
        return self.views[value]

    def dense(self, value: Value) -> View:
        """`value` in memory, in row-major order."""
        if value not in self._dense_views:
            view = self.memory(value)
            if not view.is_dense:
                view = View.dense(_buffer_for(value), shape_of(value))
                self._copy(value, view)
            self._dense_views[value] = view
        return self._dense_views[value]

    def _store_in_order(self, home: Home, element: ScalarType) -> View:
        stage, key = home.stage, (home.stage, home.node, home.stage.has_columns(home.layout))
        if key not in self._stored:
            self._stored[key] = Buffer(element, prod(axis.size for axis in axes_of(home.layout)))
            is_stored = self._store(home, stage.view_in_order(self._stored[key], home.layout))
            assert is_stored
        return stage.view_in_order(self._stored[key], home.layout)

    def _store(self, home: Home, view: View) -> bool:
        placement = home.stage.place(view, home.layout)
        if placement is not None:
            home.stage.add(Node("store", view.buffer.element, (home.node,)), [placement])
            view.buffer.writer = max(view.buffer.writer, home.stage.number)
        return placement is not None

    def _copy(self, value: Value, view: View) -> None:
        """Have `value` written to `view`, which has one stride for each dimension: by its own stage, if that can."""
        if value not in self.homes or not self._store(self.homes[value], view):
            is_stored = self._store(self.loaded(self.memory(value)), view)
            assert is_stored

    def loaded(self, view: View) -> Home:
        """A new stage that runs through `view`."""
        stage, layout = self.stage_along(view)
        return Home(stage, stage.load(placed(stage, view, layout)), layout)

    def stage_along(self, view: View) -> tuple[Stage, Layout]:
        stage, layout = Stage.along(len(self.stages), view)
        self.stages.append(stage)
        return stage, layout

    def joined(self, parts: Sequence[Value], dim: int, shape: Shape) -> View:
        """Each part is written to its place, by its own stage if that can."""
        whole, start = View.dense(Buffer(stored_type(parts[0]), prod(shape)), shape), [0] * len(shape)
        for part in parts:
            place = whole.sliced(start, shape_of(part), [1] * len(shape))
            assert place is not None
            self._copy(part, place)
            start[dim] += shape_of(part)[dim]
        return whole

    def updated(self, operand: Value, update: Value, starts: Sequence[Value]) -> View:
        """`operand`, which is XLA's and has no other reader, with `update` written into its own buffer."""
        shape, part = shape_of(operand), shape_of(update)
        whole = View.dense(Buffer(stored_type(operand), prod(shape), updated=operand), shape)
        moving = [dim for dim in range(len(shape)) if part[dim] < shape[dim]]
        indices = [self.memory(starts[dim]) for dim in moving]
        stage, node, layout = self.loaded(self.memory(update))
        operands = (node, *(stage.load(placed(stage, index, ())) for index in indices))
        first, taps = whole.sliced([0] * len(shape), part, [1] * len(shape)), dense_strides(shape)
        assert first is not None
        store = Node(
            "store", whole.buffer.element, operands, window=tuple(shape[dim] - part[dim] + 1 for dim in moving)
        )
        stage.add(store, [placed(stage, first, layout, [taps[dim] for dim in moving])])
        whole.buffer.writer = stage.number
        return whole

    def padded(self, value: Value, fill: Value, shape: Shape, lows: Sequence[int], gaps: Sequence[int]) -> View:
        padded = View.dense(Buffer(stored_type(value), prod(shape)), shape)
        inside, borders = inside_and_borders(padded, shape, shape_of(value), lows, gaps)
        self._borders[padded.buffer] = []
        for border in borders:
            stage, layout = Stage.along(-1, border)
            self._store(Home(stage, stage.parameter(constant_number(fill), stored_type(value)), layout), border)
            self._borders[padded.buffer].append(stage)
        self._copy(value, inside)
        return padded


def stored_type(value: Value) -> ScalarType:
    return type_of(value).stored


def _buffer_for(value: Value, source: Value | None = None) -> Buffer:
    return Buffer(stored_type(value), type_of(value).size, source)


def placed(stage: Stage, view: View, layout: Layout, taps: Sequence[int] = ()) -> Placement:
    """For the first views of a stage, which its axes were chosen for."""
    placement = stage.place(view, layout, taps)
    assert placement is not None
    return placement
