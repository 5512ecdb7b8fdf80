"""Finds whole layers in QDQ form and in chains of quantized ops, and makes a fused op of each."""

from qdq_passes.graph.group.grouping import Group
from qdq_passes.graph.group.normalization import Norm, match_norm
from qdq_passes.graph.group.softmax import Softmax, match_softmax

__all__ = ["Group", "Norm", "Softmax", "match_norm", "match_softmax"]
