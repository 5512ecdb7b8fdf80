import warnings

import pytest

from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.ir import erase, terminator
from qdq_passes.pipelines.registry import PASSES

LEGALIZE = "stablehlo-legalize-quant-to-math"
TEXT = """\
!a = tensor<4x!quant.uniform<i8:f32, 0.5>>
!b = tensor<4x!quant.uniform<i8:f32, 0.3:2>>
func.func @main(%a: !a, %b: !b) -> (!a, !a) {
  %0 = stablehlo.maximum %a, %b : (!a, !b) -> !a loc("unequal")
  %1 = stablehlo.tan %a : !a
  return %0, %1 : !a, !a
}
"""


@pytest.fixture
def opt(command, tmp_path):
    def run(*arguments, text=TEXT):
        (tmp_path / "model.mlir").write_text(text)
        return command("qdq-opt", tmp_path / "model.mlir", *arguments)

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ["--qdq-expand-tan", f"--{LEGALIZE}=target=xla-cpu"],
        ["-qdq-expand-tan", "-p", f"{LEGALIZE}{{target=xla-cpu}}"],
        [f"-pass-pipeline=builtin.module(func.func(qdq-expand-tan,{LEGALIZE}{{target=xla-cpu}}))"],
        ["-pqdq-expand-tan", "--passes", f"{LEGALIZE}{{target=xla-cpu}}", "-allow-unregistered-dialect", "-o-"],
    ],
)
def test_spellings_of_one_run(opt, arguments):
    expected = opt("-p", f"qdq-expand-tan,{LEGALIZE}{{target=xla-cpu}}")
    assert "!quant" not in expected.out
    assert opt(*arguments) == (0, expected.out, "")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--split-imput-file"], "'--split-input-file'"),
        (["-qdq-lowr"], "'--qdq-lower'"),
        (["--qdq-lower=tagret=portable"], "'target'"),
        (["-p", "inlin"], "'inline'"),
    ],
)
def test_a_misspelling_is_bad_usage_with_a_hint(opt, arguments, hint):
    status, out, err = opt(*arguments)
    assert (status, out) == (2, "")
    assert f"did you mean {hint}?" in err


def test_explain_gives_the_place_the_winner_and_each_reason(opt):
    lines = opt("-p", LEGALIZE, "--explain").err.splitlines()
    index = next(i for i, line in enumerate(lines) if "stablehlo.maximum" in line)
    assert "model.mlir:4:" in lines[index] and "(unequal)" in lines[index] and lines[index].endswith("(fallback)")
    assert " declined: " in lines[index + 1]


def test_ways_to_print(opt):
    assert '"stablehlo.tan"(' in opt("-mlir-print-op-generic").out
    assert 'model.mlir":5:' in opt("--print-debuginfo").out
    assert "model.mlir" not in opt().out


def test_progress_goes_to_standard_error(opt):
    _, out, err = opt("-p", f"qdq-expand-tan,{LEGALIZE}", "--print-between-passes", "--time-passes")
    assert err.startswith("// IR after qdq-expand-tan:\nmodule")
    assert f"// IR after {LEGALIZE}:\n{out}" in err
    assert [line.split("%  ")[1] for line in err.splitlines()[-4:]] == ["qdq-expand-tan", LEGALIZE, "print", "total"]


def test_list_passes(command):
    lines = command("qdq-opt", "--list-passes").out.splitlines()
    assert [line for line in lines if not line.startswith(" ")] == list(PASSES)
    assert "    target=portable|xla-cpu|iree-cpu (default portable)" in lines


def test_verify_each_catches_a_pass_that_breaks_the_program(opt, monkeypatch):
    monkeypatch.setattr(
        "qdq_passes.transforms.inline.Inline.run", lambda _, module, __: erase(terminator(module.main.block))
    )
    assert opt("--inline").status == 0
    assert opt("--inline", "--verify-each").status == 1


def test_a_warning_is_printed_or_must_be_expected(opt, monkeypatch):
    def warn(self, module, journal):
        warnings.warn(QdqWarning("left alone", module.main.location), stacklevel=1)

    monkeypatch.setattr("qdq_passes.transforms.inline.Inline.run", warn)
    status, _, err = opt("--inline")
    assert status == 0 and "model.mlir:3:1: warning: left alone" in err
    assert opt("--inline", "--verify-diagnostics").status == 1
    expecting = TEXT.replace("func.func", "// expected-warning @below {{left alone}}\nfunc.func")
    assert opt("--inline", "--verify-diagnostics", text=expecting)[::2] == (0, "")
