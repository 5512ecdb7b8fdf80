"""The patterns that may be some steps off the rounded result, and say how many."""

from abc import abstractmethod

from qdq_dialect.quant import QuantizedType
from qdq_passes.rewriting.patterns import Found, Lowering, Root


class Approximation(Lowering[Root, Found]):
    @abstractmethod
    def steps_off(self, result: QuantizedType) -> int:
        """The most by which a result of this type may differ from the exact one, rounded."""


def share_of_range(result: QuantizedType, bits: int) -> int:
    """2^-bits of the range of the storage type, and one step at least."""
    return 1 << max(result.bits - bits, 0)
