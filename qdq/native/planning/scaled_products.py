"""Float dots whose weights are integers times scales, as products that read the integers themselves.

The last of the summed dimensions runs within a block, and no scale varies along it. The others count the blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import ml_dtypes
import numpy as np

from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.kernel import RUN, SCALED_VECTORS, WORD, Packing
from qdq.native.planning.products import Product, Products
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.core.scalars import Array, f32, i8, i32
from qdq_dialect.ir import Op, Value, producer, replace_uses, shape_of, type_of
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.analysis.values import ops_behind
from qdq_passes.rewriting import Builder, Expr

_STEPS_TO_WEIGHTS = (
    *(hlo.ConstantOp, hlo.BroadcastInDimOp, hlo.ReshapeOp, hlo.SliceOp, hlo.TransposeOp, hlo.ConvertOp),
    *(hlo.SubtractOp, hlo.ShiftLeftOp, hlo.ShiftRightArithmeticOp, hlo.ShiftRightLogicalOp),
    *(hlo.ConcatenateOp, hlo.OptimizationBarrierOp),
)


class _Factors(NamedTuple):
    integers: Value
    scales: Value | None
    """In the shape of the integers."""


def replace_scaled(op: Op, products: Products) -> None:
    """Put a placeholder in the place of `op`, if it is such a dot."""
    types = list(map(type_of, (*op.inputs, op.output)))
    if not isinstance(op, hlo.DotOp | hlo.DotGeneralOp) or op.dimensions[0] or not op.dimensions[2]:
        return
    if not all(type.is_static and type.size and type.element is f32 for type in types):
        return
    for side in (1, 0):
        weights = _weights(op.inputs[side], op.dimensions[2 + side])
        if weights is not None:
            build, summed = Builder(op), op.dimensions[3 - side]
            total = _multiply(products, build, op.inputs[1 - side], summed, *weights)
            replace_uses(op.output, (total if side else total.transpose([1, 0])).reshape(shape_of(op.output)).value)
            return


def _factors(operand: Value, within: int) -> _Factors | None:
    """`operand` as converted integers, perhaps times scales that do not vary along the dimension `within`."""
    op, scales = producer(operand), None
    if isinstance(op, hlo.MultiplyOp):
        scales, op = op.rhs, producer(op.lhs)
        if not _repeats_along(scales, within):
            return None
    if isinstance(op, hlo.ConvertOp) and type_of(op.operand).stored.is_integer:
        return _Factors(op.operand, scales)
    return None


def _repeats_along(value: Value, dim: int) -> bool:
    op = producer(value)
    if isinstance(op, hlo.BroadcastInDimOp):
        return dict(zip(op.broadcast_dimensions.data, shape_of(op.operand), strict=True)).get(dim, 1) == 1
    return isinstance(op, hlo.ConstantOp) and op.value.is_splat


def _computed(value: Value) -> Array | None:
    behind = ops_behind(value, lambda op: op.inputs if isinstance(op, _STEPS_TO_WEIGHTS) else None)
    return None if behind is None or behind.inputs else evaluate_ops(behind.ops)[value]


def _by_blocks(shape: Sequence[int], summed: Sequence[int]) -> tuple[list[int], list[int]]:
    """The transpose, and the shape after it, that make (rows, blocks, block) of an operand."""
    free = [dim for dim in range(len(shape)) if dim not in summed]
    return [*free, *summed], [prod(shape[dim] for dim in dims) for dims in (free, summed[:-1], summed[-1:])]


def _weights(operand: Value, summed: Sequence[int]) -> tuple[Array, Array | None] | None:
    """Bytes as (columns, blocks, block), and perhaps scales as (columns, blocks)."""
    factors = _factors(operand, summed[-1])
    integers = None if factors is None else _computed(factors.integers)
    if factors is None or integers is None or type_of(factors.integers).stored.bits > 8:
        return None
    scales = None if factors.scales is None else _computed(factors.scales)
    if (scales is None) != (factors.scales is None) or int(compact(integers).max()) > i8.max:
        return None
    order, shape = _by_blocks(integers.shape, summed)
    integers = integers.astype(np.int8, copy=False).transpose(order).reshape(shape)
    return integers, None if scales is None else scales.transpose(order)[..., 0].reshape(shape[:2])


def _multiply(
    products: Products, build: Builder, operand: Value, summed: Sequence[int], weights: Array, scales: Array | None
) -> Expr:
    """The result as (rows, columns)."""
    processor, (order, shape) = products.processor, _by_blocks(shape_of(operand), summed)
    least, greatest = int(weights.min()), int(weights.max())
    bits = 4 if least >= -8 and greatest < 8 else 8
    factors = _factors(operand, summed[-1])
    if factors is not None and not _can_multiply_bytes(factors, processor, least, shape[2]):
        factors = None
    if factors is None and scales is None and shape[2] > RUN:  # a sum of short sums loses less in rounding
        depth = shape[1] * shape[2]
        padded = np.pad(weights.reshape(len(weights), depth), ((0, 0), (0, -depth % RUN)))
        weights = padded.reshape(len(weights), -1, RUN)
        lhs = build.expr(operand).transpose(order).reshape([shape[0], depth]).pad(0, [0, 0], [0, -depth % RUN])
        lhs = lhs.reshape([shape[0], *weights.shape[1:]])
    else:
        lhs = build.expr(operand if factors is None else factors.integers).transpose(order).reshape(shape)
    more = -lhs.shape[2] % (8 * WORD // bits)
    if more:
        lhs, weights = lhs.pad(0, [0] * 3, [0, 0, more]), np.pad(weights, ((0, 0), (0, 0), (0, more)))

    is_unsigned = factors is not None and (bits == 4 or not processor.saturates_pairs)
    packing = Packing(bits, _scale_bytes(scales), 1 << (bits - 1) if is_unsigned else 0)
    operands = [lhs, build.constant(_packed(weights, scales, packing, processor.lanes), i32)]
    if factors is not None:
        assert factors.scales is not None
        operands.append(build.expr(factors.scales).slice_along(summed[-1], 0, 1).transpose(order).reshape(shape[:2]))
    if packing.offset:
        operands.append(lhs.sum([2], i32) * -packing.offset)
    product = Product(0, SCALED_VECTORS * processor.lanes, lhs.shape[1:], (lhs.shape[2], 1), packing=packing)
    return products.placeholder(build, operands, (shape[0], len(weights)), product)


def _can_multiply_bytes(lhs: _Factors, processor: InstructionSet, least_weight: int, block: int) -> bool:
    """Where pairs saturate, each weight takes the sign of its activation, so it must have a negative."""
    has_bytes = processor.multiplies_bytes and lhs.scales is not None and type_of(lhs.integers).element is i8
    return has_bytes and not (processor.saturates_pairs and least_weight == i8.min) and block << 16 <= i32.max


def _scale_bytes(scales: Array | None) -> int:
    return 0 if scales is None else 2 if np.array_equal(scales.astype(ml_dtypes.bfloat16), scales) else 4


def _packed(weights: Array, scales: Array | None, packing: Packing, lanes: int) -> Array:
    """As `Packing` describes."""
    (columns, blocks, block), panel = weights.shape, SCALED_VECTORS * lanes
    more = -columns % panel
    stored = np.ascontiguousarray(
        np.pad(weights.view(np.uint8) + np.uint8(packing.offset), ((0, more), (0, 0), (0, 0)))
    )
    if packing.bits == 4:
        halves = stored.reshape(-1, 2, WORD)
        stored = (halves[:, 0] & 15) | (halves[:, 1] << 4)
    parts = [stored.view(np.int32).reshape(-1, panel, blocks, block * packing.bits // 32).transpose(0, 2, 3, 1)]
    if scales is not None:
        bits = np.pad(scales, ((0, more), (0, 0))).view(np.uint32).reshape(-1, SCALED_VECTORS, lanes, blocks)
        words = bits if packing.scale_bytes == 4 else (bits[:, :1] >> 16) | bits[:, 1:]
        parts.append(words.view(np.int32).transpose(0, 3, 1, 2))
    return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=2)
