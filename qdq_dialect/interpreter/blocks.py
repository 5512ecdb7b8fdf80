"""Quantizing and dequantizing in blocks."""

from collections.abc import Sequence

import numpy as np

from qdq_dialect.core.scalars import Array, f32
from qdq_dialect.fused import BlockDequantizeOp, BlockQuantizeOp
from qdq_dialect.interpreter.kernels import arithmetic
from qdq_dialect.ir import shape_of, type_of
from qdq_dialect.quant.blocks import split_shape, unpack, within_dims


def steps_of(real: Array, block_shape: Sequence[int], scales: Array, zero_points: Array | None = None) -> Array:
    """What a quantize clamps and rounds, in `f64`."""
    within = within_dims(block_shape)
    steps = real.astype(np.float64).reshape(split_shape(real.shape, block_shape)) / np.expand_dims(scales, within)
    return np.reshape(steps if zero_points is None else steps + np.expand_dims(zero_points, within), real.shape)


def rounded_steps(steps: Array, limits: Sequence[int]) -> Array:
    return np.asarray(np.nan_to_num(np.rint(np.clip(steps, limits[0], limits[1]))))


def scaled(integers: Array, block_shape: Sequence[int], scales: Array, zero_points: Array | None = None) -> Array:
    """The real values, in the type of the scales."""
    within = within_dims(block_shape)
    real = integers.astype(scales.dtype, order="C").reshape(split_shape(integers.shape, block_shape))
    if zero_points is not None:
        real -= np.expand_dims(zero_points, within)
    real *= np.expand_dims(scales, within)
    return real.reshape(integers.shape)


@arithmetic("qdq.block_quantize")
def block_quantize(op: BlockQuantizeOp, real: Array, *parameters: Array) -> Array:
    return rounded_steps(steps_of(real, op.block_shape.data, *parameters), op.limits.data)


@arithmetic("qdq.block_dequantize")
def block_dequantize(op: BlockDequantizeOp, stored: Array, scales: Array, zero_points: Array | None = None) -> Array:
    integers = unpack(stored, shape_of(op.output)[-1]) if op.get("packed") else stored
    # The product of two numbers that f32 holds is rounded once in f32 too, and several times sooner.
    is_single = type_of(op.output).element is f32 and zero_points is None
    return scaled(integers, op.block_shape.data, scales if is_single else scales.astype(np.float64), zero_points)
