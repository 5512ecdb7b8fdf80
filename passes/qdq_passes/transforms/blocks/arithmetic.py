"""Quantizing and dequantizing in blocks, as plain StableHLO."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, Shape, TensorType
from qdq_dialect.core.scalars import ScalarType, f32, f64, i8, i32
from qdq_dialect.fused import BlockDequantizeOp, BlockOp, BlockQuantizeOp, Blocks
from qdq_dialect.ir import Value, type_of
from qdq_dialect.quant.blocks import PACKED_BITS, grid_dims, split_shape, within_dims
from qdq_passes.rewriting.expression import Expr, ExprBuilder


def plain_form(op: BlockOp, build: ExprBuilder) -> Expr:
    """What `op` computes, from its operands."""
    real, result = real_for((*op.inputs, op.output)), type_of(op.output)
    if isinstance(op, BlockDequantizeOp):
        return dequantized(build, op.blocks, real).to(result.stored).cast(result)
    assert isinstance(op, BlockQuantizeOp)
    block_shape = op.block_shape.data
    steps = split(build.expr(op.data).to(real), block_shape)
    steps = steps / spread(build.expr(op.scales).to(real), steps, block_shape)
    if op.zero_points is not None:
        steps = steps + spread(build.expr(op.zero_points).to(real), steps, block_shape)
    return reshaped(steps.clamp(*op.limits.data).round().to(result.stored), result.shape).cast(result)


def real_for(values: Iterable[Value]) -> ScalarType:
    """The float to compute in."""
    return f64 if any(type_of(value).stored is f64 for value in values) else f32


def dequantized(build: ExprBuilder, blocks: Blocks, real: ScalarType) -> Expr:
    return reshaped(scaled(build, blocks, blocks.block_shape, real), blocks.shape)


def scaled(build: ExprBuilder, blocks: Blocks, block_shape: Shape, real: ScalarType) -> Expr:
    """The real values, split for blocks of `block_shape`, within each of which the parameters must be the same."""
    steps = centered(build, blocks, block_shape, real)
    return steps * spread(repeated(build.expr(blocks.scales).to(real), blocks, block_shape), steps, block_shape)


def centered(build: ExprBuilder, blocks: Blocks, block_shape: Shape, element: ScalarType) -> Expr:
    """As `scaled`, without the scales."""
    steps = split(integers(build, blocks), block_shape).to(element)
    if blocks.zero_points is None:
        return steps
    zero_points = repeated(build.expr(blocks.zero_points).to(element), blocks, block_shape)
    return steps - spread(zero_points, steps, block_shape)


def integers(build: ExprBuilder, blocks: Blocks) -> Expr:
    """The stored integers, one to an element."""
    stored = build.expr(blocks.stored)
    if not blocks.is_packed:
        return stored
    both = stored.barrier().reshape([*stored.shape, 1])  # or a back end would unpack weights while it compiles
    shift = hlo.ShiftRightArithmeticOp if stored.element is i8 else hlo.ShiftRightLogicalOp
    halves = [half.apply(shift, PACKED_BITS) for half in (both << PACKED_BITS, both)]
    rows = build.concatenate(halves, stored.rank).reshape([*stored.shape[:-1], 2 * stored.shape[-1]])
    return rows.slice_along(rows.rank - 1, 0, blocks.shape[-1])


def peak_scales(real: Expr, block_shape: Shape, steps: int) -> Expr:
    """The scales at which the greatest size in each block is `steps`. None is so small that a back end flushes it."""
    sizes = abs(split(real, block_shape))
    peaks = sizes.reduce(hlo.MaximumOp, within_dims(block_shape), 0) if sizes.rank > real.rank else sizes
    return (peaks * (1 / steps)).maximum(np.finfo(real.element.dtype).tiny)


def split(x: Expr, block_shape: Shape) -> Expr:
    return reshaped(x, split_shape(x.shape, block_shape))


def spread(parameter: Expr, model: Expr, block_shape: Shape) -> Expr:
    """The parameter of its block, for each element of a tensor that is split."""
    return parameter.broadcast_like(model, grid_dims(block_shape))


def repeated(parameter: Expr, blocks: Blocks, block_shape: Shape) -> Expr:
    """A parameter of `blocks`, for the smaller blocks of `block_shape`."""
    pairs = zip(parameter.shape, blocks.block_shape, block_shape, strict=True)
    times = [1 if count == 1 else old // new for count, old, new in pairs]
    if all(count == 1 for count in times):
        return parameter
    shape = [count * more for count, more in zip(parameter.shape, times, strict=True)]
    return reshaped(widened(parameter, split_shape(shape, times), grid_dims(times)), shape)


def widened(x: Expr, shape: Sequence[int], dims: Sequence[int] | None = None) -> Expr:
    """`x` broadcast to a shape that keeps each of its dynamic dimensions, in order."""
    dims = range(x.rank) if dims is None else dims
    if DYNAMIC not in shape:
        return x.broadcast(shape, dims)
    type, kept = TensorType(shape, x.element), [dim for dim, size in enumerate(x.shape) if size != 1]
    operands = [x, _sizes(x, shape)]
    return x.build.make(
        hlo.DynamicBroadcastInDimOp, operands, type, broadcast_dimensions=dims, known_nonexpanding_dimensions=kept
    )


def reshaped(x: Expr, shape: Sequence[int]) -> Expr:
    """`x` in a shape that keeps each of its dynamic dimensions, in order."""
    if DYNAMIC not in shape or tuple(shape) == x.shape:
        return x.reshape(shape)
    return x.build.make(hlo.DynamicReshapeOp, [x, _sizes(x, shape)], TensorType(shape, x.element))


def _sizes(source: Expr, shape: Sequence[int]) -> Expr:
    """`shape` at run time. Its dynamic sizes are those of `source`, in order."""
    build, dynamic = source.build, (dim for dim, size in enumerate(source.shape) if size == DYNAMIC)
    parts = [
        build.make(hlo.GetDimensionSizeOp, [source], TensorType((), i32), dimension=next(dynamic)).reshape([1])
        if size == DYNAMIC
        else build.constant([size], i32)
        for size in shape
    ]
    return build.concatenate(parts, 0)
