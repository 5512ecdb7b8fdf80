"""Softmax in integers: the exponentials come from tables, and each row takes one division or one logarithm."""

from collections.abc import Sequence
from math import ceil, frexp, ldexp, prod
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import block_of, element_of, shape_of
from qdq_passes.lowering.fused.exponentials import LOG_BITS, POWER_BITS, logarithm, negative_exponential
from qdq_passes.lowering.fused.logits import ABSORBING, Levels, levels_of, width
from qdq_passes.lowering.fused.rows import along_rows, decline_fine_steps, zero_masked_rows
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.rewriting import Builder, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.conversion import storage_type

_MIXED_UNIT = 2.0**-20  # of logits that mix several scales
_SHARE_BITS = 31
_LEAST_STEP = 2.0 ** (3 - _SHARE_BITS)
_LEAST_LOG_STEP = 2.0**-18  # logits of several scales are rounded to 2^-20


class _Logits(NamedTuple):
    """The real logits are `values * unit`, as far as the result can tell."""

    values: Expr
    unit: float
    is_minus_infinity: Expr | None
    """One where a mask of minus infinity holds, and zero elsewhere; `None` without such a mask."""


class IntegerSoftmax(Lowering[SoftmaxOp, None]):
    """A share is right to about 2^-22 of itself plus 2^-30, so the result is within one step."""

    root = SoftmaxOp

    def match(self, op: SoftmaxOp) -> Declined | None:
        declined = decline_fine_steps(op, _LEAST_STEP, _LEAST_LOG_STEP)
        if declined:
            return declined
        # Only building the logits gives their bounds, so they are built once in a block that is thrown away.
        scratch = block_of(storage_type(x.type) for x in op.inputs)
        trial = Builder.at_end(scratch, op.location)
        logits = _integer_logits(op, [trial.expr(x) for x in scratch.args], trial)
        return logits if isinstance(logits, Declined) else None

    def rewrite(self, op: SoftmaxOp, found: None, build: ConversionBuilder) -> Expr:
        logits = _integer_logits(op, [build.stored(x) for x in op.inputs], build)
        assert isinstance(logits, _Logits)
        dims, values = op.dimensions.data, logits.values
        sizes = [shape_of(op.output)[dim] for dim in dims]
        count = i32.max if DYNAMIC in sizes else prod(sizes)
        bits = max(min(POWER_BITS, 62 - count.bit_length()), _SHARE_BITS)  # so that a row's sum fits i64

        low, high = values.bounds
        maximum = along_rows(values.reduce(hlo.MaximumOp, dims, low), values, dims)
        distance = (maximum - values).within(0, high - low)
        powers = negative_exponential(distance, logits.unit, bits, build)
        build.note_accumulator(powers.element)
        if op.log is not None:
            log_total = along_rows(logarithm(powers.sum(dims), bits, build), values, dims)
            terms = [Term(distance, -logits.unit), Term(log_total, -(2.0**-LOG_BITS))]
            return rescale(build, terms, element_of(op.output))

        total = powers.sum(dims) >> (bits - _SHARE_BITS)
        reciprocal = (total.like(2 ** (2 * _SHARE_BITS)) / total.maximum(1)).within(0, 2**_SHARE_BITS)
        reciprocal = zero_masked_rows(op, reciprocal, logits.is_minus_infinity)
        shares = ((powers >> (bits - _SHARE_BITS)) * along_rows(reciprocal, values, dims)) >> _SHARE_BITS
        return rescale(build, [Term(shares, 2.0**-_SHARE_BITS)], element_of(op.output))


def _integer_logits(op: SoftmaxOp, operands: Sequence[Expr], build: Builder) -> _Logits | Declined:
    """The logits in i64. `operands` are the stored integers of those of `op`."""
    levels = levels_of(op, operands, i64)
    if isinstance(levels, Declined):
        return levels
    found = _compressed(levels, build)
    return found if isinstance(found, Declined) else _Logits(*found, levels.is_minus_infinity)


def _compressed(levels: Levels, build: Builder) -> tuple[Expr, float] | Declined:
    """The sum in i64, and its unit. The weight of a penalty is brought down to where it just outweighs the rest."""
    parts, dominates, gap, _ = levels
    unit = parts[0].weight if all(dominates) else _MIXED_UNIT
    total: Expr | None = None
    magnitude = 0.0
    for (values, weight), is_penalty in zip(parts, (False, *dominates), strict=True):
        steps = weight / unit
        if total is not None and is_penalty:
            steps = width(total) + ceil(gap / unit)
        if steps * values.magnitude + (0 if total is None else total.magnitude) >= 2**61:
            return Declined("the scores and their masks do not fit i64")
        term = _scaled(values, steps)
        if total is not None and is_penalty and weight > ABSORBING * magnitude:
            total = build.select(values.compare("EQ", 0), total, term)
        else:
            total = term if total is None else total + term
        magnitude += weight * values.magnitude
    assert total is not None
    return total, unit


def _scaled(values: Expr, factor: float) -> Expr:
    """`values * factor` within a unit, where that fits i64."""
    if factor == int(factor):
        return values * int(factor)
    shift = min(62 - frexp(factor * max(values.magnitude, 1))[1], 62)
    return (values * round(ldexp(factor, shift))) >> shift
