"""From StableHLO to kernels and their buffers."""
