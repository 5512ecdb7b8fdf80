"""Softmax in 32-bit integers: powers of two from a short table, and a reciprocal or a logarithm for each row."""

from __future__ import annotations

from functools import reduce
from math import ceil, frexp, log, prod
from operator import add

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import element_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.chip.fractions import ERROR_BITS, MOST_TERMS, ONE, normalized_sum, tabulated
from qdq_passes.lowering.chip.stated_errors import Approximation, share_of_range
from qdq_passes.lowering.chip_rescaling import SCALED_BITS, scale_exactly
from qdq_passes.lowering.fused.logits import ABSORBING, Levels, Part, levels_of, width
from qdq_passes.lowering.fused.rows import along_rows, decline_fine_steps, zero_masked_rows
from qdq_passes.lowering.instructions import instructions_of
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr
from qdq_passes.rewriting.chip import Unfit

_LEAST_STEP, _LEAST_LOG_STEP = 2.0**-27, 2.0**-14
_GREATEST_MIXED_UNIT = 2.0**-16


class ChipSoftmax(Approximation[SoftmaxOp, None]):
    root = SoftmaxOp

    def steps_off(self, result: QuantizedType) -> int:
        return share_of_range(result, ERROR_BITS)

    def match(self, op: SoftmaxOp) -> Declined | None:
        declined = decline_fine_steps(op, _LEAST_STEP, _LEAST_LOG_STEP)
        if declined:
            return declined
        sizes = [type_of(op.output).limits[dim] for dim in op.dimensions.data]
        if DYNAMIC in sizes or prod(sizes) > MOST_TERMS:
            return Declined(f"a row has a dynamic size, or more than {MOST_TERMS:,} elements")
        return None

    def rewrite(self, op: SoftmaxOp, found: None, build: ConversionBuilder) -> Expr:
        levels, dims = levels_of(op, [build.stored(x) for x in op.inputs], i32), op.dimensions.data
        if isinstance(levels, Declined):
            raise Unfit(levels.reason)
        logits, unit = _logits(levels, dims, build)
        distance = (_row_maximum(logits, dims) - logits).within(0, width(logits))
        powers = _negative_exponential(distance, unit, build)
        fraction, exponent = normalized_sum(powers, dims)
        build.note_accumulator(i32)
        if op.log is not None:
            half_log = tabulated(lambda f: np.log2(1 + f) / 2, fraction, build)
            total = along_rows((half_log >> 7) + ((exponent - 2) << 22), logits, dims)
            return rescale(build, [Term(distance, -unit), Term(total, -log(2) * 2.0**-22)], element_of(op.output))

        reciprocal = tabulated(lambda f: 1 / (1 + f), fraction, build)
        reciprocal = zero_masked_rows(op, reciprocal, levels.is_minus_infinity)
        shares = instructions_of(build).high_product(powers, along_rows(reciprocal, logits, dims))
        shares = (shares >> along_rows(exponent, logits, dims)).within(0, ONE // 2)
        return rescale(build, [Term(shares, 4 / ONE)], element_of(op.output))


def _row_maximum(values: Expr, dims: tuple[int, ...], is_shown: Expr | None = None) -> Expr:
    shown = values if is_shown is None else values.build.select(is_shown, values, values.bounds[0])
    return along_rows(shown.reduce(hlo.MaximumOp, dims, i32.min).within(*values.bounds), values, dims)


def _logits(levels: Levels, dims: tuple[int, ...], build: ConversionBuilder) -> tuple[Expr, float]:
    """The logits and their unit. A penalty takes no bits: it only hides the elements at which it is not the least."""
    parts = list(levels.parts)
    is_shown: Expr | None = None
    for is_penalty in reversed(levels.dominates):
        if not is_penalty:
            break
        values, weight = parts.pop()
        greatest = _row_maximum(values, dims, is_shown)
        is_greatest = values.compare("EQ", greatest)
        is_shown = is_greatest if is_shown is None else is_shown & is_greatest
        if weight > ABSORBING * _magnitude(parts):  # in a row that has it throughout, f32 loses all the rest
            parts = [Part(build.select(greatest.compare("EQ", 0), x, 0), own) for x, own in parts]
    *others, (values, weight) = parts
    vanishing = ceil((2 * _magnitude(others) + levels.gap) / weight)
    if others and vanishing < values.magnitude:  # as for a mask of integers, whose type says little of its values
        parts[-1] = Part((values - _row_maximum(values, dims, is_shown)).clamp(-vanishing, 0), weight)
    logits, unit = _sum(parts, levels.gap, build)
    hidden = logits.bounds[0] - ceil(levels.gap / unit)
    return (logits if is_shown is None else build.select(is_shown, logits, hidden)), unit


def _magnitude(parts: list[Part]) -> float:
    return sum(weight * values.magnitude for values, weight in parts)


def _sum(parts: list[Part], gap: float, build: ConversionBuilder) -> tuple[Expr, float]:
    """In a unit at which it fits `SCALED_BITS`, `gap` included."""
    unit = 2.0 ** (frexp(gap + _magnitude(parts))[1] - SCALED_BITS)
    if len(parts) == 1 and parts[0].weight >= unit:
        return parts[0]
    if unit > _GREATEST_MIXED_UNIT:
        raise Unfit("the scores and their masks do not fit 32 bits")
    return reduce(add, [scale_exactly(values, weight / unit, build) for values, weight in parts]), unit


def _negative_exponential(distance: Expr, unit: float, build: ConversionBuilder) -> Expr:
    """`exp(-distance * unit)`, as a power of two."""
    halvings = min(unit / log(2), 31)
    exponent = scale_exactly(distance.clamp(0, ceil(31 / halvings)), halvings * 2**16, build)
    return tabulated(lambda f: np.exp2(-f), exponent & 0xFFFF, build) >> (exponent >> 16).minimum(31)
