"""Programs that the first release wrote, with its notes on single ops, and the figures that its report gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import qdq
from qdq.quantizer.edits import edits_of
from support.trials import decibels

RELEASED = Path(__file__).with_name("released")
FLOAT, SAMPLES = RELEASED / "float.mlir", RELEASED / "samples.npz"
FIGURES = json.loads((RELEASED / "figures.json").read_text())
each_program = pytest.mark.parametrize("name", FIGURES)


@each_program
def test_it_runs_and_lowers_without_its_notes(name):
    stored = RELEASED / f"{name}.mlir"
    lowered = qdq.lower(stored, integer_only=name == "integer-only")
    assert "qdq." in stored.read_text() and "qdq." not in str(lowered)
    want = qdq.run(FLOAT, SAMPLES)["result0"]
    for program in (stored, lowered):
        assert decibels(want, qdq.run(program, SAMPLES)["result0"]) == pytest.approx(FIGURES[name]["result"], abs=0.3)


def test_the_legalization_pass_drops_the_notes(command):
    status, out, _ = command("qdq-opt", "-p", "stablehlo-legalize-quant-to-math", str(RELEASED / "kept.mlir"))
    assert status == 0 and "dot_general" in out and "qdq." not in out


@each_program
def test_the_report_gives_the_same_figures(name):
    report = qdq.report(FLOAT, RELEASED / f"{name}.mlir", SAMPLES, integer_only=name == "integer-only")
    layers, expected = sorted(report.layers, key=lambda layer: layer.index), FIGURES[name]["layers"]
    assert [[layer.op, layer.form] for layer in layers] == [row[:2] for row in expected]
    figures = [(layer.sqnr, layer.accumulated_sqnr) for layer in layers]
    # Above 70 dB there is only the rounding of floats, whose order differs between machines.
    np.testing.assert_allclose(np.minimum(figures, 70), np.minimum([row[2:] for row in expected], 70), atol=0.3)
    assert report.results[0] == pytest.approx(FIGURES[name]["result"], abs=0.1)


def test_only_what_the_notes_mark_is_replayed():
    def edited_ops(text):
        edits = edits_of(qdq.load(text), qdq.load(FLOAT))
        return {edit.kind: [op.ordinal for op in edit.ops] for edit in edits if hasattr(edit, "ops")}

    text = (RELEASED / "kept.mlir").read_text()
    found = edited_ops(text)
    assert (found["keep_float"], found["divide_after"], len(found["smooth"])) == ([6], [5], 5)
    assert edited_ops(text.replace("qdq.divides_after", "other.note"))["divide_after"] == []


def test_notes_that_do_not_fit_the_float_model():
    other = FLOAT.read_text().replace("stablehlo.exponential", "stablehlo.abs")
    with pytest.raises(qdq.Error, match=r"not made from this float model: .* number 6 does not read a softmax"):
        qdq.report(other, RELEASED / "w8a8.mlir", SAMPLES)
