"""The forms of the product that the targets choose from. Each rule comes from timing the forms side by side."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType, i64
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Value, quantized, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_chain
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.contraction import forms
from qdq_passes.lowering.contraction.integer import IntegerProduct, Operand, sum_bound
from qdq_passes.lowering.contraction.weight_only import WeightOnlyProduct, in_float
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import Benefit, Declined, Expr, intervals


class PatchesAndDot(IntegerProduct):
    """A convolution as im2col and a matmul, for which back ends have their fastest integer kernels."""

    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or ("it has groups" if product.feature_group_count.data > 1 else None)

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.im2col_matmul(product, lhs, rhs, padding, wide)


class ShiftedMultiplyAdds(IntegerProduct):
    """A depthwise convolution as elementwise ops on shifted slices, which fuse with the rescale."""

    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or (None if forms.is_depthwise(product) else "it is not depthwise")

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.shifted_multiply_adds(product, lhs, rhs, padding, wide)


class SumsByVector(IntegerProduct):
    """Sum activations for the other operand's zero point with one column of ones, which XLA does the quickest."""

    benefit = Benefit.TARGET - 1
    sum_columns = 1

    def match(self, op: ContractOp) -> Contraction | Declined:
        lhs, rhs = op.inputs[:2]
        if not (_is_summed(lhs, rhs) or _is_summed(rhs, lhs)):
            return Declined("no activation is summed for a zero point")
        return super().match(op)

    def declines(self, product: Contraction) -> str | None:
        return "it is a convolution" if isinstance(product, hlo.ConvolutionOp) else None


def _is_summed(operand: Value, other: Value) -> bool:
    """Whether `operand` is an activation, and `other` may have a zero point once it is signed."""
    element = quantized(other)
    if element is None or not quantized(operand) or constant_chain(operand):
        return False
    return not element.is_symmetric or element.storage.is_unsigned


class OneBatchDimension(IntegerProduct):
    """Flatten the batch. With several batch dimensions XLA widens before it transposes, and misses its 8-bit kernel."""

    benefit = Benefit.TARGET
    sum_columns = SumsByVector.sum_columns

    def declines(self, product: Contraction) -> str | None:
        if not isinstance(product, hlo.DotGeneralOp) or len(product.dimensions.lhs_batching_dimensions) < 2:
            return "it is not a dot with several batch dimensions"
        return None if all(type_of(x).is_static for x in product.inputs) else "a size is dynamic"

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.one_batch_dimension(product, lhs, rhs, wide)


class CenteredHalves(IntegerProduct):
    """IREE multiplies 16-bit integers as fast as bytes. Centered in 16 bits, two activations need no sums beside."""

    benefit = Benefit.TARGET

    def match(self, op: ContractOp) -> Contraction | Declined:
        if any(type_of(x).stored.bits > 8 or constant_chain(x) for x in op.inputs[:2]):
            return Declined("the operands are not both 8-bit activations")
        return super().match(op)

    def declines(self, product: Contraction) -> str | None:
        return "it is a convolution" if isinstance(product, hlo.ConvolutionOp) else None

    def accumulate(self, product: Contraction, a: Operand, b: Operand) -> Expr:
        if a.has_zero_point or b.has_zero_point:
            a, b = a.centered_in_halves(), b.centered_in_halves()
        return super().accumulate(product, a, b)


class ProductOfBytes(IntegerProduct):
    """XLA has a fast kernel for bytes only. A 16-bit operand is `256 * high + low`, so two such products make one."""

    benefit = Benefit.TARGET + 1

    def __init__(self, *ways: IntegerProduct) -> None:
        self.ways = (*ways, IntegerProduct())
        """The first of these that does not decline multiplies the bytes."""

    def match(self, op: ContractOp) -> Contraction | Declined:
        if max(type_of(operand).stored.bits for operand in op.inputs[:2]) != 16:
            return Declined("the widest operand is not of 16 bits")
        return super().match(op)

    def declines(self, product: Contraction) -> str | None:
        is_depthwise = isinstance(product, hlo.ConvolutionOp) and forms.is_depthwise(product)
        return "it is depthwise" if is_depthwise else None

    def accumulate(self, product: Contraction, a: Operand, b: Operand) -> Expr:
        return accumulate_by_bytes(next(way for way in self.ways if not way.declines(product)), product, a, b)


def accumulate_by_bytes(way: IntegerProduct, product: Contraction, a: Operand, b: Operand) -> Expr:
    """The product of operands of up to 16 bits, from what `way` gives for each pair of their bytes."""
    bound = sum_bound(a, b, product.geometry.depth)
    partial = [
        (way.accumulate(product, a_byte, b_byte), a_weight * b_weight)
        for a_byte, a_weight in a.bytes()
        for b_byte, b_weight in b.bytes()
    ]
    wide = intervals.accumulator(sum(total.magnitude * weight for total, weight in partial)) or i64
    whole: Expr = reduce(add, [total.to(wide) * weight for total, weight in partial])
    return whole.within(-bound, bound)


class MultiplyAndReduce(WeightOnlyProduct):
    """A dot of one row as a multiply and a sum, which read each weight once and write none out as a float."""

    benefit = Benefit.TARGET

    def declines(self, product: Contraction) -> str | None:
        if isinstance(product, hlo.ConvolutionOp) or not all(type_of(x).is_static for x in product.inputs):
            return "it is not a dot of static shapes"
        (row, weights), lhs = product.geometry.operands, shape_of(product.inputs[0])
        is_one_row = all(lhs[dim] == 1 for dim in row.kept) and not set(row.kept.values()) & set(weights.kept.values())
        return None if is_one_row else "the lhs has more than one row"

    def multiply(self, product: Contraction, lhs: Term, rhs: Term, real: ScalarType) -> Expr:
        row, weights = product.geometry.operands
        order, summed = [*weights.summed, *weights.kept], range(len(weights.summed))
        zero_point = np.transpose(rhs.zero_point, order) if np.ndim(rhs.zero_point) else rhs.zero_point
        matrix = in_float(Term(rhs.values.transpose(order), 1, zero_point), real)
        vector = in_float(lhs, real).transpose([*row.summed, *row.kept]).reshape(matrix.shape[: len(summed)])
        total = (vector.broadcast(matrix.shape, summed) * matrix).sum(summed)
        return total.reshape((1,) * len(row.kept) + total.shape)


class MultiplyAndReduceUnlessConstant(MultiplyAndReduce):
    """XLA turns constant weights into floats once, when it compiles, and its dot is then the faster."""

    name = "multiply-and-reduce"

    def match(self, op: ContractOp) -> Contraction | Declined:
        return Declined("the weights are constants") if constant_chain(op.inputs[1]) else super().match(op)
