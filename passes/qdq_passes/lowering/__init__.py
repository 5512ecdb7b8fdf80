"""Quantized ops to plain StableHLO: one module for each family of ops, one fallback, and the targets."""
