"""Lowering for a target with a `Chip`: every layer in 32-bit integers, with the chip's own rounding."""
