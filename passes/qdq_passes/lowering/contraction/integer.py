"""A product of two quantized operands: narrow integers go into the op, and a wide accumulator comes out.

    sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb)

The last term is a constant when the weights are.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, ScalarType, i32, i64
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Value, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.attributes import DotDimensions
from qdq_dialect.stablehlo.traits import Contraction, OperandGeometry
from qdq_passes.analysis.contractions import why_scales_stay_inside
from qdq_passes.lowering.contraction import forms
from qdq_passes.lowering.fused.epilogue import finish
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering, intervals


def as_signed(term: Term, signed: ScalarType) -> Term:
    """The same real values, stored in `signed`. Unsigned ones move down by half their range, with their zero point."""
    values, zero_point = term.values, term.zero_point
    if values.element.is_unsigned:
        half = 1 << (values.element.bits - 1)
        values, zero_point = Term(values, 1, half).centered(), np.subtract(zero_point, half)
    return Term(values.to(signed), term.scale, zero_point)


class Operand(NamedTuple):
    values: Expr
    """Signed, and of at least 8 bits: IREE reads unsigned operands as signed, and XLA refuses 4-bit ones."""
    zero_points: Array
    """Shaped to broadcast against the values; a scalar if they are all equal."""
    element: QuantizedType
    side: OperandGeometry

    @staticmethod
    def of(build: ConversionBuilder, value: Value, side: OperandGeometry, bits: int) -> Operand:
        term, element = Term.of(build, value), quantized(value)
        assert element is not None
        signed = ScalarType.integer(bits)
        if term.values.known is not None and not element.is_symmetric:
            centered = term.centered()
            if signed.min <= centered.bounds[0] and centered.bounds[1] <= signed.max:
                return Operand(centered.to(signed), np.array(0), element, side)
        term = as_signed(term, signed)
        return Operand(term.values, np.asarray(term.zero_point), element, side)

    @property
    def has_zero_point(self) -> bool:
        return bool(self.zero_points.ndim or self.zero_points)

    @property
    def zero_along_result(self) -> Array:
        return self.side.along_result(self.zero_points.reshape(-1), self.element.axis)

    @property
    def scale_along_result(self) -> Array:
        return self.side.along_result(self.element.scales, self.element.axis)

    @property
    def reach(self) -> int:
        """A bound on a value, on the zero point, and on their difference."""
        low, high = intervals.union([self.values.bounds, intervals.of(self.zero_points)])
        return max(high - low if self.has_zero_point else 0, -low, high)

    def sums_times(self, factor: Array, result: Expr, is_centered: bool = False) -> Expr:
        """`factor` times the sums of the values, or of the values less their zero points, in the type of `result`."""
        values, summed, wide = self.values, self.side.summed, result.element
        zero_points = self.zero_points if is_centered else np.array(0)
        if values.known is None and values.type.is_static:
            # IREE fuses a `reduce` with the packing for the main dot, and then miscomputes it or overruns its stack.
            ones = values.build.constant(1, values.element, tuple(values.shape[dim] for dim in summed))
            sums = values.build.dot(values, ones, DotDimensions((), (), summed, tuple(range(len(summed)))), wide)
            zero_points = zero_points.squeeze(summed) if zero_points.ndim else zero_points
            sums = (sums - zero_points * ones.type.size).barrier()
        else:
            sums = (values.to(wide) - zero_points if zero_points.any() else values).sum(summed, wide)
        dims = list(self.side.kept.values())
        return (
            sums.broadcast_like(result, dims) * factor if factor.ndim else (sums * factor).broadcast_like(result, dims)
        )


class IntegerProduct(Lowering[ContractOp]):
    """A target's pattern overrides `declines` and `multiply`."""

    root = ContractOp

    def match(self, op: ContractOp) -> Contraction | Declined:
        lhs, rhs = op.inputs[:2]
        if not (quantized(lhs) and quantized(rhs)):
            return Declined("an operand is a float")
        product = op.product
        why = self.declines(product) or why_scales_stay_inside(product, type_of(lhs), type_of(rhs))
        return Declined(why) if why else product

    def declines(self, product: Contraction) -> str | None:
        return None

    def multiply(self, product: Contraction, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        """The product of the two as they are, in `wide`. A convolution pads `lhs` with `padding`."""
        return forms.direct(product, lhs, rhs, padding, wide)

    def rewrite(self, op: ContractOp, product: Contraction, build: ConversionBuilder) -> Expr:
        bits = max(8, *(type_of(x).stored.bits for x in op.inputs[:2]))
        a, b = (Operand.of(build, x, side, bits) for x, side in zip(op.inputs, product.geometry.operands, strict=False))
        total = self.accumulate(product, a, b)
        return finish_product(op, Term(total, a.scale_along_result * b.scale_along_result), build)

    def accumulate(self, product: Contraction, a: Operand, b: Operand) -> Expr:
        """The product of the two less their zero points, in a type that holds it."""
        bound = sum_bound(a, b, product.geometry.depth)
        wide = intervals.accumulator(bound) or i64
        is_convolution = isinstance(product, hlo.ConvolutionOp)
        padding = int(a.zero_points) if is_convolution else 0

        total = self.multiply(product, a.values, b.values, padding, wide)
        if b.has_zero_point and is_convolution:
            total = total - self._window_sums(product, a.values, b.values, padding, total) * b.zero_along_result
        elif b.has_zero_point:
            total = total - a.sums_times(b.zero_along_result, total)
        if a.has_zero_point:
            total = total - b.sums_times(a.zero_along_result, total, is_centered=True)
        return total.within(-bound, bound)

    def _window_sums(self, product: Any, lhs: Expr, rhs: Expr, padding: int, total: Expr) -> Expr:
        """The sum of each window of `lhs`: a convolution with ones, of one channel where the channels agree."""
        out = product.dimension_numbers.data.kernel_output_feature_dimension
        if product.feature_group_count.data * product.batch_group_count.data > 1 or not rhs.type.is_static:
            return self.multiply(product, lhs, rhs.like(1), padding, total.element)
        ones = lhs.build.constant(1, rhs.element, (*rhs.shape[:out], 1, *rhs.shape[out + 1 :]))
        return self.multiply(product, lhs, ones, padding, total.element).broadcast_like(total, range(total.rank))


def sum_bound(a: Operand, b: Operand, terms: int) -> int:
    """A bound on the accumulator and on each partial sum of it."""
    bound = terms * a.reach * b.reach
    if bound > i32.max // 2 and b.values.known is not None and b.values.known.size == b.values.type.size > 0:
        # Real weights are mostly small, which often keeps 16-bit activations within i32.
        sums = np.abs(b.values.known.astype(np.int64)).sum(b.side.summed)
        return min(bound, a.reach * (int(sums.max()) + terms * intervals.magnitude(intervals.of(b.zero_points))))
    return bound


def finish_product(op: ContractOp, product: Term, build: ConversionBuilder) -> Expr:
    """The epilogue of `op`, whose terms are `product` and any residual."""
    return finish(op, [product, *(Term.of(build, residual) for residual in op.inputs[2:])], build)
