"""Rounding the weights of a convolution so that their errors cancel.

Neighbouring pixels are alike, so rounding one weight up can be made good by rounding the next one down. The weights are
rounded in turn, and each error is spread over those that remain, as in GPTQ (Frantar et al., 2023). Here that is done
within small blocks of weights, whose covariances take little memory and few samples to learn.
"""

from dataclasses import replace
from math import ceil, prod

import numpy as np

from qdq.quantizer.algorithms.weight_rounding import StoredWeights, quantize_layer
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.windows import windows
from qdq_passes.layers.contractions import FloatContraction

_BLOCK_WEIGHTS = 160
_WINDOWS_A_SAMPLE = 512
_LEAST_DAMPING = 0.01


def can_use_gptq(layer: FloatContraction) -> bool:
    """Whether it is a convolution whose window has several taps and fits in a block."""
    op = layer.op
    if not isinstance(op, hlo.ConvolutionOp) or layer.weight_side is None or op.get("batch_group_count") != 1:
        return False
    taps = prod(layer.weights.shape[dim] for dim in op.dimension_numbers.data.kernel_spatial_dimensions)
    return 1 < taps <= _BLOCK_WEIGHTS and not any(op.window.reversal)


class WindowCovariance:
    """The covariance of the inputs of a convolution, by blocks: all the taps of a few input channels of one group."""

    def __init__(self, layer: FloatContraction) -> None:
        assert isinstance(layer.op, hlo.ConvolutionOp)
        self._layer, self._window, self._numbers = layer, layer.op.window, layer.op.dimension_numbers.data
        numbers = self._numbers
        self._order = (
            numbers.kernel_output_feature_dimension,
            numbers.kernel_input_feature_dimension,
            *numbers.kernel_spatial_dimensions,
        )
        _, inputs, *taps = (layer.weights.shape[dim] for dim in self._order)
        self._taps = tuple(taps)
        self._size = prod(taps) * max(n for n in range(1, _BLOCK_WEIGHTS // prod(taps) + 1) if inputs % n == 0)
        self._count = 0
        self._sums: Array = np.zeros(())
        self._products: Array = np.zeros(())

    def add(self, operand: Array) -> None:
        """Add evenly spaced windows of one input."""
        numbers, rank = self._numbers, len(self._taps)
        order = (numbers.input_batch_dimension, *numbers.input_spatial_dimensions, numbers.input_feature_dimension)
        patches = windows(operand.transpose(order), 0, self._taps, self._window, first=1)
        positions = prod(patches.shape[: rank + 1])
        chosen = np.unravel_index(
            np.arange(0, positions, ceil(positions / _WINDOWS_A_SAMPLE)), patches.shape[: rank + 1]
        )
        rows = np.moveaxis(patches[chosen], -1, 1).astype(np.float64)
        blocks = rows.reshape(len(rows), -1, self._size).swapaxes(0, 1)
        self._count += len(rows)
        self._sums = self._sums + blocks.sum(1, keepdims=True)
        self._products = self._products + blocks.swapaxes(1, 2) @ blocks

    def rounded(self) -> StoredWeights:
        """The weights rounded to eight bits by GPTQ, with the same scales as plain rounding gives."""
        nearest = quantize_layer(self._layer, 8)
        if not self._count:
            return nearest
        scales, _ = nearest.element.parameters(nearest.data.ndim)
        moved = (self._layer.weights / scales).astype(np.float32).transpose(self._order)
        groups = self._layer.op.get("feature_group_count")
        # [group, block, weight of the block, output channel]
        steps = np.moveaxis(moved.reshape(groups, len(moved) // groups, -1, self._size), 1, -1).copy()
        shares = self._error_shares().reshape(groups, -1, self._size, self._size)
        for index in range(self._size):
            whole = np.rint(steps[:, :, index]).clip(nearest.element.storage_min, nearest.element.storage_max)
            error = steps[:, :, index] - whole
            steps[:, :, index + 1 :] -= shares[:, :, index, index + 1 :, None] * error[:, :, None]
            steps[:, :, index] = whole
        data = np.moveaxis(steps, -1, 1).reshape(moved.shape).transpose(np.argsort(self._order))
        return replace(nearest, data=data.astype(np.int8))

    def _error_shares(self) -> Array:
        """How much of the error of each weight goes to each later one. The mean is left to bias correction."""
        means = self._sums / self._count
        covariance = self._products / self._count - means.swapaxes(1, 2) * means
        powers = np.trace(self._products, axis1=1, axis2=2)[:, None, None] / self._count / self._size
        damping = _LEAST_DAMPING + self._size / self._count
        damped = covariance / np.where(powers > 0, powers, 1) + damping * np.eye(self._size)
        upper = np.linalg.cholesky(np.linalg.inv(damped), upper=True)
        return np.asarray(upper / np.diagonal(upper, axis1=1, axis2=2)[..., None], np.float32)
