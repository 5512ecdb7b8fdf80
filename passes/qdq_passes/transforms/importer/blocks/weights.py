"""Weights in blocks, in the form in which they are stored."""

from __future__ import annotations

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.fused import BlockDequantizeOp, BlockQuantizeOp, Blocks
from qdq_dialect.ir import Value, producer, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.quant.blocks import PACKED_BITS
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.analysis.movement import follow_axis
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.transforms.blocks.building import (
    build_dequantize,
    constant_parameters,
    packable_constant,
    with_constant_integers,
)
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION


class StoreBlockWeights(Pattern[BlockDequantizeOp, tuple[Array, ScalarType]]):
    """Quantize weights now, and pack integers of up to four bits."""

    root = BlockDequantizeOp

    def match(self, op: BlockDequantizeOp) -> tuple[Array, ScalarType] | Declined:
        source, type = producer(op.data), type_of(op.data)
        if type.size <= 0 or not type.rank:
            return NOT_QUANTIZATION
        if isinstance(source, BlockQuantizeOp):
            known = {x: array for x in source.inputs if (array := packable_constant(x)) is not None}
            if not all(x in known for x in source.inputs) or op.get("packed"):
                return NOT_QUANTIZATION
            given = {x: np.broadcast_to(array, type_of(x).shape) for x, array in known.items()}
            return evaluate_ops([source], given)[op.data], type.stored
        integers = packable_constant(op.data) if type.stored.bits <= PACKED_BITS else None
        return NOT_QUANTIZATION if integers is None else (integers, type.stored)

    def rewrite(self, op: BlockDequantizeOp, found: tuple[Array, ScalarType], build: Builder) -> Value:
        return build_dequantize(build, with_constant_integers(build, op.blocks, *found), type_of(op.output).stored)


class ImportGroupRows(Pattern[hlo.ReshapeOp, tuple[Array, QuantizedType]]):
    """Four-bit weights that are stored a group to a row, with a scale for each, and are then given their shape."""

    root = hlo.ReshapeOp

    def match(self, op: hlo.ReshapeOp) -> tuple[Array, QuantizedType] | Declined:
        stored = dequantized(op.operand)
        element = None if stored is None else quantized(stored)
        if stored is None or element is None or element.axis is None or element.bits > PACKED_BITS:
            return NOT_QUANTIZATION
        integers = packable_constant(stored) if follow_axis(op, element.axis) is None else None
        return NOT_QUANTIZATION if integers is None or type_of(op.operand).size <= 0 else (integers, element)

    def rewrite(self, op: hlo.ReshapeOp, found: tuple[Array, QuantizedType], build: Builder) -> Value:
        (integers, element), type = found, type_of(op.operand)
        parameters = constant_parameters(build, *element.parameters(type.rank))
        blocks = Blocks(op.operand, *parameters, (1,) * type.rank, type.shape)
        real = build_dequantize(build, with_constant_integers(build, blocks, integers, element.storage), type.stored)
        return build.like(op, [real], [op.output.type]).output
