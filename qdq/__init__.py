"""A quantization compiler for StableHLO."""
