"""Ops into stages. An op joins the latest stage that has one of its operands, if it can, and else starts a new one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from qdq.native.codegen.tiling import SECOND_CACHE
from qdq.native.kernel import WORD, Node, split_window
from qdq.native.planning.memory import VIEWS, Buffer, View, dense_strides, inside_and_borders, strided
from qdq.native.planning.products import Product
from qdq.native.planning.stage import Launch, Placement, Stage
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType, i32
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.layers.layouts import Axis, Layout, axes_of, layout_after, own_layout

_WIDENING = (hlo.ConvertOp, hlo.SubtractOp, hlo.MultiplyOp)
_DEQUANTIZE_OPS = len(_WIDENING)


class Home(NamedTuple):
    """Where a value is computed."""

    stage: Stage
    node: int
    layout: Layout


class Fusion:
    """The stages of one call from XLA. Each may read what an earlier one stores, and values that XLA has."""

    def __init__(self, products: Mapping[Op, Product], erfc_arguments: Mapping[Op, Value]) -> None:
        self._products, self._erfc_arguments = products, erfc_arguments
        self.made: dict[Value, Op] = {}
        """The values that exist only once the stages have run, in order."""
        self._stages: list[Stage] = []
        self._homes: dict[Value, Home] = {}
        self._views: dict[Value, View] = {}
        self._dense_views: dict[Value, View] = {}
        self._stored: dict[tuple[Stage, int, bool], Buffer] = {}
        self._borders: dict[Buffer, list[Stage]] = {}

    def add(self, op: Op) -> bool:
        """Take `op` if a kernel can run through its data in the order of memory, and return whether it is taken."""
        if isinstance(op, VIEWS):
            if op.inputs[0] not in self.made:
                return True
            self._view(op)
        elif isinstance(op, hlo.PadOp):
            padding = (op.edge_padding_low.data, op.interior_padding.data)
            self._views[op.output] = self._padded(op.operand, op.padding_value, shape_of(op.output), *padding)
        else:
            home = self._computed(op)
            if home is None:
                return False
            self._homes[op.output] = home
        self.made[op.output] = op
        return True

    def launches(self, results: Sequence[Buffer]) -> list[Launch]:
        """The kernels that the `results` take, each after those whose buffers it reads."""
        needed, found = set(results), []
        for stage in reversed(self._stages):
            if (launch := stage.finish(needed)) is not None:
                found.append(launch)
                needed.update(launch.buffers(written=False))
                borders = (each for buffer in launch.buffers(written=True) for each in self._borders.get(buffer, ()))
                found += filter(None, (border.finish(needed) for border in borders))
        return found[::-1]

    # Values in memory

    def memory(self, value: Value, depth: int = budgets.MOVES_IN_A_LAYER) -> View:
        """`value` in memory, in whichever order is cheapest. It looks through `depth` views of XLA's values."""
        if value not in self._views:
            op = producer(value)
            view = None
            if value in self._homes:
                view = self._store_in_order(self._homes[value], _element(value))
            elif isinstance(op, VIEWS) and depth and type_of(op.inputs[0]).is_static:
                view = self.memory(op.inputs[0], depth - 1).after(op)
            self._views[value] = view or View.dense(_buffer_for(value, source=value), shape_of(value))
        return self._views[value]

    def _dense(self, value: Value) -> View:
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
            view.buffer.writer = home.stage.number
        return placement is not None

    def _copy(self, value: Value, view: View) -> None:
        """Have `value` written to `view`, which has one stride for each dimension: by its own stage, if that can."""
        if value not in self._homes or not self._store(self._homes[value], view):
            is_stored = self._store(self._loaded(self.memory(value)), view)
            assert is_stored

    def _loaded(self, view: View) -> Home:
        """A new stage that runs through `view`."""
        stage, layout = self._stage_along(view)
        return Home(stage, stage.load(_placed(stage, view, layout)), layout)

    def _stage_along(self, view: View) -> tuple[Stage, Layout]:
        stage, layout = Stage.along(len(self._stages), view)
        self._stages.append(stage)
        return stage, layout

    def _padded(self, value: Value, fill: Value, shape: Shape, lows: Sequence[int], gaps: Sequence[int]) -> View:
        padded = View.dense(Buffer(_element(value), prod(shape)), shape)
        inside, borders = inside_and_borders(padded, shape, shape_of(value), lows, gaps)
        self._borders[padded.buffer] = []
        for border in borders:
            stage, layout = Stage.along(-1, border)
            self._store(Home(stage, stage.parameter(constant_number(fill), _element(value)), layout), border)
            self._borders[padded.buffer].append(stage)
        self._copy(value, inside)
        return padded

    # Ops

    def _view(self, op: Op) -> None:
        source, home = op.inputs[0], self._homes.get(op.inputs[0])
        view = self.memory(source).after(op) or self._dense(source).after(op)
        assert view is not None
        self._views[op.output] = view
        layout = None if home is None else layout_after(op, home.layout) or _spread(op, home)
        if home is not None and layout is not None:
            self._homes[op.output] = home._replace(layout=layout)

    def _computed(self, op: Op) -> Home | None:
        if op in self._products:
            return self._product(op, self._products[op])
        if isinstance(op, hlo.ReduceOp | hlo.ReduceWindowOp):
            reducer = reducer_of(op)
            assert reducer is not None
            kind = reducer.name.removeprefix("stablehlo.")
            home = self._reduction(op, kind) if isinstance(op, hlo.ReduceOp) else self._pooling(op, kind)
            if home is None:
                return None
            initial = home.stage.parameter(constant_number(op.inputs[1]), _element(op.output))
            return home._replace(node=home.stage.add(Node(kind, _element(op.output), (home.node, initial))))
        if isinstance(op, hlo.GatherOp):
            table = self._dense(op.operand)
            stage, layout, indices = self._operands([op.start_indices], after=table.buffer.writer)
            node = Node("lookup", _element(op.output), indices, window=shape_of(op.operand))
            return Home(stage, stage.add(node, [Placement(table, {}, (1,))]), layout)
        if op in self._erfc_arguments:
            stage, layout, operands = self._operands([self._erfc_arguments[op]])
            return Home(stage, stage.add(Node("erfc", _element(op.output), operands)), layout)
        stage, layout, operands = self._operands(op.inputs)
        node = Node(op.mnemonic, _element(op.output), operands, detail=op.get("comparison_direction"))
        return Home(stage, stage.add(node), layout)

    def _operands(self, values: Sequence[Value], after: int = -1) -> tuple[Stage, Layout, tuple[int, ...]]:
        """A stage later than `after` with a node for each of `values`, which are of one shape or scalars."""
        shape = max(map(shape_of, values), key=len)
        whole = [value for value in values if shape_of(value) == shape]
        homes = [self._homes[value] for value in whole if value in self._homes]
        if homes:
            stage, _, layout = max(homes, key=lambda home: home.stage.number)
            if nodes := self._nodes_in(stage, layout, values, after):
                return stage, layout, nodes
        varying = [value for value in whole if constant_number(value) is None]
        main = max(map(self.memory, varying or whole), key=lambda view: view.distinct_elements)
        trial, layout = Stage.along(-1, main)
        for source, _ in map(self._narrow_source, varying):
            if trial.place(self.memory(source), layout) is None:
                self._views[source] = self._dense(source)
        # The terms of a sum have no operand in common, and yet belong together.
        latest = self._stages[-1] if self._stages else trial
        if latest.shape == trial.shape and (nodes := self._nodes_in(latest, layout, values, after)):
            return latest, layout, nodes
        stage, layout = self._stage_along(main)
        return stage, layout, self._nodes_in(stage, layout, values, after)

    def _nodes_in(self, stage: Stage, layout: Layout, values: Sequence[Value], after: int) -> tuple[int, ...]:
        """The node for each of `values`; none if `stage` cannot have them all."""
        if stage.number <= after or stage.is_full:
            return ()
        nodes = [self._operand(stage, layout, value) for value in values]
        return () if None in nodes else tuple(node for node in nodes if node is not None)

    def _operand(self, stage: Stage, layout: Layout, value: Value) -> int | None:
        """The node of `stage` that has `value` in `layout`; `None` if there can be none."""
        home, number = self._homes.get(value), constant_number(value)
        if home is not None and home.stage is stage and list(map(_joined, home.layout)) == list(map(_joined, layout)):
            return home.node
        if number is not None:
            return stage.parameter(number, _element(value))
        source, steps = self._narrow_source(value)
        view = self.memory(source)
        placement = stage.place(view, layout if shape_of(value) else ()) if view.buffer.writer < stage.number else None
        return None if placement is None else _redone(stage, stage.load(placement, constant_array(source)), steps)

    def _narrow_source(self, value: Value) -> tuple[Value, list[Op]]:
        """A narrower value and the ops that make `value` of it, as a dequantize does; else `value` itself.

        Doing these again costs less than storing their result.
        """
        source, steps = value, list[Op]()
        while len(steps) < _DEQUANTIZE_OPS and isinstance(op := self.made.get(source), _WIDENING):
            if any(constant_number(other) is None for other in op.inputs[1:]):
                break
            source, steps = op.inputs[0], [op, *steps]
            if _element(source).bits < _element(value).bits:
                return source, steps
        return value, []

    def _product(self, op: Op, product: Product) -> Home:
        shape, rhs = shape_of(op.output), self._dense(op.inputs[1])
        rank, own = product.batch_rank, own_layout(shape)
        if product.panel:
            packed = product.panel * prod(product.window) * shape_of(op.inputs[1])[1]
            strides = [packed * stride for stride in dense_strides(shape[:rank])] + [0] * (len(shape) - rank)
            taps = [product.panel * stride for stride in dense_strides(product.window)]
        else:
            looped, unrolled = split_window(product.window)
            strides, packed = [0] * (len(shape) - 1) + [1], prod(shape_of(op.inputs[1])[1:])
            taps = [packed * stride for stride in dense_strides(looped)] + [0] * len(unrolled)
        rhs = rhs._replace(layout=strided(shape, strides))
        if product.strides is not None:
            lhs = self._dense(op.inputs[0])._replace(layout=strided(shape, product.strides))
        else:
            lhs = self.memory(op.inputs[0])
            if [axis.stride for axis in _joined(lhs.layout[-1])] != [1]:
                lhs = self._dense(op.inputs[0])
            lhs = lhs._replace(layout=(*lhs.layout[:-1], *strided(shape[-1:], [0])))
        stage = Stage(len(self._stages), shape, rank, product.panel)
        self._stages.append(stage)
        # To reduce, a task takes whole rows, and so reads all of the right side.
        stage.may_reduce = not product.panel or 2 * WORD * packed <= SECOND_CACHE
        node = Node("product" if product.panel else "depthwise", i32, window=product.window)
        placements = [_placed(stage, lhs, own, product.taps), _placed(stage, rhs, own, taps)]
        for further in op.inputs[2:]:
            starts = self._dense(further)._replace(
                layout=strided(shape, [x * shape_of(op.inputs[1])[1] // packed for x in strides])
            )
            placements.append(_placed(stage, starts, own, [0] * len(taps)))
        return Home(stage, stage.add(node, placements), own)

    def _reduction(self, op: hlo.ReduceOp, kind: str) -> Home | None:
        source, dims = op.inputs[0], op.dimensions.data

        def parts(layout: Layout) -> tuple[Layout, Layout]:
            kept = tuple(axes for dim, axes in enumerate(layout) if dim not in dims)
            return kept, tuple(layout[dim] for dim in sorted(dims))

        home = self._homes.get(source)
        if home is None or not home.stage.may_reduce or axes_of(parts(home.layout)[1]) != (home.stage.columns,):
            view = self.memory(source)
            kept, reduced = parts(view.layout)
            if any(axis.stride == 1 for axis in axes_of(kept)):
                sizes, taps = [axis.size for axis in axes_of(reduced)], [axis.stride for axis in axes_of(reduced)]
                return self._window(view._replace(layout=kept), kind, _element(source), sizes, taps)
            if [axis.stride for axis in axes_of(reduced)] != [1]:
                return None
            home = self._along_rows(source, dims)
        node = home.stage.add(Node("reduce", _element(source), (home.node,), detail=kind))
        return Home(home.stage, node, parts(home.layout)[0])

    def _along_rows(self, value: Value, dims: Sequence[int]) -> Home:
        """A new home for `value`, in a stage whose columns are its dimensions `dims`, which are contiguous."""
        source, steps = self._narrow_source(value)
        view = self.memory(value)
        if self.memory(source).layout != view.layout:
            source, steps = value, []
        row = axes_of(view.layout[dim] for dim in sorted(dims))
        kept = [axes for dim, axes in enumerate(view.layout) if dim not in dims]
        rows = self.memory(source)._replace(layout=(*kept, row))
        stage, node, layout = self._loaded(rows)
        outer = iter(layout)
        layout = tuple(
            tuple(axis._replace(dim=stage.columns.dim) for axis in axes) if dim in dims else next(outer)
            for dim, axes in enumerate(view.layout)
        )
        self._homes[source] = Home(stage, node, layout)
        self._homes[value] = Home(stage, _redone(stage, node, steps), layout)
        return self._homes[value]

    def _pooling(self, op: hlo.ReduceWindowOp, kind: str) -> Home | None:
        window, source, sizes = op.window, op.inputs[0], op.window_dimensions.data
        if sizes[-1:] != (1,):
            return None
        shape = [low + size + high for size, (low, high) in zip(shape_of(source), window.padding, strict=True)]
        view = self._padded(source, op.inputs[1], tuple(shape), [low for low, _ in window.padding], [0] * len(shape))
        strides = dense_strides(shape)
        layout = strided(shape_of(op.output), [a * b for a, b in zip(strides, window.strides, strict=True)])
        taps = [a * b for a, b in zip(strides, window.window_dilations, strict=True)]
        return self._window(view._replace(layout=layout), kind, _element(source), sizes, taps)

    def _window(self, view: View, kind: str, element: ScalarType, sizes: Sequence[int], taps: Sequence[int]) -> Home:
        stage, layout = self._stage_along(view)
        node = Node("window", element, window=tuple(sizes), detail=kind)
        return Home(stage, stage.add(node, [_placed(stage, view, layout, taps)]), layout)


def _redone(stage: Stage, node: int, steps: Sequence[Op]) -> int:
    for op in steps:
        numbers = [stage.parameter(constant_number(other), _element(other)) for other in op.inputs[1:]]
        node = stage.add(Node(op.mnemonic, _element(op.output), (node, *numbers)))
    return node


def _element(value: Value) -> ScalarType:
    return type_of(value).stored


def _buffer_for(value: Value, source: Value | None = None) -> Buffer:
    return Buffer(_element(value), type_of(value).size, source)


def _joined(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    return axes_of([axes])


def _placed(stage: Stage, view: View, layout: Layout, taps: Sequence[int] = ()) -> Placement:
    """For the first views of a stage, which its axes were chosen for."""
    placement = stage.place(view, layout, taps)
    assert placement is not None
    return placement


def _spread(op: Op, home: Home) -> Layout | None:
    """The layout of a broadcast that adds dimensions of size one, or that repeats a row's value along its columns."""
    if not isinstance(op, hlo.BroadcastInDimOp):
        return None
    shape, kept = shape_of(op.output), dict(zip(op.broadcast_dimensions.data, home.layout, strict=True))
    layout = [kept.get(dim, ()) for dim in range(len(shape))]
    new = [dim for dim, size in enumerate(shape) if size > 1 and not layout[dim]]
    if new:
        columns = home.stage.columns
        if home.stage.has_columns(home.layout) or prod(shape[dim] for dim in new) != columns.size:
            return None
        for dim, stride in zip(new, dense_strides([shape[dim] for dim in new]), strict=True):
            layout[dim] = (Axis(columns.dim, stride, shape[dim]),)
    return tuple(layout)
