"""Rounding weights so that their errors cancel.

The inputs of a layer are correlated, so rounding one weight up can be made good by rounding another down. The weights
are rounded in turn, each making up for the errors before it, as in GPTQ (Frantar et al., 2023). The scales stay those
of plain rounding. A convolution is rounded within small blocks, whose covariances take few samples to learn.
"""

from __future__ import annotations

from math import ceil, prod

import numpy as np

from qdq.io.spool import Spool
from qdq.quantizer.algorithms.weight_rounding import StoredWeights
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.windows import windows
from qdq_dialect.ir import shape_of
from qdq_dialect.stablehlo.attributes import Dims
from qdq_passes.layers.contractions import FloatContraction

_BLOCK_WEIGHTS = 160
_ROWS_A_SAMPLE = 512
_LEAST_DAMPING = 0.01
_DENSE_DAMPING = 0.05
_DENSE_BLOCK = 4096
"""The most inputs of a dense layer in one covariance, whose memory grows with their square."""
_RUN = 32
"""So many weights in a row take the errors before them in one matrix product."""


def has_small_window(layer: FloatContraction) -> bool:
    """Whether it is a convolution whose window has several taps and fits in a block."""
    op = layer.op
    if not isinstance(op, hlo.ConvolutionOp) or layer.weight_side is None or op.get("batch_group_count") != 1:
        return False
    return 1 < _taps(layer) <= _BLOCK_WEIGHTS and not any(op.window.reversal)


def is_dense(layer: FloatContraction) -> bool:
    """Whether all its outputs meet the same rows of inputs: a dot without a batch of weights, or a 1x1 convolution."""
    op = layer.op
    if isinstance(op, hlo.DotOp | hlo.DotGeneralOp):
        return not op.dimensions[0]
    return op.get("feature_group_count") == op.get("batch_group_count") == _taps(layer) == 1


def _taps(layer: FloatContraction) -> int:
    spatial = layer.op.get("dimension_numbers").kernel_spatial_dimensions
    return prod(shape_of(layer.op.inputs[1])[dim] for dim in spatial)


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
        chosen = np.unravel_index(np.arange(0, positions, ceil(positions / _ROWS_A_SAMPLE)), patches.shape[: rank + 1])
        rows = np.moveaxis(patches[chosen], -1, 1).astype(np.float64)
        blocks = rows.reshape(len(rows), -1, self._size).swapaxes(0, 1)
        self._count += len(rows)
        self._sums = self._sums + blocks.sum(1, keepdims=True)
        self._products = self._products + blocks.swapaxes(1, 2) @ blocks

    def rounded(self, nearest: StoredWeights) -> StoredWeights:
        """The mean of the inputs is left to bias correction."""
        if not self._count:
            return nearest
        weights, groups = self._layer.weights, self._layer.op.get("feature_group_count")
        shape = weights.transpose(self._order).shape

        def by_blocks(array: Array) -> Array:
            """[group, block, weight of the block, output channel]"""
            moved = np.broadcast_to(array, weights.shape).transpose(self._order)
            return np.moveaxis(moved.reshape(groups, shape[0] // groups, -1, self._size), 1, -1)

        means = self._sums / self._count
        covariance = self._products / self._count - means.swapaxes(1, 2) * means
        powers = np.trace(self._products, axis1=1, axis2=2)[:, None, None] / self._count / self._size
        damping = _LEAST_DAMPING + self._size / self._count
        shares = _error_shares(covariance / np.where(powers > 0, powers, 1) + damping * np.eye(self._size))
        shares = shares.reshape(groups, -1, self._size, self._size)
        integers = _round_in_turn(by_blocks(weights), by_blocks(nearest.steps), shares, nearest.limits)
        return nearest.with_integers(np.moveaxis(integers, -1, 1).reshape(shape).transpose(np.argsort(self._order)))


class InputRows:
    """The rows that meet one matrix of weights. They wait on disk, so that only one covariance is ever in memory."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._entries = spool, list[int]()

    def add(self, dims: Dims, operand: Array) -> None:
        """Add evenly spaced rows of one input, whose `dims` are summed."""
        rows = np.moveaxis(operand, dims, range(-len(dims), 0)).reshape(-1, prod(operand.shape[dim] for dim in dims))
        self._entries.append(len(self._spool))
        self._spool.append([rows[:: ceil(len(rows) / _ROWS_A_SAMPLE)]])

    def rounded(self, layers: list[FloatContraction], nearest: list[StoredWeights]) -> list[StoredWeights]:
        """For layers that all read these rows. The weights that meet the largest inputs are rounded first."""
        if not self._entries:
            return nearest
        orders = [_inputs_first(layer) for layer in layers]
        count = prod(layers[0].weights.shape[dim] for dim in layers[0].contracted(layers[0].weight_edge.side))
        integers = [np.empty((count, layer.weights.size // count), np.int8) for layer in layers]
        for start in range(0, count, _DENSE_BLOCK):
            inputs, shares = self._order_and_shares(slice(start, start + _DENSE_BLOCK))
            for layer, stored, order, found in zip(layers, nearest, orders, integers, strict=True):
                whole = (np.broadcast_to(array, layer.weights.shape) for array in (layer.weights, stored.steps))
                weights, steps = (array.transpose(order).reshape(count, -1)[start + inputs] for array in whole)
                found[start + inputs] = _round_in_turn(weights, steps, shares, stored.limits)
        return [
            stored.with_integers(found.reshape(layer.weights.transpose(order).shape).transpose(np.argsort(order)))
            for layer, stored, order, found in zip(layers, nearest, orders, integers, strict=True)
        ]

    def _order_and_shares(self, inputs: slice) -> tuple[Array, Array]:
        moments: Array = np.zeros(())
        waiting: list[Array] = []
        for entry in self._entries:
            waiting.append(self._spool[entry][0][:, inputs])
            if sum(map(len, waiting)) >= _ROWS_A_SAMPLE or entry == self._entries[-1]:
                rows, waiting = np.concatenate(waiting, dtype=np.float64), []
                moments = moments + rows.T @ rows
        order = np.argsort(-moments.diagonal(), kind="stable")
        moments = moments[np.ix_(order, order)]
        moments[np.diag_indices(len(order))] += _DENSE_DAMPING * moments.diagonal().mean() or 1
        return order, _error_shares(moments)


def _inputs_first(layer: FloatContraction) -> Dims:
    inputs = layer.contracted(layer.weight_edge.side)
    return (*inputs, *(dim for dim in range(layer.weights.ndim) if dim not in inputs))


def _error_shares(covariance: Array) -> Array:
    """How much of the error of each weight each later one makes up for: `U` of `covariance = U D U^T`."""
    upper = np.flip(np.linalg.cholesky(np.flip(covariance, (-2, -1))), (-2, -1))
    upper /= np.diagonal(upper, axis1=-2, axis2=-1)[..., None, :].copy()
    return np.ascontiguousarray(upper.swapaxes(-2, -1), np.float32)


def _round_in_turn(weights: Array, steps: Array, shares: Array, limits: tuple[int, int]) -> Array:
    """The integers for (..., inputs, outputs). Row `i` of `shares` is what input `i` takes of each error before it."""
    errors, integers = np.empty(weights.shape, weights.dtype), np.empty(weights.shape, np.int8)
    for start in range(0, weights.shape[-2], _RUN):
        run = slice(start, start + _RUN)
        wanted = weights[..., run, :] + shares[..., run, :start] @ errors[..., :start, :]
        for index in range(start, start + wanted.shape[-2]):
            taken = shares[..., index : index + 1, start:index] @ errors[..., start:index, :]
            step = steps[..., index, :]
            whole = np.rint((wanted[..., index - start, :] + taken[..., 0, :]) / step).clip(*limits)
            integers[..., index, :], errors[..., index, :] = whole, weights[..., index, :] - whole * step
    return integers
