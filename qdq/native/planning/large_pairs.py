"""Exact products of bytes with an instruction that saturates each sum of two.

Activations are at most 255, so a pair of weights is safe unless they add up to more than 128 in size. About one pair
in a hundred of real weights does. Its second weight is left out of the packed matrix, and a further step multiplies
it: each lane of that step picks two of 16 neighbouring activations, and has a weight for each.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq.native.kernel import PICKED_FROM, WORD
from qdq_dialect.core.scalars import Array, i16, ui8

_LIMIT = i16.max // ui8.max
_PAYS_BELOW = 1 / 3
"""Further steps for each word. A word of bytes takes three instructions, as such a step does, and in halves four."""
_WIDENED = -(1 << 15)
"""In a pick of 16 bits, this makes the high byte zero."""


def split_large_pairs(packed: Array, lanes: int, window: Sequence[int], taps: Sequence[int]) -> list[Array] | None:
    """The safe part of `packed`, which is (panels, words, columns), and the further steps; `None` if they do not pay.

    The steps are a vector of i32. It starts with the place of each panel's first step, in bytes, and of the end.
    A step has the picks and the weights for each vector of the panel, and then a vector that starts with the offsets
    of their activations.
    """
    (panels, words, columns), run, span = packed.shape, window[-1], PICKED_FROM // WORD
    if run < span:
        return None
    vectors, pairs = columns // lanes, packed.view(np.int16).copy()
    panel, word, pair = np.unravel_index(
        np.flatnonzero(np.abs(((pairs << 8) >> 8) + (pairs >> 8)) > _LIMIT), pairs.shape
    )
    vector, lane = np.divmod(pair // 2, lanes)
    first = word - word % run + np.minimum(word % run // span * span, run - span)

    # A lane with more than two weights among the same activations needs several steps.
    place = (panel * vectors + vector) * words + first
    turn, half = np.divmod(_ranks(place * lanes + lane), 2)
    needed, step = np.unique(place * span + turn, return_inverse=True)
    step = _ranks(needed // (span * words))[step]
    counts = np.zeros(panels, np.int64)
    np.maximum.at(counts, panel, step + 1)
    if counts.sum() >= _PAYS_BELOW * panels * words:
        return None

    starts = np.concatenate([[0], counts.cumsum()])
    steps = np.zeros((starts[-1], 2 * vectors + 1, lanes), np.int32)
    step, halves = step + starts[panel], steps.view(np.int16)
    halves[step, 2 * vector, 2 * lane + half] = _WIDENED + (word - first) * WORD + pair % 2 * 2 + 1
    halves[step, 2 * vector + 1, 2 * lane + half] = pairs[panel, word, pair] >> 8
    steps[step, -1, vector] = np.dot(taps, np.unravel_index(first, window))
    pairs[panel, word, pair] &= 255
    header = np.zeros(len(starts) + -len(starts) % lanes, np.int32)
    header[: len(starts)] = WORD * (len(header) + starts * (2 * vectors + 1) * lanes)
    return [pairs.view(np.int32), np.concatenate([header, steps.ravel()])]


def _ranks(keys: Array) -> Array:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks
