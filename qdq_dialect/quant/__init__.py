"""Uniform quantized types."""

from qdq_dialect.quant.uniform import QuantizedType

__all__ = ["QuantizedType"]
