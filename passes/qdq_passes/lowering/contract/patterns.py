"""The patterns for `qdq.contract`: one for each form of the product."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Op, type_of
from qdq_dialect.scalars import ScalarType, i8, i64
from qdq_passes.lowering.contract import forms
from qdq_passes.lowering.contract.geometry import depth
from qdq_passes.lowering.contract.grouping import ToContract
from qdq_passes.lowering.contract.integer import IntegerProduct, Operand, sum_bound
from qdq_passes.lowering.contract.weight_only import WeightOnlyProduct
from qdq_passes.rewriting import Benefit, Declined, Expr, Lowering, intervals


class PatchesAndDot(IntegerProduct):
    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or ("it has groups" if product.feature_group_count.data > 1 else None)

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.patches_and_dot(product, lhs, rhs, padding, wide)


class ShiftedMultiplyAdds(IntegerProduct):
    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or (None if forms.is_depthwise(product) else "it is not depthwise")

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.shifted_multiply_adds(product, lhs, rhs, padding, wide)


class ProductOfBytes(IntegerProduct):
    """XLA has a fast kernel for bytes only. A 16-bit operand is `256 * high + low`, so two such products make one."""

    benefit = Benefit.TARGET + 1

    def match(self, op: ContractOp) -> Op | Declined:
        if max(type_of(operand).stored.bits for operand in op.inputs[:2]) != 16:
            return Declined("the widest operand is not of 16 bits")
        return super().match(op)

    def declines(self, product: Op) -> str | None:
        is_depthwise = isinstance(product, hlo.ConvolutionOp) and forms.is_depthwise(product)
        return "it is depthwise" if is_depthwise else None

    def accumulate(self, product: Op, a: Operand, b: Operand) -> Expr:
        bound = sum_bound(a, b, depth(product))
        partial = [
            (super(ProductOfBytes, self).accumulate(product, a_byte, b_byte), a_weight * b_weight)
            for a_byte, a_weight in _bytes_of(a)
            for b_byte, b_weight in _bytes_of(b)
        ]
        wide = intervals.accumulator(sum(total.magnitude * weight for total, weight in partial)) or i64
        whole: Expr = reduce(add, [total.to(wide) * weight for total, weight in partial])
        return whole.within(-bound, bound)


def _bytes_of(operand: Operand) -> list[tuple[Operand, int]]:
    """Value and zero point are split alike, so the 128 that makes the low byte signed cancels between them."""
    values, zero_points = operand.values, operand.zero_points
    low, high = intervals.union([values.bounds, intervals.of(zero_points)])
    if i8.min <= low and high <= i8.max:
        return [(operand._replace(values=values.to(i8)), 1)]
    return [
        (operand._replace(values=(values >> 8).to(i8), zero_points=np.asarray(zero_points >> 8)), 256),
        (operand._replace(values=((values & 255) - 128).to(i8), zero_points=np.asarray((zero_points & 255) - 128)), 1),
    ]


PATTERNS: list[Lowering[Any]] = [ToContract(), IntegerProduct(), WeightOnlyProduct()]
