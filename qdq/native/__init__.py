"""Kernels for the processor at hand, generated with LLVM and called by XLA. docs/native.md describes the whole."""
