"""Quantization in blocks: building its ops, their plain forms, and their composites."""
