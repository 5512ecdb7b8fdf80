"""Quantization in blocks, as producers and saved programs spell it."""
