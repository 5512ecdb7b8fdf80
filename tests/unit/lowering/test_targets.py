"""A target is a value: its rules, its types, its layout and its legality, which binds users' patterns too."""

import gc
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import f32
from qdq_dialect.ir import walk
from qdq_dialect.syntax import parse
from qdq_passes.lowering import IntegerProduct
from qdq_passes.lowering.targets import TARGETS
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.rewriting import Lowering, LoweringError, Target
from qdq_passes.rewriting.journal import Journal
from qdq_passes.targets.registry import resolve_target

SILU = """
!q = tensor<4x!quant.uniform<ui8:f32, 0.05:128>>
func.func @main(%a: !q) -> !q {
  %x = stablehlo.uniform_dequantize %a : (!q) -> tensor<4xf32>
  %s = stablehlo.logistic %x : tensor<4xf32>
  %y = stablehlo.multiply %x, %s : tensor<4xf32>
  %q = stablehlo.uniform_quantize %y : (tensor<4xf32>) -> !q
  %r = stablehlo.reverse %q, dims = [0] : !q
  return %r : !q
}"""
SIGN = """
!q = tensor<4x!quant.uniform<i8:f32, 1.0>>
func.func @main(%x: !q) -> !q {
  %y = stablehlo.sign %x : !q
  return %y : !q
}"""
CONVOLUTION = """
!x = tensor<1x2x5x!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<4x2x3x!quant.uniform<i8:f32, 0.25>>
!y = tensor<1x4x5x!quant.uniform<i32:f32, 0.125>>
func.func @main(%x: !x, %w: !w) -> !y {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {pad = [[1, 1]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!x, !w) -> !y
  return %y : !y
}"""
CALLED_TWICE = """
!q = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
!f = tensor<2x2xf32>
func.func private @layer(%x: !f, %y: !f) -> !f {
  %z = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (!f, !f) -> !f
  return %z : !f
}
func.func @main(%a: !q, %b: !f) -> (!f, !f) {
  %x = stablehlo.uniform_dequantize %a : (!q) -> !f
  %y = func.call @layer(%x, %x) : (!f, !f) -> !f
  %z = func.call @layer(%b, %b) : (!f, !f) -> !f
  return %y, %z : !f, !f
}"""


class SignInFloat(Lowering[hlo.SignOp]):
    root = hlo.SignOp

    def rewrite(self, op, found, build):
        stored = build.stored(op.operand)
        return stored.to(f32).apply(hlo.SignOp).to(stored.element)


@pytest.mark.parametrize("name", ["xla-cpu", "iree-cpu"])
def test_the_rules_of_a_target_give_what_its_name_gives(name):
    by_name = str(qdq.lower(SILU, target=name))
    assert str(qdq.lower(SILU, patterns=TARGETS[name])) == by_name != str(qdq.lower(SILU))
    assert str(qdq.lower(SILU, target=resolve_target(name))) == by_name


def test_a_target_without_floats_is_integer_only():
    lowered = str(qdq.lower(SILU, target=Target("mine", has_float=False)))
    assert lowered == str(qdq.lower(SILU, integer_only=True)) and "f32" not in lowered


def test_a_users_floats_are_an_error_only_without_floats():
    assert "f32" in str(qdq.lower(SIGN, patterns=[SignInFloat()]))
    with pytest.raises(LoweringError, match=r"is lowered by sign-in-float to stablehlo\.convert in f32") as caught:
        qdq.lower(SIGN, patterns=[SignInFloat()], integer_only=True)
    assert caught.value.location.place == "<string>:4:8"


def test_a_float_result_does_not_let_a_pattern_multiply_in_float():
    class FloatProduct(IntegerProduct):
        def multiply(self, product, lhs, rhs, padding, wide):
            return lhs.build.dot(lhs.to(f32), rhs.to(f32), product.dimensions, f32).to(wide)

    program = CALLED_TWICE.replace("(%b, %b)", "(%x, %x)")
    qdq.lower(program, integer_only=True)
    with pytest.raises(LoweringError, match=r"to stablehlo\.dot_general in f32"):
        qdq.lower(program, patterns=[FloatProduct()], integer_only=True)


def test_an_op_that_the_target_cannot_run_is_an_error_at_its_source():
    target = Target("mine", why_illegal=lambda op: "it has no sign" if isinstance(op, hlo.SignOp) else None)
    with pytest.raises(LoweringError, match=r"4:8: error: stablehlo\.sign is not legal for mine: it has no sign"):
        qdq.lower(SIGN, target=target)
    assert "gather" in str(qdq.lower(SIGN, target=target.without_floats()))


def test_the_layout_is_the_targets_choice():
    portable, rng = resolve_target("portable"), np.random.default_rng(0)
    last, first = (qdq.lower(CONVOLUTION, target=replace(portable, channels_last=x)) for x in (True, False))
    assert "[b, 0, f]x" in str(last) and "[b, f, 0]x" in str(first) and "transpose" not in str(first)
    samples = [tuple(rng.integers(-128, 128, shape, np.int8) for shape in ((1, 2, 5), (4, 2, 3)))]
    np.testing.assert_array_equal(qdq.run(first, samples)["result0"], qdq.run(CONVOLUTION, samples)["result0"])


def test_a_class_in_place_of_a_pattern_is_an_error():
    with pytest.raises(qdq.Error, match="is not an instance of a lowering pattern"):
        qdq.lower(SIGN, patterns=[SignInFloat])


def test_copies_of_one_function_keep_their_own_reasons():
    decisions = {decision.form: decision for decision in qdq.lower(CALLED_TWICE).journal.decisions}
    assert decisions["integer"].location == decisions["float"].location
    assert decisions["float"].declined and not decisions["integer"].declined


def test_a_decision_names_its_op_and_does_not_keep_it_alive():
    module, journal = parse(CONVOLUTION), Journal()
    (convolution,) = [op for op in walk(module) if isinstance(op, hlo.ConvolutionOp)]
    LegalizeQuantToMath().run(module, journal)
    (decision,) = journal.decisions
    assert decision.source is convolution
    assert pickle.loads(pickle.dumps(decision)).pattern == "integer-product"
    del module, convolution
    gc.collect()
    assert decision.source is None


def test_the_manual_gives_each_workaround_with_its_version():
    rows = (Path(__file__).parents[3] / "docs" / "numerics.md").read_text().splitlines()
    workarounds = [workaround for name in TARGETS for workaround in resolve_target(name).workarounds]
    assert workarounds
    for workaround in workarounds:
        assert any(f"`{workaround.name}`" in row and workaround.needed_by in row for row in rows), workaround.name


def test_the_names_of_targets_and_passes_need_no_numpy():
    code = "import sys, qdq.commands.opt, qdq.commands.options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_function_at_the_limit_on_ranks_is_lowered_and_checked(target):
    program = SIGN.replace("4x", "1x" * MAX_RANK)
    assert qdq.load(str(qdq.lower(program, target=target))).main.signature.outputs[0].rank == MAX_RANK
    assert qdq.check(program, target=target).passed
