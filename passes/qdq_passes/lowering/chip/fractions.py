"""Sums and functions of numbers with 30 fractional bits, for softmax and norms in 32-bit integers."""

from collections.abc import Callable, Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i16
from qdq_passes.lowering.instructions import chip_of, instructions_of
from qdq_passes.rewriting import ConversionBuilder, Expr

ONE = 2**30
MOST_TERMS = 2**15 - 1
ERROR_BITS = 14
"""A layer that is made of these is right to so many bits of its result's range."""
_LOW = 2**15 - 1


def headroom(x: Expr) -> Expr:
    """The shift that brings `x`, from 1 to under `ONE`, to half of `ONE` or more."""
    return x.apply(hlo.CountLeadingZerosOp).within(2, 31) - 2


def normalized_sum(
    values: Expr, dims: Sequence[int], extra: Expr | None = None, least: Expr | None = None
) -> tuple[Expr, Expr]:
    """`f` and `e`, for which `max(sum(values) + extra, least, ONE / 4)` is `(1 + f / 2^16) * 2^e * ONE / 4`.

    Each of up to `MOST_TERMS` terms is at most `ONE`, so their halves are summed apart.
    """
    high, low = (values >> 15).sum(dims), (values & _LOW).sum(dims)
    if extra is not None:
        high, low = high + (extra >> 15), low + (extra & _LOW)
    if least is not None:
        low = low + (least - (high.minimum(2**15) << 15) - low).maximum(0)
    high, low = (high + (low >> 15)).maximum(2**13), low & _LOW
    shift = headroom(high).within(0, 16)
    mantissa = (high << shift) + ((low << shift) >> 15)
    return ((mantissa >> 13) - 2**16).within(0, 2**16 - 1), 16 - shift


def tabulated(function: Callable[[Array], Array], fraction: Expr, build: ConversionBuilder) -> Expr:
    """`function(fraction / 2^16)` to 16 bits, for a smooth one from 0 to 1 that varies by a half at most."""
    values = function(np.linspace(0, 1, chip_of(build).segments + 1))
    middle = round((values.min() + values.max()) * 2**16)
    knots = np.clip(np.rint(values * 2**17) - middle, i16.min, i16.max).astype(np.int64)
    between = instructions_of(build).interpolate(fraction + i16.min, knots)
    result: Expr = (between + (middle << 7)) << 6
    return result.within(0, ONE)
