"""The least and the greatest right answer for each element of a tensor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from qdq_dialect.builtin.dense import compact
from qdq_dialect.core.scalars import Array


class Bounds(NamedTuple):
    """`low` or `high` is NaN where any answer is right."""

    exact: Array
    low: Array
    high: Array

    @staticmethod
    def at(value: Array) -> Bounds:
        """Bounds that allow only `value`."""
        return Bounds(value, value, value)

    @staticmethod
    def around(exact: Array, samples: Iterable[Array]) -> Bounds:
        """The tightest bounds that hold `exact` and all the samples."""
        low = high = exact
        for sample in samples:
            low, high = np.minimum(low, sample), np.maximum(high, sample)
        return Bounds(exact, np.asarray(low), np.asarray(high))

    @property
    def is_point(self) -> bool:
        return self.low is self.high

    def widened(self, slack: float) -> Bounds:
        """With each end moved outwards by `slack` times its size."""
        if not slack or self.exact.dtype.kind != "f":
            return self
        low, high = compact(self.low), compact(self.high)
        low, high = low * (1 - np.copysign(slack, low)), high * (1 + np.copysign(slack, high))
        return Bounds(self.exact, np.broadcast_to(low, self.low.shape), np.broadcast_to(high, self.high.shape))


def corners_of(operands: Iterable[Bounds]) -> Iterator[tuple[Array, ...]]:
    """Each way to take one end of every operand."""
    return product(*[(x.exact,) if x.is_point else (x.low, x.high) for x in operands])
