"""The patterns of a target that has a chip."""

from qdq_passes.lowering.arithmetic import FixedPointQuotient
from qdq_passes.lowering.chip.arithmetic import LongComparison, LongDivision
from qdq_passes.lowering.chip.normalization import ChipNorm
from qdq_passes.lowering.chip.products import ChipProduct
from qdq_passes.lowering.chip.softmax import ChipSoftmax
from qdq_passes.lowering.chip.tables import InterpolatedChain, InterpolatedTable
from qdq_passes.lowering.contraction.integer import IntegerProduct
from qdq_passes.lowering.fused.normalization import IntegerNorm
from qdq_passes.lowering.fused.products import ProductByLogarithms
from qdq_passes.lowering.fused.softmax import IntegerSoftmax
from qdq_passes.lowering.ordering import CompareInFixedPoint
from qdq_passes.rewriting import Chip
from qdq_passes.rewriting.patterns import AnyLowering

_IN_64_BITS = (
    IntegerProduct,
    IntegerSoftmax,
    IntegerNorm,
    ProductByLogarithms,
    FixedPointQuotient,
    CompareInFixedPoint,
)


def for_chip(patterns: list[AnyLowering], chip: Chip) -> list[AnyLowering]:
    """`patterns`, with the chip's in the place of those that compute in 64 bits."""
    own: list[AnyLowering] = [ChipProduct(), ChipSoftmax(), ChipNorm(), LongDivision(), LongComparison()]
    if not chip.holds_table(2**16):
        own += InterpolatedChain(chip), InterpolatedTable(chip)
    return [*(pattern for pattern in patterns if type(pattern) not in _IN_64_BITS), *own]
