"""Layer, group, RMS and L2 normalization in integers.

With `x` the stored integers of a row of `n`, the sums are exact:

    centered:  d = n * x - sum(x),  v = n * sum(x * x) - sum(x)^2,  and the result is d / sqrt(v + e)
    otherwise: d = x - zero_point,  v = sum(d * d),                 and it is sqrt(n) * d / sqrt(v + e)

where `e` is epsilon in the units of `v`. Each row takes one square root, by Newton's method, to 29 bits.
"""

from dataclasses import dataclass
from math import ceil, frexp, ldexp, sqrt

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i64
from qdq_dialect.fused import NormOp
from qdq_dialect.ir import quantized
from qdq_passes.lowering.fused.epilogue import finish
from qdq_passes.lowering.fused.rows import along_rows, stored_range, stored_rows
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering

_BITS = 30  # of the root, and of the quotient
_NEWTON_STEPS = 5  # from a guess that is off by a factor of at most 2.2


@dataclass(frozen=True)
class _Sizes:
    count: int
    origin: int
    """Is subtracted from each stored integer: the zero point, or for a centered norm the middle of the range."""
    epsilon: float
    floor: float
    """In the units of `v`."""
    whole_bits: int
    """Of the greatest quotient. It may be negative."""
    factor: float


class IntegerNorm(Lowering[NormOp, _Sizes]):
    root = NormOp

    def match(self, op: NormOp) -> _Sizes | Declined:
        source, result, centered = quantized(op.inputs[0]), quantized(op.output), op.centered.data
        assert source is not None and result is not None
        count = op.count
        low, high = stored_range(source)
        origin = (low + high + 1) // 2 if centered else source.zero_point
        bound = max(high - origin, origin - low)
        weight = count**2 if centered else count
        epsilon, floor = (weight * number.data / source.scale / source.scale for number in (op.epsilon, op.floor))
        if not weight * bound**2 + epsilon + floor < 2**61:
            return Declined("the sum of squares may not fit i64")
        greatest = sqrt(count) if centered else 1.0
        greatest = min(greatest, (2 * count * bound if centered else bound) / sqrt(max(epsilon, floor, 1)))
        sizes = _Sizes(count, origin, epsilon, floor, frexp(greatest)[1], 1.0 if centered else sqrt(count))
        gain = np.abs(op.epilogue.factors[0]).max() * sizes.factor / result.scales.min()
        if ldexp(gain, sizes.whole_bits - _BITS + 3) > 1:
            return Declined("the steps of the result are too fine")
        return sizes

    def rewrite(self, op: NormOp, sizes: _Sizes, build: ConversionBuilder) -> Expr:
        x, dims = stored_rows(op, i64, build) - sizes.origin, op.dimensions.data
        if op.centered.data:
            total = x.sum(dims)
            deviations = x * sizes.count - along_rows(total, x, dims)
            spread = (x * x).sum(dims) * sizes.count - total * total
        else:
            deviations, spread = x, (x * x).sum(dims)
        build.note_accumulator(spread.element)

        half_shift, root = _scaled_root(spread, sizes)
        reciprocal = along_rows(root.like(2 ** (2 * _BITS + 1)) / root, deviations, dims)
        # The deviations get the root's scale, less the bits that the product would overflow by.
        lift = along_rows(half_shift + max(-sizes.whole_bits - 1, 0), deviations, dims)
        lifted = (deviations << lift) >> max(sizes.whole_bits + 1, 0)
        quotients = ((lifted * reciprocal) >> _BITS).within(-(2 ** (_BITS + 1)), 2 ** (_BITS + 1))
        return finish(op, [Term(quotients, ldexp(sizes.factor, sizes.whole_bits - _BITS))], build)


def _scaled_root(spread: Expr, sizes: _Sizes) -> tuple[Expr, Expr]:
    """`k` and `2^k * sqrt(max(spread + epsilon, floor))`, with `k` such that the root has 30 or 31 bits."""
    least = max(ceil(sizes.epsilon), ceil(sizes.floor), 1)
    rough = (spread + ceil(sizes.epsilon)).maximum(least)
    half_shift = (rough.apply(hlo.CountLeadingZerosOp).within(2, 63) - 2) >> 1
    shift, most = half_shift * 2, 62 - least.bit_length()

    def aligned(number: float) -> Expr:
        return spread.like(int(ldexp(number, most))) >> (most - shift)

    square = spread << shift
    if sizes.epsilon:
        square = square + aligned(sizes.epsilon)
    if sizes.floor:
        square = square.maximum(aligned(sizes.floor))
    square = square.maximum(2 ** (2 * _BITS - 1))  # it is less only in a row whose deviations are all zero
    root = square.like(3 * 2 ** (_BITS - 1))
    for _ in range(_NEWTON_STEPS):
        root = (root + square / root) >> 1
    return half_shift, root
