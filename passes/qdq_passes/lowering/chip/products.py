"""Dots and convolutions in the operand types that a chip has, with sums of 32 bits."""

from __future__ import annotations

from functools import reduce
from itertools import product as cartesian_product
from operator import add

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType, i32
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import type_of
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.contraction.integer import IntegerProduct, Operand, finish_product, sum_bound
from qdq_passes.lowering.instructions import chip_of
from qdq_passes.lowering.multipliers import times
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import Chip, ConversionBuilder, Expr, intervals
from qdq_passes.rewriting.chip import Pair, Unfit, pairs_for


class ChipProduct(IntegerProduct):
    """A 16-bit operand is split into bytes if the chip cannot multiply it whole, or if the sum could pass 32 bits."""

    sum_columns = 0

    def rewrite(self, op: ContractOp, product: Contraction, build: ConversionBuilder) -> Expr:
        sides = zip(op.inputs, product.geometry.operands, strict=False)
        a, b = (Operand.of(build, x, side, max(8, type_of(x).stored.bits)) for x, side in sides)
        partial = _carried(self._partial_sums(product, a, b, self.pairs(product, chip_of(build))))
        build.note_accumulator(i32)
        scale = a.scale_along_result * b.scale_along_result
        return finish_product(op, [Term(total, scale * weight) for total, weight in partial], build)

    def pairs(self, product: Contraction, chip: Chip) -> list[Pair]:
        return pairs_for(product, chip)

    def in_types(self, operands: tuple[Operand, Operand], types: Pair) -> tuple[Operand, Operand]:
        """The operands, which fit `types`, as `accumulate` takes them."""
        a, b = (x._replace(values=x.values.to(type)) for x, type in zip(operands, types, strict=True))
        return a, b

    def multiply(self, product: Contraction, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        """StableHLO wants one type for both. Each keeps the chip's up to a convert, weights too."""
        bits = max(8, *(x.element.bits * (2 if x.element.is_unsigned else 1) for x in (lhs, rhs)))
        common = ScalarType.integer(bits)
        lhs, rhs = (x if x.element is common else x.apply(hlo.ConvertOp, element=common) for x in (lhs, rhs))
        return super().multiply(product, lhs, rhs, padding, wide)

    def _partial_sums(self, product: Contraction, a: Operand, b: Operand, pairs: list[Pair]) -> list[tuple[Expr, int]]:
        """Sums and their weights, from the fewest products that will do."""
        reason = f"the chip has no product that takes {a.element.storage} by {b.element.storage}"
        for splits_b, splits_a in cartesian_product((False, True), repeat=2):
            if (splits_a and a.values.element.bits != 16) or (splits_b and b.values.element.bits != 16):
                continue
            parts = cartesian_product(a.bytes() if splits_a else [(a, 1)], b.bytes() if splits_b else [(b, 1)])
            found = [(_fitted(x, y, pairs), x_weight * y_weight) for (x, x_weight), (y, y_weight) in parts]
            ready = [(self.in_types(*fit), weight) for fit, weight in found if fit is not None]
            if len(ready) < len(found):
                continue
            bounds = [sum_bound(x, y, product.geometry.depth, enough=0) for (x, y), _ in ready]
            if max(bounds) <= i32.max:
                return [
                    (self.accumulate(product, *operands).within(-bound, bound), weight)
                    for (operands, weight), bound in zip(ready, bounds, strict=True)
                ]
            reason = f"a sum of up to {product.geometry.depth:,} products may not fit 32 bits"
        raise Unfit(reason)


def _carried(partial: list[tuple[Expr, int]]) -> list[tuple[Expr, int]]:
    """The same sum as one term if that fits i32, or else as a high one and a small rest."""
    top = max(weight for _, weight in partial)
    if sum(total.magnitude * weight for total, weight in partial) <= i32.max:
        return [(reduce(add, [times(total, weight) for total, weight in partial]), 1)]
    if sum(total.magnitude * weight // top + 1 for total, weight in partial) > i32.max:
        return partial
    highs = [total >> ((top // weight).bit_length() - 1) for total, weight in partial]
    lows = [times(total & (top // weight - 1), weight) for total, weight in partial if weight < top]
    return [(reduce(add, highs), top), (reduce(add, lows), 1)]


def _fitted(a: Operand, b: Operand, pairs: list[Pair]) -> tuple[tuple[Operand, Operand], Pair] | None:
    """The first pair of types that holds the two, and the operands for it."""
    for types in pairs:
        shifts = [_shift_into(x, type) for x, type in zip((a, b), types, strict=True)]
        if shifts[0] is not None and shifts[1] is not None:
            return (_shifted(a, shifts[0]), _shifted(b, shifts[1])), types
    return None


def _shift_into(operand: Operand, type: ScalarType) -> int | None:
    """What values and zero points move up by to lie within `type`: half the range of an unsigned one."""
    low, high = operand.bounds
    shift = 1 << (type.bits - 1) if type.is_unsigned else 0
    return shift if intervals.fits((low + shift, high + shift), type) else None


def _shifted(operand: Operand, shift: int) -> Operand:
    if not shift:
        return operand
    return operand._replace(values=operand.values.to(i32) + shift, zero_points=np.asarray(operand.zero_points + shift))
