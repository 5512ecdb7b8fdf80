"""Our own ops for whole layers. They live between grouping and legalization, and never appear in output."""

from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.contract import ContractOp

__all__ = ["ContractOp", "FusedOp"]
