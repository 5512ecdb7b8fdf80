"""Files, programs, samples and weights."""
