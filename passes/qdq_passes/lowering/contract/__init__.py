"""Dots and convolutions. Each becomes a `qdq.contract`, for which the patterns are written once."""

from qdq_passes.lowering.contract.geometry import multiply_accumulates, refusal

__all__ = ["multiply_accumulates", "refusal"]
