"""Quantization in blocks, and the products whose scales vary along their sums."""

from __future__ import annotations

from math import gcd, prod
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import ScalarType, i8, i16, i32
from qdq_dialect.fused import BlockContractOp, BlockOp, Blocks
from qdq_dialect.ir import Value, shape_of, type_of
from qdq_dialect.quant.blocks import PACKED_BITS, grid_dims
from qdq_dialect.stablehlo.attributes import DotDimensions
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.lowering.contraction import forms
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering, intervals
from qdq_passes.rewriting.patterns import AnyLowering
from qdq_passes.transforms.blocks import arithmetic


class BlockArithmetic(Lowering[BlockOp, None]):
    """A quantize or a dequantize by itself."""

    root = BlockOp

    def rewrite(self, op: BlockOp, found: None, build: ConversionBuilder) -> Expr:
        return arithmetic.plain_form(op, build)


class Runs(NamedTuple):
    """A dot whose sums are cut into runs, along each of which neither side's parameters vary."""

    dot: hlo.DotOp | hlo.DotGeneralOp
    block_shapes: tuple[Shape, Shape]
    """Each side is split for these blocks, which are the runs."""
    length: int
    dimensions: DotDimensions
    """Of the dot of the split sides. The last summed dimension is within a run, and the others count the runs."""

    @staticmethod
    def of(op: BlockContractOp) -> Runs | Declined:
        dot, sides = op.product, op.sides
        if not isinstance(dot, hlo.DotOp | hlo.DotGeneralOp):
            return Declined("it is a convolution")
        if any(size in (0, DYNAMIC) for size in dot.geometry.summed_sizes):
            return Declined("a summed size is dynamic or zero")
        pairs = list(zip(*dot.dimensions[2:], strict=True))
        lengths = {pair: gcd(*map(_run_along, sides, pair)) for pair in pairs}
        pairs.sort(key=lengths.__getitem__)
        if not pairs or lengths[pairs[-1]] == 1:
            return Declined("no two neighbouring terms have the same scales")
        length = lengths[pairs[-1]]
        lhs, rhs = (
            tuple(length if dim == cut else 1 for dim in range(type_of(operand).rank))
            for operand, cut in zip(dot.inputs, pairs[-1], strict=True)
        )
        batch, summed = [], []
        for side, places in enumerate(map(grid_dims, (lhs, rhs))):
            batch.append(tuple(places[dim] for dim in dot.dimensions[side]))
            summed.append((*(places[pair[side]] for pair in pairs), places[pairs[-1][side]] + 1))
        return Runs(dot, (lhs, rhs), length, DotDimensions(*batch, *summed))


def _run_along(side: Blocks | Value, dim: int) -> int:
    return side.run_along(dim) if isinstance(side, Blocks) else shape_of(side)[dim]


def holding_type(side: Blocks | Value) -> ScalarType | None:
    """`i8` or `i16`, if that holds the integers of `side` less their zero points."""
    if not isinstance(side, Blocks):
        return None
    bounds = _centered_bounds(side)
    return next((element for element in (i8, i16) if intervals.fits(bounds, element)), None)


def _centered_bounds(blocks: Blocks) -> tuple[float, float]:
    storage = type_of(blocks.stored).stored
    if blocks.is_packed:
        storage = ScalarType.integer(PACKED_BITS, storage.is_unsigned)
    if blocks.zero_points is None:
        return storage.min, storage.max
    element, known = type_of(blocks.zero_points).stored, constant_array(blocks.zero_points)
    if not element.is_integer:
        return -float("inf"), float("inf")
    zero_points = (element.min, element.max) if known is None else intervals.of(known)
    return intervals.subtract((storage.min, storage.max), zero_points)


class IntegerBlockProduct(Lowering[BlockContractOp, Runs]):
    """An integer dot for each run. Each sum is then scaled by both sides, and the runs are added in float."""

    root = BlockContractOp

    def match(self, op: BlockContractOp) -> Runs | Declined:
        blocks = [side for side in op.sides if isinstance(side, Blocks)]
        if len(blocks) < 2:
            return Declined("an operand is a float")
        runs = Runs.of(op)
        if isinstance(runs, Declined):
            return runs
        greatest_product = prod(max(-low, high) for low, high in map(_centered_bounds, blocks))
        if not all(map(holding_type, blocks)) or runs.length * greatest_product > i32.max:
            return Declined("the sum of a run may not fit i32, or a zero point is no integer")
        # docs/numerics.md lists the dot of converted unsigned integers among the forms that are avoided.
        if any(type_of(side.stored).stored.is_unsigned and side.zero_points is None for side in blocks):
            return Declined("an operand is unsigned, and has no zero point")
        return runs

    def rewrite(self, op: BlockContractOp, runs: Runs, build: ConversionBuilder) -> Expr:
        real, sides = arithmetic.real_for((*op.inputs, op.output)), [x for x in op.sides if isinstance(x, Blocks)]
        element = i16 if i16 in map(holding_type, sides) else i8
        (lhs, lhs_scales), (rhs, rhs_scales) = (
            _run_by_run(build, blocks, runs, side, element, real) for side, blocks in enumerate(sides)
        )
        batch = tuple(range(len(runs.dimensions.lhs_batching_dimensions) + 1))
        build.note_accumulator(i32)
        sums = build.dot(lhs, rhs, DotDimensions(batch, batch, (lhs.rank - 1,), (rhs.rank - 1,)), i32).to(real)
        sums = sums * lhs_scales.broadcast_like(sums, range(lhs.rank - 1))
        sums = sums * rhs_scales.broadcast_like(sums, [*batch, *range(lhs.rank - 1, sums.rank)])
        return sums.sum(batch[-1:]).to(type_of(op.output).stored)


def _run_by_run(
    build: ConversionBuilder, blocks: Blocks, runs: Runs, side: int, element: ScalarType, real: ScalarType
) -> tuple[Expr, Expr]:
    """The integers of one side as (batch..., runs, free..., run), and their scales.

    The runs are one dimension, since IREE crashes on an integer dot with several batch dimensions.
    """
    block_shape, batch, (*counting, within) = runs.block_shapes[side], runs.dimensions[side], runs.dimensions[2 + side]
    integers = arithmetic.centered(build, blocks, block_shape, element)
    scales = arithmetic.repeated(build.expr(blocks.scales).to(real), blocks, block_shape)
    order = [*batch, *counting, *(dim for dim in range(integers.rank) if dim not in (*batch, *counting, within))]
    integers = integers.transpose([*order, within])
    scales = scales.transpose([grid_dims(block_shape).index(dim) for dim in order])
    if counting[1:]:
        first, end = len(batch), len(batch) + len(counting)
        scales = arithmetic.widened(scales, [*scales.shape[:first], *integers.shape[first:end], *scales.shape[end:]])
        integers, scales = (
            arithmetic.reshaped(x, [*x.shape[:first], prod(x.shape[first:end]), *x.shape[end:]])
            for x in (integers, scales)
        )
    return integers, scales


class DequantizedBlockProduct(Lowering[BlockContractOp, None]):
    """A float product of the dequantized operands. The weights stay integers until the program runs."""

    root = BlockContractOp
    benefit = Benefit.INTEGER - 5
    form = "weight-only"

    def rewrite(self, op: BlockContractOp, found: None, build: ConversionBuilder) -> Expr:
        real = arithmetic.real_for((*op.inputs, op.output))
        lhs, rhs = (
            arithmetic.dequantized(build, side, real) if isinstance(side, Blocks) else build.expr(side).to(real)
            for side in op.sides
        )
        build.note_accumulator(real)
        return forms.direct(op.product, lhs, rhs, 0, real).to(type_of(op.output).stored)


PATTERNS: list[AnyLowering] = [BlockArithmetic(), IntegerBlockProduct(), DequantizedBlockProduct()]
