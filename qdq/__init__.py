"""A quantization compiler for StableHLO."""

__version__ = "0.1.0"
