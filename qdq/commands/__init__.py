"""The commands: thin shells over the functions of `qdq`."""
