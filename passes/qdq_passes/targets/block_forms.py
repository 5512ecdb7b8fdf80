"""Dots with operands in blocks, as XLA runs them quickest."""

from __future__ import annotations

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i32
from qdq_dialect.fused import BlockContractOp, Blocks
from qdq_dialect.ir import Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_passes.lowering.blocks import Runs, holding_type
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.transforms.blocks import arithmetic


class FloatBlockProduct(Lowering[BlockContractOp, Runs]):
    """XLA's integer dots over short runs take ten times as long as one float dot."""

    root = BlockContractOp
    benefit = Benefit.TARGET
    form = "weight-only"

    def match(self, op: BlockContractOp) -> Runs | Declined:
        return Runs.of(op)

    def rewrite(self, op: BlockContractOp, runs: Runs, build: ConversionBuilder) -> Expr:
        """The scales of weights wait for the activations. Else XLA first dequantizes the whole model, on each call."""
        sides, real = op.sides, arithmetic.real_for((*op.inputs, op.output))
        for index, (side, other) in enumerate(zip(op.sides, reversed(op.sides), strict=True)):
            awaited = other.scales if isinstance(other, Blocks) else other
            if isinstance(side, Blocks) and is_weights(side) and 0 not in shape_of(awaited):
                scales = build.expr(side.scales).to(real)
                one = _one_after(build.expr(awaited)).to(real).broadcast_like(scales, [])
                sides[index] = side._replace(scales=(scales * one).value)
        build.note_accumulator(real)
        return dot_over_runs(build, op, sides, runs, stays_split=False)


def _one_after(tensor: Expr) -> Expr:
    """A scalar `true` that XLA takes to depend on `tensor`."""
    if tensor.type.is_static:
        first = tensor.slice([0] * tensor.rank, [1] * tensor.rank).reshape([])
    else:  # it may be empty
        first = tensor.reduce(hlo.MaximumOp, range(tensor.rank), 0)
    return (first.to(i32) | 1).compare("NE", 0)


def dot_over_runs(
    build: ConversionBuilder, op: BlockContractOp, sides: Sequence[Blocks | Value], runs: Runs, stays_split: bool
) -> Expr:
    """One float dot of `sides`, which stand for those of `op`, each as its integers times its scales.

    The scales of weights go on the result if they do not vary along the sum. A kernel reads the runs off a dot that
    `stays_split`, and XLA takes half the time for one that does not.
    """
    real, operands, factors = arithmetic.real_for((*op.inputs, op.output)), [], []
    for source, side, block_shape, geometry in zip(
        op.sides, sides, runs.block_shapes, runs.dot.geometry.operands, strict=True
    ):
        if not isinstance(side, Blocks):
            operands.append(arithmetic.split(build.expr(side), block_shape).to(real))
            continue
        steps = arithmetic.centered(build, side, block_shape, holding_type(source) or real).to(real)
        scales = arithmetic.repeated(build.expr(side.scales).to(real), side, block_shape)
        if is_weights(source) and all(scales.shape[dim] == 1 for dim in geometry.summed):
            kept = sorted(geometry.kept, key=geometry.kept.__getitem__)
            flat = scales.transpose([*kept, *geometry.summed]).reshape([scales.shape[dim] for dim in kept])
            factors.append((flat, [geometry.kept[dim] for dim in kept]))
        else:
            steps = steps * arithmetic.spread(scales, steps, block_shape)
        operands.append(steps)
    if not stays_split:
        operands = list(map(arithmetic.reshaped, operands, map(shape_of, runs.dot.inputs)))
    total = build.dot(operands[0], operands[1], runs.dimensions if stays_split else runs.dot.dimensions, real)
    for scales, dims in factors:
        total = total * scales.broadcast_like(total, dims)
    return total.to(type_of(op.output).stored)


def is_weights(side: Blocks | Value) -> bool:
    if not isinstance(side, Blocks):
        return False
    source = producer(side.stored)
    stored = source.operand if isinstance(source, hlo.BitcastConvertOp) else side.stored
    return type_of(stored).is_static and all(map(is_constant, (stored, *side.parameters)))
