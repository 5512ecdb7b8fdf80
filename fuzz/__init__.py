"""Fuzzing: `python -m fuzz.mutations` holds verdicts to upstream's, and `python -m fuzz.coverage` runs atheris."""
