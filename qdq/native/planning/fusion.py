"""Ops into stages. An op joins the latest stage that has one of its operands, if it can, and else starts a new one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

from qdq.native.kernel import Node
from qdq.native.planning.memory import VIEWS, View, dense_strides, strided
from qdq.native.planning.product_stages import dot_stage, product_stage
from qdq.native.planning.products import Product
from qdq.native.planning.stage import Placement, Stage
from qdq.native.planning.storage import Home, Storage, placed, stored_type
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Op, Value, shape_of, users
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.analysis.values import uses_of
from qdq_passes.layers.layouts import Axis, Layout, axes_of, layout_after

_WIDENING = (hlo.ConvertOp, hlo.SubtractOp, hlo.MultiplyOp)
_DEQUANTIZE_OPS = len(_WIDENING)


class Fusion:
    """Takes the ops of one call from XLA, in the order of the program."""

    def __init__(self, products: Mapping[Op, Product], erfc_arguments: Mapping[Op, Value]) -> None:
        self._products, self._erfc_arguments = products, erfc_arguments
        self.storage = Storage()
        self.made: dict[Value, Op] = {}
        """The values that exist only once the stages have run, in order."""

    def add(self, op: Op) -> bool:
        """Take `op` if a kernel can run through its data in the order of memory, and return whether it is taken."""
        if isinstance(op, VIEWS):
            if op.inputs[0] not in self.made:
                return True
            self._view(op)
        elif isinstance(op, hlo.PadOp):
            padding = (op.edge_padding_low.data, op.interior_padding.data)
            self.storage.views[op.output] = self.storage.padded(
                op.operand, op.padding_value, shape_of(op.output), *padding
            )
        elif isinstance(op, hlo.ConcatenateOp):
            self.storage.views[op.output] = self.storage.joined(op.inputs, op.get("dimension"), shape_of(op.output))
        elif isinstance(op, hlo.DynamicUpdateSliceOp):
            operand, update, *starts = op.inputs
            if operand in self.made or len(uses_of(operand)) > 1:
                return False
            self.storage.views[op.output] = self.storage.updated(operand, update, starts)
        else:
            home = self._computed(op)
            if home is None:
                return False
            self.storage.homes[op.output] = home
        self.made[op.output] = op
        return True

    def _view(self, op: Op) -> None:
        source, home = op.inputs[0], self.storage.homes.get(op.inputs[0])
        view = self.storage.memory(source).after(op) or self.storage.dense(source).after(op)
        assert view is not None
        self.storage.views[op.output] = view
        layout = None if home is None else layout_after(op, home.layout) or _spread(op, home)
        if home is not None and layout is not None:
            self.storage.homes[op.output] = home._replace(layout=layout)

    def _computed(self, op: Op) -> Home | None:
        if op in self._products:
            return product_stage(self.storage, op, self._products[op])
        if isinstance(op, hlo.DotOp | hlo.DotGeneralOp):
            return dot_stage(self.storage, op)
        if isinstance(op, hlo.ReduceOp | hlo.ReduceWindowOp):
            reducer = reducer_of(op)
            assert reducer is not None
            kind = reducer.name.removeprefix("stablehlo.")
            home = self._reduction(op, kind) if isinstance(op, hlo.ReduceOp) else self._pooling(op, kind)
            if home is None:
                return None
            initial = home.stage.parameter(constant_number(op.inputs[1]), stored_type(op.output))
            return home._replace(node=home.stage.add(Node(kind, stored_type(op.output), (home.node, initial))))
        if isinstance(op, hlo.GatherOp):
            table = self.storage.dense(op.operand)
            stage, layout, indices = self._operands([op.start_indices], after=table.buffer.writer)
            node = Node("lookup", stored_type(op.output), indices, window=shape_of(op.operand))
            return Home(stage, stage.add(node, [Placement(table, {}, (1,))]), layout)
        argument = self._erfc_arguments.get(op)
        if argument is not None and users(argument):  # it has none if it was made in an earlier call, and replaced
            stage, layout, operands = self._operands([argument])
            return Home(stage, stage.add(Node("erfc", stored_type(op.output), operands)), layout)
        stage, layout, operands = self._operands(op.inputs)
        node = Node(op.mnemonic, stored_type(op.output), operands, detail=op.get("comparison_direction"))
        return Home(stage, stage.add(node), layout)

    def _operands(self, values: Sequence[Value], after: int = -1) -> tuple[Stage, Layout, tuple[int, ...]]:
        """A stage later than `after` with a node for each of `values`, which are of one shape or scalars."""
        shape = max(map(shape_of, values), key=len)
        whole = [value for value in values if shape_of(value) == shape]
        homes = [self.storage.homes[value] for value in whole if value in self.storage.homes]
        if homes:
            stage, _, layout = max(homes, key=lambda home: home.stage.number)
            if nodes := self._nodes_in(stage, layout, values, after):
                return stage, layout, nodes
        varying = [value for value in whole if constant_number(value) is None]
        main = max(map(self.storage.memory, varying or whole), key=lambda view: view.distinct_elements)
        trial, layout = Stage.along(-1, main)
        for source, _ in map(self._narrow_source, varying):
            if trial.place(self.storage.memory(source), layout) is None:
                self.storage.views[source] = self.storage.dense(source)
        # The terms of a sum have no operand in common, and yet belong together.
        latest = self.storage.stages[-1] if self.storage.stages else trial
        if latest.shape == trial.shape and (nodes := self._nodes_in(latest, layout, values, after)):
            return latest, layout, nodes
        stage, layout = self.storage.stage_along(main)
        return stage, layout, self._nodes_in(stage, layout, values, after)

    def _nodes_in(self, stage: Stage, layout: Layout, values: Sequence[Value], after: int) -> tuple[int, ...]:
        """The node for each of `values`; none if `stage` cannot have them all."""
        if stage.number <= after or stage.is_full:
            return ()
        nodes = [self._operand(stage, layout, value) for value in values]
        return () if None in nodes else tuple(node for node in nodes if node is not None)

    def _operand(self, stage: Stage, layout: Layout, value: Value) -> int | None:
        """The node of `stage` that has `value` in `layout`; `None` if there can be none."""
        home, number = self.storage.homes.get(value), constant_number(value)
        if home is not None and home.stage is stage and list(map(_joined, home.layout)) == list(map(_joined, layout)):
            return home.node
        if number is not None:
            return stage.parameter(number, stored_type(value))
        source, steps = self._narrow_source(value)
        view = self.storage.memory(source)
        placement = stage.place(view, layout if shape_of(value) else ()) if view.buffer.writer < stage.number else None
        return None if placement is None else _redone(stage, stage.load(placement, constant_array(source)), steps)

    def _narrow_source(self, value: Value) -> tuple[Value, list[Op]]:
        """A narrower value and the ops that make `value` of it, as a dequantize does; else `value` itself.

        Doing these again costs less than storing their result.
        """
        source, steps = value, list[Op]()
        while len(steps) < _DEQUANTIZE_OPS:
            op = self.made.get(source)
            if not isinstance(op, _WIDENING) or any(constant_number(other) is None for other in op.inputs[1:]):
                break
            source, steps = op.inputs[0], [op, *steps]
            if stored_type(source).bits < stored_type(value).bits:
                return source, steps
        return value, []

    def _reduction(self, op: hlo.ReduceOp, kind: str) -> Home | None:
        source, dims = op.inputs[0], op.dimensions.data

        def parts(layout: Layout) -> tuple[Layout, Layout]:
            kept = tuple(axes for dim, axes in enumerate(layout) if dim not in dims)
            return kept, tuple(layout[dim] for dim in sorted(dims))

        home = self.storage.homes.get(source)
        if home is None or not home.stage.may_reduce or axes_of(parts(home.layout)[1]) != (home.stage.columns,):
            view = self.storage.memory(source)
            kept, reduced = parts(view.layout)
            if not axes_of(reduced) or any(axis.stride == 1 for axis in axes_of(kept)):
                sizes, taps = [axis.size for axis in axes_of(reduced)], [axis.stride for axis in axes_of(reduced)]
                return self._window(view._replace(layout=kept), kind, stored_type(source), sizes, taps)
            if [axis.stride for axis in axes_of(reduced)] != [1]:
                return None
            home = self._along_rows(source, dims)
        node = home.stage.add(Node("reduce", stored_type(source), (home.node,), detail=kind))
        return Home(home.stage, node, parts(home.layout)[0])

    def _along_rows(self, value: Value, dims: Sequence[int]) -> Home:
        """A new home for `value`, in a stage whose columns are its dimensions `dims`, which are contiguous."""
        source, steps = self._narrow_source(value)
        view = self.storage.memory(value)
        if self.storage.memory(source).layout != view.layout:
            source, steps = value, []
        row = axes_of(view.layout[dim] for dim in sorted(dims))
        kept = [axes for dim, axes in enumerate(view.layout) if dim not in dims]
        rows = self.storage.memory(source)._replace(layout=(*kept, row))
        stage, node, layout = self.storage.loaded(rows)
        outer = iter(layout)
        layout = tuple(
            tuple(axis._replace(dim=stage.columns.dim) for axis in axes) if dim in dims else next(outer)
            for dim, axes in enumerate(view.layout)
        )
        self.storage.homes[source] = Home(stage, node, layout)
        self.storage.homes[value] = Home(stage, _redone(stage, node, steps), layout)
        return self.storage.homes[value]

    def _pooling(self, op: hlo.ReduceWindowOp, kind: str) -> Home | None:
        window, source, sizes = op.window, op.inputs[0], op.window_dimensions.data
        if sizes[-1:] != (1,):
            return None
        shape = [low + size + high for size, (low, high) in zip(shape_of(source), window.padding, strict=True)]
        view = self.storage.padded(
            source, op.inputs[1], tuple(shape), [low for low, _ in window.padding], [0] * len(shape)
        )
        strides = dense_strides(shape)
        layout = strided(shape_of(op.output), [a * b for a, b in zip(strides, window.strides, strict=True)])
        taps = [a * b for a, b in zip(strides, window.window_dilations, strict=True)]
        return self._window(view._replace(layout=layout), kind, stored_type(source), sizes, taps)

    def _window(self, view: View, kind: str, element: ScalarType, sizes: Sequence[int], taps: Sequence[int]) -> Home:
        stage, layout = self.storage.stage_along(view)
        node = Node("window", element, window=tuple(sizes), detail=kind)
        return Home(stage, stage.add(node, [placed(stage, view, layout, taps)]), layout)


def _redone(stage: Stage, node: int, steps: Sequence[Op]) -> int:
    for op in steps:
        numbers = [stage.parameter(constant_number(other), stored_type(other)) for other in op.inputs[1:]]
        node = stage.add(Node(op.mnemonic, stored_type(op.output), (node, *numbers)))
    return node


def _joined(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    return axes_of([axes])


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
