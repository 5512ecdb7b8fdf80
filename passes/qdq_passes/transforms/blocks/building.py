"""Building the ops for blocks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.scalars import Array, ScalarType, f32, f64, i8, i32, ui8
from qdq_dialect.fused import BlockDequantizeOp, BlockQuantizeOp, Blocks
from qdq_dialect.ir import Value, producer, quantized, type_of
from qdq_dialect.quant.blocks import PACKED_BITS, pack
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis import budgets
from qdq_passes.rewriting.expression import ExprBuilder


def build_dequantize(build: ExprBuilder, blocks: Blocks, real: ScalarType) -> Value:
    type = TensorType(blocks.shape, real) if blocks.is_packed else type_of(blocks.stored).with_element(real)
    properties = {"block_shape": blocks.block_shape, "packed": blocks.is_packed or None}
    return build.make(BlockDequantizeOp, [blocks.stored, *blocks.parameters], type, **properties).value


def build_quantize(
    build: ExprBuilder,
    real: Value,
    parameters: Sequence[Value],
    block_shape: Shape,
    storage: ScalarType,
    limits: tuple[int, int],
) -> Blocks:
    """`parameters` are the scales, and perhaps the zero points."""
    type = type_of(real).with_element(storage)
    stored = build.make(BlockQuantizeOp, [real, *parameters], type, block_shape=block_shape, limits=limits).value
    return Blocks(stored, parameters[0], parameters[1] if parameters[1:] else None, block_shape, type.shape)


def packable_constant(value: Value) -> Array | None:
    """The compact array of a constant, unless it is a splat or a broadcast that is too large to write out."""
    array = constant_array(value)
    if array is None or type_of(value).size > max(array.size, budgets.PRECOMPUTED_ELEMENTS):
        return None
    return array


def with_constant_integers(build: ExprBuilder, blocks: Blocks, integers: Array, storage: ScalarType) -> Blocks:
    """`blocks` with these integers, which are packed if `storage` allows it."""
    integers = np.broadcast_to(integers, blocks.shape)
    if storage.bits > PACKED_BITS or not integers.ndim:
        return blocks._replace(stored=build.constant(integers, storage).value, is_packed=False)
    byte = ui8 if storage.is_unsigned else i8
    return blocks._replace(stored=build.constant(pack(integers.astype(byte.dtype)), byte).value, is_packed=True)


def constant_parameters(build: ExprBuilder, scales: Array, zero_points: Array) -> tuple[Value, Value | None]:
    """Scales in `f32` if that holds them to its last place, and zero points unless all are zero."""
    with np.errstate(all="ignore"):
        single = scales.astype(np.float32)
    is_single = ((np.abs(single) >= np.finfo(np.float32).tiny) & np.isfinite(single) | (scales == 0)).all()
    real = f32 if is_single else f64
    if not zero_points.any():
        return build.constant(scales, real).value, None
    is_whole = not (zero_points % 1).any() and np.abs(zero_points).max() < 1 << 16
    zero_points = zero_points.reshape(zero_points.shape or (1,) * scales.ndim)
    return build.constant(scales, real).value, build.constant(zero_points, i32 if is_whole else real).value


def in_blocks(real: Value, build: ExprBuilder) -> Value:
    """The dequantize of a type of up to 16 bits, as one whose parameters are operands. Any other value stays."""
    source = dequantized(real)
    element = None if source is None else quantized(source)
    if source is None or element is None or element.bits > 16:
        return real
    type = type_of(source)
    if element.axis is not None and type.shape[element.axis] != len(element.scales):
        return real
    scales, zero_points = element.parameters(type.rank)
    constant, plain = producer(source), type.with_element(element.storage)
    if isinstance(constant, hlo.ConstantOp):
        stored = build.make(hlo.ConstantOp, [], plain, value=DenseAttr(constant.value.data, plain)).value
    else:
        stored = build.make(hlo.BitcastConvertOp, [source], plain).value
    parameters = constant_parameters(build, scales.reshape(scales.shape or (1,) * type.rank), zero_points)
    return build_dequantize(build, Blocks(stored, *parameters, (1,) * type.rank, type.shape), type_of(real).stored)
