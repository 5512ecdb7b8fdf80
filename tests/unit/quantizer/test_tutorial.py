"""The tutorial and the small example run as they stand."""

import re
import runpy

import numpy as np


def test_the_tutorial(examples, command, tmp_path, monkeypatch):
    page = (examples.parent / "docs" / "tutorial.md").read_text()
    python, shell = ("".join(re.findall(rf"^```{name}\n(.*?)^```", page, re.S | re.M)) for name in ("python", "sh"))
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(python, names)
    for line in shell.splitlines():
        assert command(*line.split()).status == 0
    want = names["model"](names["params"], np.array(names["samples"]))
    np.testing.assert_allclose(np.load("results.npz")["result0"], want, atol=0.1)


def test_the_example(examples):
    assert runpy.run_path(str(examples / "jax_function.py"))["sqnr"] > 30
