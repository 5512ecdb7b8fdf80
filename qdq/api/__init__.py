"""The functions of `qdq` that need no package of their own."""
