"""Our own ops, for whole layers and for blocks. They live until legalization, and never appear in output."""

from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.blocks import BlockContractOp, BlockDequantizeOp, BlockOp, BlockQuantizeOp, Blocks
from qdq_dialect.fused.contraction import ContractOp
from qdq_dialect.fused.elementwise import ChainOp, MixedOp
from qdq_dialect.fused.epilogue import Epilogue, EpilogueOp
from qdq_dialect.fused.normalization import NormOp
from qdq_dialect.fused.softmax import Condition, Mask, SoftmaxOp
from qdq_dialect.fused.sums import PoolOp, SumOp

__all__ = [
    "BlockContractOp",
    "BlockDequantizeOp",
    "BlockOp",
    "BlockQuantizeOp",
    "Blocks",
    "ChainOp",
    "Condition",
    "ContractOp",
    "Epilogue",
    "EpilogueOp",
    "FusedOp",
    "Mask",
    "MixedOp",
    "NormOp",
    "PoolOp",
    "SoftmaxOp",
    "SumOp",
]
