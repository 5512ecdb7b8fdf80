"""The small example runs as it stands."""

import runpy


def test_the_example(examples):
    assert runpy.run_path(str(examples / "jax_function.py"))["sqnr"] > 30
