"""Our own ops for whole layers. They live between grouping and legalization, and never appear in output."""

from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.contraction import ContractOp
from qdq_dialect.fused.elementwise import ChainOp, MixedOp, NormOp, SoftmaxOp
from qdq_dialect.fused.sums import AffineOp, PoolOp, SumOp

__all__ = ["AffineOp", "ChainOp", "ContractOp", "FusedOp", "MixedOp", "NormOp", "PoolOp", "SoftmaxOp", "SumOp"]
