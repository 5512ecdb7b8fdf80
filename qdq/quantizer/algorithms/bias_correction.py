"""Measuring the mean error of each layer, which its bias then makes up for."""

import numpy as np

from qdq.quantizer.algorithms.ranges import round_trip
from qdq.quantizer.algorithms.weight_rounding import StoredWeights
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import evaluate
from qdq_dialect.ir import shape_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.layers.contractions import FloatContraction


def can_be_corrected(layer: FloatContraction) -> bool:
    """Whether the layer has weights, and a bias or a result of static size in space.

    A new bias needs the shape of the result, and reading that off the result would cut the layer in two.
    """
    op = layer.op
    if layer.weight_side is None:
        return False
    spatial = op.get("dimension_numbers").output_spatial_dimensions if layer.is_convolution else ()
    return layer.bias is not None or all(shape_of(op.output)[dim] != DYNAMIC for dim in spatial)


class MeanError:
    """The mean error of each output channel of one layer by itself, on the inputs that the float model gives it.

    A channel that is exactly zero somewhere, as in rows of padding, is not corrected: a norm or a test for zero after
    it would make much of the least shift.
    """

    def __init__(self, layer: FloatContraction, weights: StoredWeights, activation: QuantizedType | None) -> None:
        self._layer, self._rounded, self._activation = layer, weights, activation
        bias = None if layer.bias is None else constant_array(layer.bias.value)
        self._is_unbiased: Array = np.asarray(True if bias is None else bias == 0)
        self._has_zeros: Array = np.zeros((), bool)
        self._count = 0
        self._sum: Array = np.zeros(())
        self._squares: Array = np.zeros(())

    def add(self, operand: Array) -> None:
        type = self._activation
        rounded = operand if type is None else round_trip(operand, type.scale, type.zero_point, type.bits)
        exact = self._product(operand, self._layer.weights)
        error = exact - self._product(rounded, self._rounded.real())
        others = tuple(dim for dim in range(error.ndim) if dim not in self._layer.channels.values())
        if self._is_unbiased.any():
            self._has_zeros = self._has_zeros | ((exact == 0) & self._is_unbiased).any(others, keepdims=True)
        total = error.sum(others, np.float64, keepdims=True)
        self._count += error.size // total.size
        self._sum = self._sum + total
        self._squares = self._squares + np.square(error, dtype=np.float64).sum(others, keepdims=True)

    def correction(self) -> Array | None:
        """What to add to the result. It shrinks by as much as the mean could be chance, as it is with few samples."""
        if self._count < 2:
            return None
        mean, power = (np.where(self._has_zeros, 0, total / self._count) for total in (self._sum, self._squares))
        chance = (power - np.square(mean)) / (self._count - 1)
        # In units of each channel's own error, so that a large channel does not decide for a small one.
        unit = np.maximum(power, np.finfo(np.float64).tiny)
        found, expected = (np.square(mean) / unit).sum(), (chance / unit).sum()
        return np.asarray(mean * (1 - expected / found)) if found > expected else None

    def _product(self, operand: Array, weights: Array) -> Array:
        operands = [operand, weights] if self._layer.weight_side else [weights, operand]
        return np.asarray(evaluate(self._layer.op, operands)[0])
