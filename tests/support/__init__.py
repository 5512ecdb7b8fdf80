"""What the tests share: upstream's verifier, XLA, IREE, and generated programs with their right answers."""
