"""Exact products of bytes with an instruction that saturates each sum of two.

Activations are at most 255, so a pair of weights is safe unless those of one sign add up to more than 128. Few pairs of
real weights do. The second weight of each such pair is left out of the packed matrix, and is multiplied in a further
step of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq.native.kernel import WORD
from qdq_dialect.core.scalars import Array, i16, ui8

_LIMIT = i16.max // ui8.max
_PAYS_BELOW = 1 / 3
"""A word of bytes takes three instructions where the same in halves takes four."""


def split_large_pairs(packed: Array, lanes: int, offsets: Sequence[int]) -> tuple[Array, Array] | None:
    """The safe part of `packed`, which is (panels, words, columns), and the further steps; `None` if they do not pay.

    `offsets` says where the activations of each word lie, in bytes. The steps are a vector of i32. It starts with the
    place of each panel's first step, in bytes, and of the end. A step has a vector of weights for each vector of the
    panel, and then one that starts with their offsets.
    """
    panels, words, columns = packed.shape
    vectors = columns // lanes
    pairs = packed.view(np.int16)
    first, second = (pairs << 8) >> 8, pairs >> 8
    is_large = np.abs(first + second) > _LIMIT  # weights of opposite signs never are
    rest = (pairs & np.int16(-256)) * is_large
    rest = rest.view(np.int32).reshape(panels, words, vectors, lanes)
    is_needed = is_large.reshape(panels, words, vectors, -1).view(np.uint64).any(-1)
    counts = is_needed.sum(1).max(1)
    if counts.sum() >= _PAYS_BELOW * panels * words:
        return None

    starts = np.concatenate([[0], counts.cumsum()])
    panel, word, vector = is_needed.nonzero()
    step = starts[panel] + is_needed.cumsum(1)[panel, word, vector] - 1
    steps = np.zeros((starts[-1], vectors + 1, lanes), np.int32)
    steps[step, vector] = rest[panel, word, vector]
    steps[step, vectors, vector] = np.asarray(offsets)[word]
    header = np.zeros(len(starts) + -len(starts) % lanes, np.int32)
    header[: len(starts)] = WORD * (len(header) + starts * (vectors + 1) * lanes)
    return packed ^ rest.reshape(packed.shape), np.concatenate([header, steps.ravel()])
