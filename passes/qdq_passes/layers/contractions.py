"""The float dots and convolutions of a model: their weights, channels and bias."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer, shape_of, walk
from qdq_dialect.stablehlo.attributes import Dims
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.stablehlo.traits import Contraction, Geometry
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES
from qdq_passes.analysis.values import Edge, is_quantizable_float, sole_user

REARRANGEMENTS = (*BROADCASTS, *RESHAPES, hlo.TransposeOp, hlo.ReverseOp)
"""The result of each holds all the elements of its first operand."""


@dataclass(frozen=True)
class FloatContraction:
    """A float dot or convolution. It holds nothing but the op, so it stays true while the graph is edited."""

    op: Op

    @property
    def is_convolution(self) -> bool:
        return isinstance(self.op, hlo.ConvolutionOp)

    @property
    def weight_side(self) -> int | None:
        """Which operand is constant; `None` for a product of two activations."""
        sides = (1,) if self.is_convolution else (1, 0)
        return next((side for side in sides if _weights_of(self.op.inputs[side]) is not None), None)

    @property
    def weight_edge(self) -> Edge:
        side = self.weight_side
        assert side is not None
        return Edge(self.op, side)

    @property
    def weights(self) -> Array:
        weights = _weights_of(self.weight_edge.value)
        assert weights is not None
        return weights

    @property
    def activations(self) -> list[Edge]:
        return [Edge(self.op, side) for side in (0, 1) if side != self.weight_side]

    def contracted(self, side: int) -> Dims:
        """The channel dimensions of an operand that are summed over."""
        return self._geometry.operands[side].input_channels

    @property
    def channels(self) -> dict[int, int]:
        """Each unsummed dimension of the weights, with the one of the result that it becomes, in the result's order."""
        kept = self._geometry.operands[self.weight_edge.side].kept
        return {dim: kept[dim] for dim in sorted(kept, key=kept.__getitem__)}

    @property
    def _geometry(self) -> Geometry:
        assert isinstance(self.op, Contraction)
        return self.op.geometry

    def along_weights(self, per_channel: Array) -> Array | None:
        """An array that broadcasts against the result, laid out against the weights, if it is per channel."""
        channels = self.channels
        others = tuple(dim for dim in range(per_channel.ndim) if dim not in channels.values())
        least = _collapsed(per_channel, others)
        if least is None:
            return None
        return align(least.squeeze(others), list(channels), self.weights.ndim)

    def along_result(self, per_channel: Array) -> Array:
        """The inverse of `along_weights`."""
        channels = self.channels
        summed = tuple(dim for dim in range(per_channel.ndim) if dim not in channels)
        return align(
            per_channel.squeeze(summed), [channels[d] for d in sorted(channels)], len(shape_of(self.op.output))
        )

    def spread_inputs(self, per_input: Array) -> Array:
        """A vector over the flattened input channels, laid out against the weights."""
        weights, side = self.weights, self.weight_edge.side
        dims = self.contracted(side)
        groups = self.op.get("feature_group_count") if self.is_convolution else 1
        if groups == 1:
            return align(per_input.reshape([weights.shape[dim] for dim in dims]), dims, weights.ndim)
        (outputs,) = self.channels
        by_output = np.repeat(per_input.reshape(groups, -1), weights.shape[outputs] // groups, axis=0)
        return align(by_output, (outputs, *dims), weights.ndim)

    @property
    def bias(self) -> Edge | None:
        """The constant of an `add` that is all that reads the result."""
        user = sole_user(self.op.output)
        if not isinstance(user, hlo.AddOp):
            return None
        edge = Edge(user, 1 if user.lhs is self.op.output else 0)
        return None if constant_array(edge.value) is None else edge


def float_contractions(module: ModuleOp) -> list[FloatContraction]:
    return [FloatContraction(op) for op in walk(module) if is_float_contraction(op)]


def is_float_contraction(op: Op | None) -> bool:
    if not isinstance(op, Contraction):
        return False
    values = (op.inputs[0], op.inputs[1], op.output)
    return all(is_quantizable_float(value) and 0 not in shape_of(value) for value in values)


def before_rearranging(value: Value) -> Value:
    """The value whose elements, all of them, `value` rearranges."""
    while isinstance(op := producer(value), REARRANGEMENTS):
        value = op.inputs[0]
    return value


def _collapsed(array: Array, dims: Dims) -> Array | None:
    """`array` with size one along `dims`, if it does not vary along them."""
    first = array[tuple(slice(1) if dim in dims else slice(None) for dim in range(array.ndim))]
    return np.asarray(first) if first.shape == array.shape or (first == array).all() else None


def _weights_of(value: Value) -> Array | None:
    """The elements of a constant. One that is broadcast to a dynamic shape is data, and not weights."""
    least = constant_array(value) if value.type.is_static else None
    return None if least is None else np.broadcast_to(least, shape_of(value))
