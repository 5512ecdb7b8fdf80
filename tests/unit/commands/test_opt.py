import re
import warnings

import pytest

from qdq_dialect.core.errors import Error, Note, QdqRemark, QdqWarning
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
    steps = ["qdq-expand-tan", "verify each", LEGALIZE, "print", "total"]
    assert [line.split("%  ")[1] for line in err.splitlines()[-5:]] == steps


def test_list_passes(command):
    lines = command("qdq-opt", "--list-passes").out.splitlines()
    assert [line for line in lines if not line.startswith(" ")] == list(PASSES)
    assert "    target=portable|xla-cpu|xla-native|iree-cpu|int32|tosa (default portable)" in lines


def test_verify_each_catches_a_pass_that_breaks_the_program(opt, monkeypatch):
    monkeypatch.setattr(
        "qdq_passes.transforms.inline.Inline.run", lambda _, module, __: erase(terminator(module.main.block))
    )
    assert opt("--inline").status == 1
    statuses = [opt("--inline", f"-verify-each{value}").status for value in ("", "=true", "=1", "=false", "=0")]
    assert statuses == [1, 1, 1, 0, 0]
    assert opt("--verify-each", "--inline", "--verify-each=false").status == 0


def test_a_switch_takes_only_a_boolean(opt):
    assert opt("--mlir-print-op-generic=false", "--split-input-file=0") == opt()
    assert opt("--mlir-print-op-generic=1") == opt("--print-op-generic")
    status, _, err = opt("--verify-each=no")
    assert status == 2 and "'no' is not a value of '--verify-each'" in err


def headers(err):
    return re.findall(r"^// -----// IR Dump (.*) //----- //$", err, re.MULTILINE)


def test_dumps_have_the_headers_of_mlir_opt(opt):
    _, out, err = opt("--cse", f"--{LEGALIZE}=target=xla-cpu", "--mlir-print-ir-before-all", "-mlir-print-ir-after-all")
    legalize = f"LegalizeQuantToMath: {LEGALIZE}{{target=xla-cpu integer-only=false}}"
    assert headers(err) == ["Before CSEPass: cse", "After CSEPass: cse", f"Before {legalize}", f"After {legalize}"]
    assert err.startswith(f"// -----// IR Dump Before CSEPass: cse //----- //\n{opt().out}\n\n// -----//")
    assert err.endswith(f"//----- //\n{out}\n\n")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--mlir-print-ir-before=cse,inline", ["Before CSEPass: cse"]),
        ("--mlir-print-ir-after=cse", ["After CSEPass: cse"]),
        ("--mlir-print-ir-after-all --mlir-print-ir-after-change", ["After ExpandTan: qdq-expand-tan"]),
        ("--mlir-print-ir-after-all --mlir-print-ir-after-failure", []),
        ("--mlir-print-ir-before-all=false --mlir-print-ir-module-scope --mlir-disable-threading", []),
    ],
)
def test_dumps_of_some_passes(opt, flags, expected):
    status, _, err = opt("-p", "cse,qdq-expand-tan", *flags.split())
    assert (status, headers(err)) == (0, expected)


def test_a_broken_program_is_dumped_in_the_generic_syntax(opt, monkeypatch):
    monkeypatch.setattr("qdq_passes.transforms.cse.CSEPass.run", lambda _, m, __: erase(terminator(m.main.block)))
    status, _, err = opt("--inline", "--cse", "--verify-each", "--mlir-print-ir-after-failure")
    assert (status, headers(err)) == (1, ["After CSEPass Failed: cse"])
    assert '"stablehlo.tan"(' in err and "must end in a return" in err


@pytest.mark.parametrize("flag", ["--mlir-print-ir-before=symbol-dce", "--mlir-print-ir-after=cse"])
def test_a_broken_program_that_is_not_verified_is_printed_in_the_generic_syntax(opt, monkeypatch, flag):
    monkeypatch.setattr("qdq_passes.transforms.cse.CSEPass.run", drop_the_first_operands)
    status, out, err = opt("--cse", "--symbol-dce", "--verify-each=false", flag)
    assert status == 0 and '"stablehlo.tan"() : () -> ' in out and out in err
    assert opt("--symbol-dce", "--verify-each=false").out == opt().out


def test_printing_between_passes_does_not_hide_the_verifiers_error(opt, monkeypatch):
    monkeypatch.setattr("qdq_passes.transforms.cse.CSEPass.run", drop_the_first_operands)
    status, _, err = opt("--cse", "--print-between-passes")
    assert status == 1 and '"stablehlo.tan"()' in err and "model.mlir:4:8: error: " in err


def drop_the_first_operands(self, module, journal):
    for op in module.main.block.ops:
        op.operands = op.operands[1:]


@pytest.mark.parametrize(
    ("comments", "level", "fault"),
    [
        (("remark @+2 {{seen}}", "note @+2 {{first}}"), "all", None),
        (("remark @+2 {{seen}}", ""), "only-expected", None),
        (("remark @+2 {{seen}}", ""), "all", "unexpected note: its first op"),
        (("", "note @+2 {{first}}"), "all", "unexpected remark: seen"),
        (("remark @+2 {{seen}}", "note @+1 {{first}}"), "only-expected", 'expected note "first" was not produced'),
        (("warning @+2 {{seen}}", ""), "all", "'remark' diagnostic emitted when expecting a 'warning'"),
    ],
)
def test_remarks_and_notes_meet_or_miss_expectations(opt, monkeypatch, comments, level, fault):
    def remark(self, module, journal):
        note = Note("its first op", module.main.block.first_op.location)
        warnings.warn(QdqRemark("seen", module.main.location, [note]), stacklevel=1)

    monkeypatch.setattr("qdq_passes.transforms.inline.Inline.run", remark)
    text = TEXT.replace("func.func", "".join(f"// expected-{comment}\n" for comment in comments) + "func.func")
    status, _, err = opt("--inline", text=text)
    assert status == 0 and "model.mlir:5:1: remark: seen" in err and ": note: its first op" in err
    status, _, err = opt("--inline", f"--verify-diagnostics={level}", text=text)
    assert (status, err) == (0, "") if fault is None else status == 1 and fault in err


def test_a_note_without_a_location_is_at_its_error(opt, monkeypatch):
    def fail(self, module, journal):
        raise Error("no good", module.main.location, [Note("try again")])

    monkeypatch.setattr("qdq_passes.transforms.inline.Inline.run", fail)
    assert opt("--inline").err.endswith("^\nnote: try again\n")
    text = TEXT.replace("func.func", "// expected-error @+2 {{no good}}\n// expected-note @below {{try}}\nfunc.func")
    assert opt("--inline", "--verify-diagnostics", text=text).status == 0


def test_a_warning_is_printed_or_must_be_expected(opt, monkeypatch):
    def warn(self, module, journal):
        warnings.warn(QdqWarning("left alone", module.main.location), stacklevel=1)

    monkeypatch.setattr("qdq_passes.transforms.inline.Inline.run", warn)
    status, _, err = opt("--inline")
    assert status == 0 and "model.mlir:3:1: warning: left alone" in err
    assert opt("--inline", "--verify-diagnostics").status == 1
    expecting = TEXT.replace("func.func", "// expected-warning @below {{left alone}}\nfunc.func")
    assert opt("--inline", "--verify-diagnostics", text=expecting)[::2] == (0, "")
