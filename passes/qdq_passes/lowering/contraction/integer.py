"""A product of two quantized operands: narrow integers go into the op, and a wide accumulator comes out.

    sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb)

The last term is a constant when the weights are.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType, i8, i16, i32, i64
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Value, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import Contraction, OperandGeometry
from qdq_passes.analysis.contractions import why_scales_stay_inside
from qdq_passes.lowering.contraction import forms
from qdq_passes.lowering.fused.epilogue import finish
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering, intervals
from qdq_passes.rewriting.chip import Chip, pairs_for


def as_signed(term: Term, signed: ScalarType) -> Term:
    """The same real values, stored in `signed`. Unsigned ones move down by half their range, with their zero point."""
    values, zero_point = term.values, term.zero_point
    if values.element.is_unsigned:
        half = 1 << (values.element.bits - 1)
        values, zero_point = Term(values, 1, half).centered(), np.subtract(zero_point, half)
    return Term(values.to(signed), term.scale, zero_point)


class Operand(NamedTuple):
    """One side of a product."""

    values: Expr
    """Signed, and of at least 8 bits, which is the one form that all back ends multiply rightly."""
    zero_points: Array
    """Shaped to broadcast against the values; a scalar if they are all equal."""
    element: QuantizedType
    side: OperandGeometry

    @staticmethod
    def of(build: ConversionBuilder, value: Value, side: OperandGeometry, bits: int) -> Operand:
        """`value` in signed integers of `bits`. Constant weights lose their zero point, if they still fit then."""
        term, element = Term.of(build, value), quantized(value)
        assert element is not None
        signed = ScalarType.integer(bits)
        if term.values.known is not None and not element.is_symmetric:
            centered = term.centered()
            if intervals.fits(centered.bounds, signed):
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
    def bounds(self) -> intervals.Interval:
        """The least and the greatest of the values and the zero points."""
        return intervals.union([self.values.bounds, intervals.of(self.zero_points)])

    @property
    def magnitude(self) -> int:
        """A bound on a value, on the zero point, and on their difference."""
        low, high = self.bounds
        return max(high - low if self.has_zero_point else 0, -low, high)

    def centered_in_halves(self) -> Operand:
        """An operand of 8 bits less its zero points, in 16 bits."""
        return self._replace(values=self.values.to(i16) - self.zero_points, zero_points=np.array(0))

    def bytes(self) -> list[tuple[Operand, int]]:
        """An operand of up to 16 bits as signed bytes, each with its weight.

        Value and zero point are split alike, so the 128 that makes the low byte signed cancels between them.
        """
        values, zero_points = self.values, self.zero_points
        if intervals.fits(self.bounds, i8):
            return [(self._replace(values=values.to(i8)), 1)]
        return [
            (self._replace(values=(values >> 8).to(i8), zero_points=np.asarray(zero_points >> 8)), 256),
            (self._replace(values=((values & 255) - 128).to(i8), zero_points=np.asarray((zero_points & 255) - 128)), 1),
        ]

    def sums(self, wide: ScalarType, columns: int, is_centered: bool = False) -> Expr:
        """The sums over the contracted dimensions: of the values, or of the values less their zero points.

        Activations are summed by a dot with that many `columns` of ones, or with none by a `reduce`.
        """
        values, summed = self.values, self.side.summed
        zero_points = self.zero_points if is_centered else np.array(0)
        if values.known is not None or not values.type.is_static or not columns:
            return (values.to(wide) - zero_points if zero_points.any() else values).sum(summed, wide)
        zero_points = zero_points.squeeze(summed) if zero_points.ndim else zero_points
        count = prod(values.shape[dim] for dim in summed)
        return forms.sum_by_dot(values, summed, wide, columns) - zero_points * count

    def spread(self, sums: Expr, factor: Array, result: Expr) -> Expr:
        """`sums * factor`, broadcast to the shape of `result`."""
        dims = list(self.side.kept.values())
        if factor.ndim:
            return sums.broadcast_like(result, dims) * factor
        return (sums * factor).broadcast_like(result, dims)


class IntegerProduct(Lowering[ContractOp, Contraction]):
    """Lowers a contraction of two quantized operands. A target's pattern overrides `declines` and `multiply`."""

    root = ContractOp
    sum_columns = 2
    """Columns of ones in the dot that sums activations. With one it is a form that docs/numerics.md lists as unsafe."""

    def match(self, op: ContractOp) -> Contraction | Declined:
        lhs, rhs = op.inputs[:2]
        if not (quantized(lhs) and quantized(rhs)):
            return Declined("an operand is a float")
        product = op.product
        why = self.declines(product) or why_scales_stay_inside(product, type_of(lhs), type_of(rhs))
        return Declined(why) if why else product

    def declines(self, product: Contraction) -> str | None:
        """Why `multiply` cannot take this dot or convolution, if it cannot."""
        return None

    def multiply(self, product: Contraction, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        """The product of the two as they are, in `wide`. A convolution pads `lhs` with `padding`."""
        return forms.direct(product, lhs, rhs, padding, wide)

    def rewrite(self, op: ContractOp, product: Contraction, build: ConversionBuilder) -> Expr:
        bits = max(8, *(type_of(x).stored.bits for x in op.inputs[:2]))
        a, b = (Operand.of(build, x, side, bits) for x, side in zip(op.inputs, product.geometry.operands, strict=False))
        if build.chip is not None:
            _require_product(build.chip, a, b, op)
        total = self.accumulate(product, a, b)
        build.note_accumulator(total.element)
        return finish_product(op, Term(total, a.scale_along_result * b.scale_along_result), build)

    def accumulate(self, product: Contraction, a: Operand, b: Operand) -> Expr:
        """The product of the two less their zero points, in a type that holds it."""
        bound = sum_bound(a, b, product.geometry.depth)
        wide = intervals.accumulator(bound) or i64
        padding = int(a.zero_points) if isinstance(product, hlo.ConvolutionOp) else 0

        total = self.multiply(product, a.values, b.values, padding, wide)
        if b.has_zero_point and isinstance(product, hlo.ConvolutionOp):
            total = total - self._window_sums(product, a.values, b.values, padding, total) * b.zero_along_result
        elif b.has_zero_point:
            total = total - a.spread(a.sums(wide, self.sum_columns), b.zero_along_result, total)
        if a.has_zero_point:
            total = total - b.spread(b.sums(wide, self.sum_columns, is_centered=True), a.zero_along_result, total)
        return total.within(-bound, bound)

    def _window_sums(self, product: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, total: Expr) -> Expr:
        """The sum of each window of `lhs`: a convolution with ones, of one channel where the channels agree."""
        out = product.dimension_numbers.data.kernel_output_feature_dimension
        if product.feature_group_count.data * product.batch_group_count.data > 1 or not rhs.type.is_static:
            return self.multiply(product, lhs, rhs.like(1), padding, total.element)
        ones = lhs.build.constant(1, rhs.element, (*rhs.shape[:out], 1, *rhs.shape[out + 1 :]))
        return self.multiply(product, lhs, ones, padding, total.element).broadcast_like(total, range(total.rank))


def _require_product(chip: Chip, a: Operand, b: Operand, op: ContractOp) -> None:
    if (a.values.element, b.values.element) not in pairs_for(op.product, chip):
        lacks = f"the chip has no product of {a.values.element} by {b.values.element}"
        raise Error(f"{lacks}; a subclass of ChipProduct gets its operands in the chip's types", op.location)


def sum_bound(a: Operand, b: Operand, terms: int, enough: int = i32.max // 2) -> int:
    """A bound on the accumulator and on each partial sum of it. Only one over `enough` is made tighter."""
    bound = terms * a.magnitude * b.magnitude
    if bound > enough and b.values.known is not None and b.values.known.size == b.values.type.size > 0:
        # Real weights are mostly small, which often keeps 16-bit activations within i32.
        sums = np.abs(b.values.known.astype(np.int64)).sum(b.side.summed)
        zero_point = intervals.magnitude_of(b.zero_points)
        return min(bound, a.magnitude * (int(sums.max()) + terms * zero_point))
    return bound


def finish_product(op: ContractOp, product: Term | list[Term], build: ConversionBuilder) -> Expr:
    """The epilogue of `op`, whose terms are `product` and any residual."""
    return finish(op, [product, *(Term.of(build, residual) for residual in op.inputs[2:])], build)
