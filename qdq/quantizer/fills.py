"""Telling from the numbers of an array alone whether it looks like an additive mask."""

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.core.scalars import Array

EPSILON = float(np.finfo(np.float32).eps)
HIDING_GAP = float(-np.log(EPSILON))
"""A logit that is this far below another adds nothing to the f32 sum of a softmax."""


def fills_among_zeros(array: Array) -> Array | None:
    """Where an additive mask holds its fills; `None` if the array does not look like one.

    Smaller numbers, such as a position bias, may stand in for the zeros. The fills lie beyond a gap that is wider than
    those, and that a softmax does not bridge. Those that are not huge are one value, give or take the smaller
    numbers, or two where masks were added up. The huge ones are multiples of one value.
    """
    sizes = np.where(np.isfinite(array), np.abs(array), 0).astype(np.float64)
    if sizes.max(initial=0) <= HIDING_GAP:
        return None
    distinct = np.unique(sizes)
    (gaps,) = np.nonzero(np.diff(distinct) > np.maximum(distinct[:-1], HIDING_GAP))
    if not gaps.size:
        return None
    rest = distinct[gaps[0]]
    is_fill: Array = sizes > rest
    fills = array[is_fill].astype(np.float64)
    if fills.min() < 0 < fills.max():
        return None
    huge = is_huge(np.abs(fills), rest)
    lesser = fills[~huge]
    if huge.any() and not _are_multiples(np.unique(np.abs(fills[huge])), np.abs(lesser).max(initial=rest)):
        return None
    is_few_values = not lesser.size or (np.minimum(lesser - lesser.min(), lesser.max() - lesser) <= 2 * rest).all()
    return is_fill if is_few_values else None


def _are_multiples(sizes: Array, slack: float) -> bool:
    """Whether sorted sizes are multiples of the first, as sums of masks are and amounts are not."""
    counts = np.rint(sizes / sizes[0])
    return bool((np.abs(sizes - counts * sizes[0]) <= slack * counts + 2 * EPSILON * sizes).all())


def is_huge(fill: ArrayLike, data: float) -> Array:
    """Whether f32 loses the data, and the number one, in the rounding error of the fill."""
    return np.asarray(max(data, 1) <= np.multiply(EPSILON, fill))
