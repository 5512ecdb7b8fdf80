"""Users' passes, targets, patterns, ops and references, by `--load` and by entry point. Each run is a process."""

import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

PLUGIN = """
from dataclasses import dataclass
from typing import Literal

import numpy as np
from xdsl.dialects import builtin, func
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from qdq_dialect import stablehlo as hlo
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import Lowering, Pass, Target


@irdl_op_definition
class TimesOp(IRDLOperation):
    name = "my.times"
    traits = traits_def(Pure())
    value = operand_def(builtin.TensorType)
    factor = prop_def(builtin.IntegerAttr)
    result = result_def(builtin.TensorType)
    assembly_format = "$value `by` $factor attr-dict `:` type($value) `->` type($result)"

    def verify_(self):
        if self.factor.value.data < 1:
            raise VerifyException("the factor must be positive")


My = Dialect("my", [TimesOp])


@dataclass(frozen=True)
class Stamp(ModulePass):
    name = "my-stamp"
    word: Literal["Yes", "no"]

    def apply(self, ctx, module):
        assert type(module) is builtin.ModuleOp
        for op in module.walk():
            if isinstance(op, func.FuncOp):
                op.attributes["my.stamp"] = builtin.StringAttr(self.word)


class ExpandTimes(Pass):
    name = "my-expand"

    def run(self, module, journal=None):
        for op in [op for op in module.walk() if isinstance(op, TimesOp)]:
            vector = builtin.TensorType(builtin.i8, [4])
            data = builtin.DenseIntOrFPElementsAttr.from_list(vector, [op.factor.value.data])
            Rewriter.replace_op(op, [factor := hlo.ConstantOp(data), hlo.MultiplyOp(op.value, factor)])


class Crashes(Pass):
    name = "my-crash"

    def run(self, module, journal=None):
        return 1 / 0  # here


class CallsAbs(Lowering):
    root, benefit = hlo.AbsOp, 30

    def rewrite(self, op, found, build):
        stored = build.stored(op.operand)
        return build.make(hlo.CustomCallOp, [stored], stored.type, call_target_name="my_abs")


class NegatesByTimes(Lowering):
    root, benefit = hlo.NegateOp, 30

    def rewrite(self, op, found, build):
        negated = -build.stored(op.operand)
        return build.make(TimesOp, [negated], negated.type, factor=1)


CHIP = Target("my-chip", patterns=(NegatesByTimes(),))
PATTERNS = [CallsAbs(), *CHIP.patterns]
RULE = PATTERNS[0]
REFERENCES = {"my_abs": (absolute := lambda x: np.abs(x))}
"""
ENTRY_POINTS = """
[qdq.passes]
my-stamp = mine:Stamp
my-expand = mine:ExpandTimes
my-crash = mine:Crashes
my-broken = absent:Pass
[qdq.targets]
my-chip = mine:CHIP
[qdq.patterns]
calls-abs = mine:RULE
[qdq.dialects]
my = mine:My
[qdq.references]
my_abs = mine:absolute
"""
TIMES = """!t = tensor<4xi8>
func.func @main(%x: !t) -> !t {
  %dead = my.times %x by 2 : i64 : !t -> !t
  %y = my.times %x by 3 : i64 : !t -> !t
  return %y : !t
}"""
QUANTIZED = """!q = tensor<4x!quant.uniform<i8<-127:127>:f32, 0.5>>
func.func @main(%x: !q) -> !q {
  %y = stablehlo.OP %x : !q
  return %y : !q
}"""


@pytest.fixture
def run(tmp_path):
    """Run a command in a folder that has `mine.py`."""
    (tmp_path / "mine.py").write_text(PLUGIN)
    np.save(tmp_path / "x.npy", np.int8([-5, 0, 2, 40]))

    def start(command, *arguments, text=""):
        path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
        line = [Path(sysconfig.get_path("scripts"), command), *arguments]
        settings = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}, "capture_output": True}
        return subprocess.run(line, input=text, text=True, check=False, **settings)

    return start


def install(folder, entry_points=ENTRY_POINTS):
    metadata = folder / "site" / "mine-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(entry_points)
    (folder / "mine.py").rename(folder / "site" / "mine.py")


@pytest.fixture(params=["load", "entry points"])
def with_plugin(request, run, tmp_path):
    if request.param == "load":
        return lambda *arguments, **settings: run(*arguments, "--load", "mine", **settings)
    install(tmp_path)
    return run


def test_passes_of_both_kinds_and_ops(with_plugin, tmp_path):
    done = with_plugin("qdq-opt", "--my-stamp=word=Yes", "-p", "cse", text=TIMES)
    assert '{my.stamp = "Yes"}' in done.stdout, done.stderr
    assert done.stdout.count("my.times") == done.stdout.count("my.times %arg0 by 3 : i64") == 1
    expanded = with_plugin("qdq-opt", "-p", "my-expand,dce", text=done.stdout).stdout
    with_plugin("qdq", "run", "-", "--input", "x.npy", "--backend", "numpy", "-o", "y.npz", text=expanded)
    assert np.load(tmp_path / "y.npz")["result0"].ravel().tolist() == [-15, 0, 6, 120]


def test_the_copy_in_the_current_folder_is_loaded_before_an_installed_one(run, tmp_path):
    install(tmp_path, entry_points="")
    (tmp_path / "mine.py").write_text(PLUGIN.replace('"my.stamp"', '"my.newer"'))
    assert "my.newer" in run("qdq-opt", "--load", "mine", "--my-stamp=word=Yes", text=TIMES).stdout


def test_an_op_is_held_to_its_own_verifier(with_plugin):
    done = with_plugin("qdq-opt", text=TIMES.replace("by 3", "by 0"))
    assert "<stdin>:4:8: error: my.times: the factor must be positive" in done.stderr


def test_a_targets_patterns_are_for_it_alone(with_plugin):
    text = QUANTIZED.replace("OP", "negate")
    assert "my.times" in with_plugin("qdq", "lower", "-", "--target", "my-chip", text=text).stdout
    assert "my.times" in with_plugin("qdq-opt", "-p", "qdq-lower{target=my-chip}", text=text).stdout
    portable = with_plugin("qdq", "lower", "-", text=text)
    assert portable.returncode == 0 and "my.times" not in portable.stdout


def test_other_patterns_are_for_every_target_and_checked_by_their_reference(with_plugin):
    text = QUANTIZED.replace("OP", "abs")
    assert "@my_abs" in with_plugin("qdq", "lower", "-", "--target", "xla-cpu", text=text).stdout
    done = with_plugin("qdq", "check", "-", text=text)
    assert done.returncode == 0 and "proved" in done.stdout, done.stdout + done.stderr


def test_an_exception_in_a_plugin_names_its_line(with_plugin):
    line = next(number for number, text in enumerate(PLUGIN.splitlines(), 1) if text.endswith("# here"))
    error = with_plugin("qdq-opt", "-p", "my-crash", text=TIMES).stderr
    assert "ZeroDivisionError" in error and f"mine.py:{line}" in error and "bug in qdq" not in error


def test_xdsl_opt_has_what_entry_points_offer(run, tmp_path):
    install(tmp_path)
    done = run("xdsl-opt", "-p", "my-expand,dce", text=TIMES)
    assert done.stdout.count("stablehlo.multiply") == 1 and "my.times" not in done.stdout, done.stderr
    assert "cannot load absent:Pass" in run("qdq-opt", "-p", "my-broken").stderr


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (PLUGIN, ["--load", "mine.py", "-p", "my-stamp"], "my-stamp needs the option 'word'"),
        (PLUGIN, ["--load=mine.py", "-p", "my-stmp"], "did you mean 'my-stamp'"),
        (PLUGIN.replace('"my-crash"', '"inline"'), ["--load", "mine"], "'inline' is the name of one of qdq's own"),
        (PLUGIN.replace('"my-crash"', '"my-expand"'), ["--load", "mine"], "have the name 'my-expand'"),
        ("x = 1", ["--load", "mine"], "has no pass, target, op or dialect"),
        ("PATTERNS = [1]", ["--load", "mine"], "1 is not an instance of a lowering pattern"),
        ("\ndef (", ["--load", "mine"], "mine.py:2"),
        ("", ["--load", "absent"], "No module named 'absent'"),
        ("", ["--load", "absent.py"], "there is no such file"),
    ],
    ids=range(9),
)
def test_a_faulty_plugin_gets_a_clear_error(run, tmp_path, source, arguments, message):
    (tmp_path / "mine.py").write_text(source)
    done = run("qdq-opt", *arguments, text="")
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr


FAULTY = """
from dataclasses import dataclass
from xdsl.ir import Dialect
from qdq_passes.rewriting import Pass

NOTHING, THREE, OTHER = None, 3, Dialect("other")

class Bare(Pass):
    name = "bare"
    first: int = 0
    def run(self, module, journal=None): ...

@dataclass(frozen=True)
class Sizes(Bare):
    name = "sizes"
    sizes: list[int] | None = None

class Idle(Pass):
    name = "idle"
"""
CALL = """func.func @main() -> tensor<f32> {
  %0 = stablehlo.custom_call @my_call() : () -> tensor<f32>
  return %0 : tensor<f32>
}"""
MY_OP = '"my.op"() : () -> ()'


@pytest.mark.parametrize(
    ("entry_point", "line", "text", "message"),
    [
        ("qdq.passes]p = mine:NOTHING", "qdq-opt -p p", "", "the entry point 'p' in qdq.passes is None"),
        ("qdq.passes]p = mine:::", "qdq-opt -p p", "", "cannot load mine:::, the entry point 'p'"),
        ("qdq.passes]idle = mine:Idle", "qdq-opt -p idle", "", "the pass 'idle' lacks the method run"),
        ("other]p = mine", "qdq-opt --load mine -p idle", "", "the pass 'idle' lacks the method run"),
        ("qdq.passes]bare = mine:Bare", "qdq-opt -p bare{first=1}", "", "its class lacks @dataclass"),
        ("qdq.passes]sizes = mine:Sizes", "qdq-opt -p sizes{sizes=12}", "", "or a tuple of those"),
        ("qdq.patterns]p = mine:THREE", "qdq-opt -p qdq-lower", CALL, "'p' in qdq.patterns: 3 is not an instance"),
        ("qdq.dialects]my = mine:THREE", "qdq-opt", MY_OP, "'my' in qdq.dialects: 3 is neither"),
        ("qdq.dialects]my = mine:OTHER", "qdq-opt", MY_OP, "must have the name of what it offers, 'other'"),
        ("qdq.references]my_call = absent:f", "qdq test -", CALL, "cannot load absent:f"),
        ("xdsl.universe]u = absent:U", "qdq-opt -p dce", "", "plugins of xDSL: ModuleNotFoundError"),
    ],
    ids=range(11),
)
def test_a_faulty_entry_point_gets_a_clear_error(run, tmp_path, entry_point, line, text, message):
    (tmp_path / "mine.py").write_text(FAULTY)
    install(tmp_path, "[" + entry_point.replace("]", "]\n"))
    done = run(*line.split(), text=text)
    assert done.returncode and message in done.stdout + done.stderr and "bug in qdq" not in done.stderr


def test_a_broken_reference_stops_no_program_that_does_without_it(run, tmp_path, examples):
    install(tmp_path, "[qdq.references]\nmy_call = absent:f")
    done = run("qdq", "check", examples / "tiny_cnn.mlir")
    assert (done.returncode, done.stderr) == (0, "")
