"""Quantized ops to plain StableHLO: one module for each family of ops, rescaling, and one fallback."""

from qdq_passes.lowering.contraction.integer import IntegerProduct
from qdq_passes.lowering.rescaling import Term, rescale

__all__ = ["IntegerProduct", "Term", "rescale"]
