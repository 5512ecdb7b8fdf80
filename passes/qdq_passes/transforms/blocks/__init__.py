"""Quantization in blocks: its plain forms, its composites, and how views pass through it."""
