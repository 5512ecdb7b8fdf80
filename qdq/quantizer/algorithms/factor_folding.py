"""Scaling the channels of a value for free, by changing the constants that it is computed from."""

from typing import NamedTuple

import numpy as np

from qdq.quantizer.editing import set_constant, set_weights
from qdq.quantizer.keep_float import is_kept
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer, users
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import pull_back, reducer_of
from qdq_passes.analysis.values import Edge, sole_user
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction


class ScaledConstant(NamedTuple):
    """A constant operand that is to be multiplied by `factors`."""

    edge: Edge
    factors: Array

    def apply(self) -> None:
        if is_float_contraction(self.edge.op):
            layer = FloatContraction(self.edge.op)
            set_weights(layer, layer.weights * self.factors)
        else:
            set_constant(self.edge, constant_array(self.edge.value) * self.factors)


def find_folding(value: Value, factors: Array) -> list[ScaledConstant] | None:
    """The edits that multiply `value` by positive `factors` and change nothing else, if there are any."""
    paths: list[tuple[Value, Array, list[ScaledConstant]]] = [(value, factors, [])]
    for _ in range(budgets.OPS_ABOVE_A_SMOOTHED_VALUE):
        if not paths:
            break
        value, factors, edits = paths.pop()
        op = producer(value)
        if op is None:
            continue
        last = _absorbed(op, factors)
        if last is not None:
            return [*edits, last]
        paths += [(v, moved, edits + more) for v, moved, more in _passed_on(op, factors) if sole_user(v) is op]
    return None


def _absorbed(op: Op, factors: Array) -> ScaledConstant | None:
    """The weights or the constant factor of `op` that can take `factors` in, if there are any."""
    if is_float_contraction(op):
        layer = FloatContraction(op)
        if layer.weight_side is None or is_kept(op) or len(users(layer.weight_edge.value)) > 1:
            return None
        along = layer.along_weights(factors)
        return None if along is None else ScaledConstant(layer.weight_edge, along)
    if isinstance(op, hlo.MultiplyOp):
        for side, operand in enumerate(op.inputs):
            constant = constant_array(operand)
            # A single number is left single: a function of one value becomes a lookup table, which is per tensor.
            if constant is not None and constant.size > 1:
                return ScaledConstant(Edge(op, side), factors)
    return None


def _passed_on(op: Op, factors: Array) -> list[tuple[Value, Array, list[ScaledConstant]]]:
    """Each operand that could be scaled in place of the result, with its factors and the edits that go with that."""
    if isinstance(op, (*RESHAPES, hlo.TransposeOp)):
        moved = pull_back(op, factors)
        return [] if moved is None else [(op.inputs[0], moved, [])]
    if isinstance(op, hlo.MultiplyOp):
        return [(op.lhs, factors, []), (op.rhs, factors, [])]
    if isinstance(op, hlo.DivideOp):
        return [(op.lhs, factors, [])]
    if reducer_of(op) in (hlo.AddOp, hlo.MaximumOp) and constant_number(op.inputs[1]) in (0, -np.inf):
        if isinstance(op, hlo.ReduceOp):
            return [(op.inputs[0], np.expand_dims(factors, op.dimensions.data), [])]
        return [(op.inputs[0], factors, [])] if _pools_within_channels(op, factors) else []
    if not isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.MaximumOp):
        return []
    for side in (0, 1):
        other = op.inputs[1 - side]
        if constant_number(op.inputs[side]) == 0:
            return [(other, factors, [])]
        if not isinstance(op, hlo.MaximumOp) and constant_array(op.inputs[side]) is not None:
            return [(other, factors, [ScaledConstant(Edge(op, side), factors)])]
    return []


def _pools_within_channels(op: Op, factors: Array) -> bool:
    """Whether no window spans elements that have different factors."""
    assert isinstance(op, hlo.ReduceWindowOp)
    window = op.window
    steps = zip(op.window_dimensions.data, window.strides, window.base_dilations, window.padding, strict=True)
    return all(size == 1 or step == (1, 1, 1, (0, 0)) for size, step in zip(factors.shape, steps, strict=True))
