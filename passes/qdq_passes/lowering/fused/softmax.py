"""Softmax in integers: the powers come from tables, and each row takes one division."""

from math import ceil, prod

import numpy as np
from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import element_of, quantized, shape_of
from qdq_passes.lowering.fused.logits import VANISHING, Logits, integer_logits
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.lowering.tables import lookup
from qdq_passes.rewriting import Builder, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.conversion import storage_type

_DIGIT = 8  # the bits that index one table
_POWER_BITS, _FACTOR_BITS = 38, 24  # their product fits i64
_SHARE_BITS = 31


class IntegerSoftmax(Lowering[SoftmaxOp]):
    """A share is right to about 2^-22 of itself plus 2^-30, so the result is within one step."""

    root = SoftmaxOp

    def match(self, op: SoftmaxOp) -> Declined | None:
        result = quantized(op.output)
        assert result is not None
        if result.bits > 16 or result.scales.min() < 2.0 ** (3 - _SHARE_BITS):
            return Declined("the steps of the result are too fine")
        scratch = Block(arg_types=[storage_type(x.type) for x in op.inputs])
        trial = Builder.at_end(scratch, op.location)
        logits = integer_logits(op, [trial.expr(x) for x in scratch.args], trial)
        return logits if isinstance(logits, Declined) else None

    def rewrite(self, op: SoftmaxOp, found: None, build: ConversionBuilder) -> Expr:
        logits = integer_logits(op, [build.stored(x) for x in op.inputs], build)
        assert isinstance(logits, Logits)
        dims, values = op.dimensions.data, logits.values
        kept = [dim for dim in range(values.rank) if dim not in dims]
        sizes = [shape_of(op.output)[dim] for dim in dims]
        bits = max(min(_POWER_BITS, 62 - (i32.max if DYNAMIC in sizes else prod(sizes)).bit_length()), _SHARE_BITS)

        low, high = values.bounds
        top = values.reduce(hlo.MaximumOp, dims, low).broadcast_like(values, kept)
        powers = _powers((top - values).within(0, high - low), logits.unit, bits, build)
        total = powers.sum(dims) >> (bits - _SHARE_BITS)
        reciprocal = (2 ** (2 * _SHARE_BITS) * total.like(1) / total.maximum(1)).within(0, 2**_SHARE_BITS)
        shares = ((powers >> (bits - _SHARE_BITS)) * reciprocal.broadcast_like(values, kept)) >> _SHARE_BITS
        return rescale(build, [Term(shares, 2.0**-_SHARE_BITS)], element_of(op.output))


def _powers(distance: Expr, unit: float, bits: int, build: Builder) -> Expr:
    """`exp(-distance * unit)` with `bits` fractional bits: a product of one table entry for each digit."""
    distance = distance.clamp(0, ceil(VANISHING / unit))
    shift = max(distance.magnitude.bit_length() - _DIGIT, 0)

    def entries(digits: Expr, place: int, precision: int) -> Expr:
        exponents = np.arange(digits.magnitude + 1) * (-unit * 2.0**place)
        return lookup(build, digits.to(i32), np.rint(np.exp(exponents) * 2.0**precision).astype(np.int64), i64)

    powers = entries(distance >> shift, shift, bits)
    for place in range(0, shift, _DIGIT):
        digits = (distance >> place) & (2 ** min(_DIGIT, shift - place) - 1)
        powers = (powers * entries(digits, place, _FACTOR_BITS)) >> _FACTOR_BITS
    return powers
