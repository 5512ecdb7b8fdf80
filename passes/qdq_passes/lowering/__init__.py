"""Quantized ops to plain StableHLO: one module for each family of ops, rescaling, and one fallback."""

from qdq_passes.lowering.chip.products import ChipProduct
from qdq_passes.lowering.contraction.integer import IntegerProduct
from qdq_passes.lowering.rescaling import Term, rescale

__all__ = ["ChipProduct", "IntegerProduct", "Term", "rescale"]
