"""Reductions, poolings and `map`."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from xdsl.ir import Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import load, recast, store
from qdq_dialect.interpreter.indexing import scatter_flat
from qdq_dialect.interpreter.kernels import callees_of, integers, structural
from qdq_dialect.interpreter.reducers import fold, fold_known, known_reducer
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.interpreter.windows import windows
from qdq_dialect.ir import Op, type_of
from qdq_dialect.stablehlo.attributes import Window

View = Callable[[Array, Array], Array]


def _reduce(
    scope: Scope, op: Op, body: Region, operands: Sequence[Array], view: View, axes: Sequence[int]
) -> list[Array]:
    """Convert the operands to the types of `body`, and fold `view(input, init_value)` over `axes`."""
    count = len(op.outputs)
    body_types = [type_of(value) for value in body.block.args[:count]]
    operands = list(map(recast, operands, map(type_of, op.inputs), body_types * 2))
    reducer = known_reducer(body)
    if reducer is not None:
        operand, initial = (load(x, body_types[0]) for x in operands)
        results = [store(fold_known(reducer, view(operand, initial), initial, axes), body_types[0])]
    else:
        inputs, initials = operands[:count], operands[count:]
        results = fold(scope, body, list(map(view, inputs, initials)), initials, axes)
    return list(map(recast, results, body_types, map(type_of, op.outputs)))


@structural("reduce")
def reduce(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    axes = sorted(op.get("dimensions"))
    return _reduce(scope, op, op.regions[0], operands, lambda operand, _: operand, axes)


def _reduce_windows(
    scope: Scope, op: Op, body: Region, operands: Sequence[Array], sizes: Shape, window: Window
) -> list[Array]:
    offsets = range(len(sizes), 2 * len(sizes))
    return _reduce(scope, op, body, operands, lambda x, init: windows(x, init, sizes, window), offsets)


@structural("reduce_window")
def reduce_window(scope: Scope, op: hlo.ReduceWindowOp, operands: Sequence[Array]) -> list[Array]:
    return _reduce_windows(scope, op, op.regions[0], operands, op.get("window_dimensions"), op.window)


@structural("@stablehlo.dynamic_reduce_window")
def dynamic_reduce_window(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    """JAX's form for a window that depends on a dynamic size, as that of a cumulative sum does."""
    sizes, strides, base_dilations, window_dilations, padding = map(integers, operands[-5:])
    window = Window(strides, tuple(zip(padding[::2], padding[1::2], strict=True)), base_dilations, window_dilations, ())
    (name,) = callees_of(op)
    return _reduce_windows(scope, op, scope.functions[name].regions[0], operands[:-5], sizes, window)


@structural("select_and_scatter")
def select_and_scatter(scope: Scope, op: hlo.SelectAndScatterOp, operands: Sequence[Array]) -> list[Array]:
    operand, source, initial = operands
    select, scatter = op.regions
    sizes = op.get("window_dimensions") or (1,) * operand.ndim
    elements = recast(operand, type_of(op.inputs[0]), type_of(select.block.args[0])).reshape(-1)
    # Padding has the place -1, and is never selected.
    places = windows(np.arange(operand.size).reshape(operand.shape), -1, sizes, op.window)
    selected = np.full(source.size, -1)
    for candidates in places.reshape(source.size, prod(sizes)).T if operand.size else ():
        (keeps,) = scope.apply(select, [elements[selected], elements[candidates]])
        selected = np.where((candidates < 0) | (keeps & (selected >= 0)), selected, candidates)
    found = selected >= 0
    types = [type_of(op.inputs[2]), type_of(op.inputs[1])]
    filled = np.broadcast_to(initial, operand.shape)
    return scatter_flat(scope, op, scatter, [filled, source], types, selected[found], found)


@structural("map")
def map_elements(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    body = op.regions[0]
    return scope.apply(body, list(map(recast, operands, map(type_of, op.inputs), map(type_of, body.block.args))))
