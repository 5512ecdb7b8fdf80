"""Patterns for the fused ops other than `qdq.contract`."""

from typing import Any

from qdq_passes.lowering.fused.chains import ChainTable
from qdq_passes.lowering.fused.mixed import AsQuantizedOp
from qdq_passes.lowering.fused.normalization import IntegerNorm
from qdq_passes.lowering.fused.products import ProductByLogarithms
from qdq_passes.lowering.fused.softmax import IntegerSoftmax
from qdq_passes.lowering.fused.sums import ExactPool, RescaledSum
from qdq_passes.rewriting import Lowering, Target

__all__ = ["patterns"]


def patterns(target: Target) -> list[Lowering[Any]]:
    """Which layers there are depends on the target, but not how they are lowered."""
    always: list[Lowering[Any]] = [RescaledSum(), ExactPool(), ChainTable(), AsQuantizedOp()]
    return always if target.has_float else [*always, IntegerSoftmax(), IntegerNorm(), ProductByLogarithms()]
