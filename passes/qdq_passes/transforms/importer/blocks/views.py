"""Moving a reshape or a transpose above a dequantize in blocks, so that a product reads the dequantize itself."""

from __future__ import annotations

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.fused import BlockDequantizeOp, Blocks
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.quant.blocks import PACKED_BITS, reshaped_blocks, unpack
from qdq_passes.rewriting import Builder, Declined, Expr, Pattern
from qdq_passes.transforms.blocks.building import build_dequantize, packable_constant, with_constant_integers
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION


class LiftViewAboveBlocks(Pattern[Op, tuple[Blocks, Shape]]):
    root = (hlo.ReshapeOp, hlo.TransposeOp)

    def match(self, op: Op) -> tuple[Blocks, Shape] | Declined:
        """Finds the blocks, and their shape after the view."""
        source = producer(op.inputs[0])
        if not isinstance(source, BlockDequantizeOp):
            return NOT_QUANTIZATION
        blocks = source.blocks
        if blocks.is_packed and packable_constant(blocks.stored) is None:
            return Declined("the packed integers are not a constant that can be written out")
        if isinstance(op, hlo.TransposeOp):
            return blocks, tuple(blocks.block_shape[dim] for dim in op.permutation.data)
        runs = tuple(map(blocks.run_along, range(len(blocks.shape))))
        is_static = min(type_of(value).size for value in (source.output, op.output)) > 0
        block_shape = reshaped_blocks(blocks.shape, runs, shape_of(op.output)) if is_static else None
        if block_shape is None:
            return Declined("the blocks do not survive the reshape")
        return blocks._replace(block_shape=runs), block_shape

    def rewrite(self, op: Op, found: tuple[Blocks, Shape], build: Builder) -> Value:
        (old, block_shape), shape = found, shape_of(op.output)

        def viewed(x: Expr, block: Shape, new_block: Shape) -> Expr:
            """For a tensor with an element for each `block`."""
            if isinstance(op, hlo.TransposeOp):
                return x.transpose(op.permutation.data)
            whole = x.broadcast(np.floor_divide(old.shape, block).astype(int).tolist(), range(x.rank))
            return whole.reshape(np.floor_divide(shape, new_block).astype(int).tolist())

        scales, *zero_points = (viewed(build.expr(x), old.block_shape, block_shape).value for x in old.parameters)
        new = Blocks(old.stored, scales, next(iter(zero_points), None), block_shape, shape)
        stored, elements = build.expr(old.stored), ((1,) * len(old.shape), (1,) * len(shape))
        packed = packable_constant(old.stored) if old.is_packed else None
        if packed is None:
            new = new._replace(stored=viewed(stored, *elements).value)
        else:
            integers = build.constant(unpack(np.broadcast_to(packed, stored.shape), old.shape[-1]), stored.element)
            known = viewed(integers, *elements).known
            assert known is not None
            storage = ScalarType.integer(PACKED_BITS, stored.element.is_unsigned)
            new = with_constant_integers(build, new, known, storage)
        return build_dequantize(build, new, type_of(op.output).stored)
