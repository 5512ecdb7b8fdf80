"""Activations whose scales are chosen at run time: one for each block of a row, from its greatest size."""

from __future__ import annotations

from xdsl.ir import Block

from qdq.quantizer.algorithms.weight_rounding import group_shape
from qdq.quantizer.placement import reads_floats
from qdq_dialect.builtin.types import DYNAMIC, Shape, TensorType
from qdq_dialect.core.location import UNKNOWN
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, Value, ops_of, shape_of, type_of
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.blocks.arithmetic import peak_scales
from qdq_passes.transforms.blocks.building import build_dequantize, build_quantize


def can_scale_at_run_time(op: Op) -> bool:
    """Whether it is a dot of weights and of floats that are not yet quantized, with sums of a known length."""
    if not is_float_contraction(op) or (layer := FloatContraction(op)).is_convolution or layer.weight_side is None:
        return False
    (edge,) = layer.activations
    sizes = [shape_of(edge.value)[dim] for dim in layer.contracted(edge.side)]
    return DYNAMIC not in sizes and max(sizes, default=1) > 1 and reads_floats(op)


def activation_blocks(layer: FloatContraction, group_size: int) -> Shape:
    """Each block meets one group of weights."""
    (edge,) = layer.activations
    groups = group_shape(layer.weights.shape, tuple(layer.channels), group_size)
    sizes = dict(zip(layer.contracted(edge.side), (groups[x] for x in layer.contracted(1 - edge.side)), strict=True))
    return tuple(sizes.get(dim, 1) for dim in range(type_of(edge.value).rank))


def build_round_trip(build: Builder, real: Value, block_shape: Shape, bits: int) -> Value:
    """Quantize each block at the scale of its own peak, and dequantize it."""
    storage = ScalarType.integer(bits)
    scales = peak_scales(build.expr(real), block_shape, storage.max).value
    blocks = build_quantize(build, real, [scales], block_shape, storage, (-storage.max, storage.max))
    return build_dequantize(build, blocks, type_of(real).stored)


def round_trip(real: Array, block_shape: Shape, bits: int) -> Array:
    """Run the ops of `build_round_trip` on an array."""
    block = Block(arg_types=[TensorType(real.shape, ScalarType.of(real.dtype))])
    result = build_round_trip(Builder.at_end(block, UNKNOWN), block.args[0], block_shape, bits)
    return evaluate_ops(ops_of(block), {block.args[0]: real})[result]
