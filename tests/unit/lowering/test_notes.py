"""What `--explain` and the summary say of accumulators and rescales."""

import re

import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.scalars import f32, f64, i16
from qdq_passes.lowering import IntegerProduct
from qdq_passes.rewriting import Lowering

DOT = """
!x = tensor<1x600x!quant.uniform<{storage}:f32, 0.5>>
!w = tensor<600x3x!quant.uniform<{storage}:f32{weights}>>
!y = tensor<1x3x!quant.uniform<i8:f32, {result}>>
func.func @main(%x: !x, %w: !w) -> !y {{
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !w) -> !y
  return %y : !y
}}"""


def lower(storage="i8", weights=", 0.25", result=3.0, **options):
    return qdq.lower(DOT.format(storage=storage, weights=weights, result=result), **options)


@pytest.mark.parametrize(("storage", "accumulator"), [("i8", "i32"), ("i16", "i64")])
def test_the_multiplier_and_the_shift_are_those_of_the_output(storage, accumulator):
    lowered = lower(storage, integer_only=True)
    found = re.search(rf"  accumulator: {accumulator}\n  rescale: multiplier (\d+), shift (\d+)$", lowered.explanation)
    multiplier, shift = map(int, found.groups())
    assert multiplier / 2**shift == pytest.approx(0.125 / 3, rel=2**-22) and multiplier < 2**22
    assert f"dense<{multiplier}>" in str(lowered)
    assert lowered.summary.endswith("Nothing fell back to float.")


def test_a_whole_factor_needs_no_shift_and_no_float():
    lowered = lower(result=0.0625)
    assert lowered.explanation.endswith("rescale: multiplier 2, shift 0") and "f32" not in lowered.summary


def test_float_rescales_are_owned_up_to():
    lowered = lower(weights=":1, {0.25, 1.0, 0.5}", result=4.0)
    assert lowered.explanation.endswith("rescale: in f32, factor 0.03125 to 0.125, over 3 channels")
    assert lowered.summary.splitlines() == [
        "In integers: 1 of 1 quantized op (1 rescaled in f32), 100% of 1,800 multiply-accumulates.",
        "Nothing fell back, but these rescale in f32: dot_general (1).",
    ]


def test_so_are_the_floats_of_a_pattern_that_does_not_call_rescale():
    class InFloat(Lowering):
        root = hlo.DotGeneralOp

        def rewrite(self, op, found, build):
            lhs, rhs = (build.stored(x).to(f32) for x in op.inputs)
            return (build.dot(lhs, rhs, op.dimensions, f32) * (0.125 / 3)).round().to(op.result.type.stored)

    lowered = lower(patterns=[InFloat()])
    assert lowered.explanation.endswith("  accumulator: f32\n  computes in f32")
    assert lowered.summary.splitlines() == [
        "In integers: 0 of 1 quantized op, 0% of 1,800 multiply-accumulates.",
        "Fell back to float: dot_general (1), 100% of 1,800 multiply-accumulates.",
    ]


ADD = """
!a = tensor<4x!quant.uniform<i8:f32, 0.37:-5>>
!b = tensor<4x!quant.uniform<i8:f32, 0.1:3>>
!y = tensor<4x!quant.uniform<i8:f32, 0.13>>
func.func @main(%a: !a, %b: !b) -> !y {
  %y = stablehlo.add %a, %b : (!a, !b) -> !y
  return %y : !y
}"""


def test_the_terms_come_in_the_order_of_the_operands():
    found = re.findall(r"multiplier (\d+), shift (\d+)", qdq.lower(ADD, integer_only=True).explanation)
    assert [int(multiplier) / 2 ** int(shift) for multiplier, shift in found] == pytest.approx([37 / 13, 10 / 13])


def test_a_float_factor_is_the_constant_of_the_output():
    assert re.findall(r"factor (.*)", qdq.lower(ADD).explanation) == ["2.8461537", "0.7692308"]


@pytest.mark.parametrize(("element", "floats"), [(i16, []), (f64, ["  computes in f64"])])
def test_a_product_of_a_users_shows_the_type_in_which_it_sums(element, floats):
    class Narrow(IntegerProduct):
        def multiply(self, product, lhs, rhs, padding, wide):
            return lhs.build.dot(lhs.to(element), rhs.to(element), product.dimensions, element).to(wide)

    lines = lower(patterns=[Narrow()]).explanation.splitlines()[1:]
    assert lines == [
        f"  accumulator: {element}",
        "  accumulator: i32",
        "  rescale: in f32, factor 0.041666668",
        *floats,
    ]


FLOAT_TAIL = """
!f = tensor<4x4xf32>
func.func @main(%a: tensor<4x4x!quant.uniform<i8:f32, 0.1>>) -> !f {{
  %x = stablehlo.uniform_dequantize %a : (tensor<4x4x!quant.uniform<i8:f32, 0.1>>) -> !f
  %y = stablehlo.{op} %x : !f
  return %y : !f
}}"""


def test_a_pattern_from_floats_to_floats_is_not_in_integers():
    class Taylor(Lowering):
        root, benefit = hlo.ExponentialOp, 30

        def rewrite(self, op, found, build):
            return build.stored(op.operand) + 1.0

    lines = qdq.lower(FLOAT_TAIL.format(op="exponential"), patterns=[Taylor()]).summary.splitlines()
    assert lines[0].startswith("In integers: 1 of 1 ") and lines[-1] == "Not quantized: exponential (1)."


def test_linear_algebra_in_float_is_in_the_summary():
    assert qdq.lower(FLOAT_TAIL.format(op="cholesky")).summary.endswith("and still so: cholesky (1).")


def test_the_floats_of_a_pattern_in_the_body_of_a_reduction_are_counted():
    class InFloat(Lowering):
        root = hlo.MaximumOp

        def rewrite(self, op, found, build):
            lhs, rhs = (build.stored(x).to(f32) for x in op.inputs)
            return lhs.maximum(rhs).to(op.result.type.stored)

    program = """
    !s = tensor<!quant.uniform<i8:f32, 0.1>>
    !x = tensor<8x!quant.uniform<i8:f32, 0.1>>
    func.func @main(%x: !x, %i: !s) -> !s {
      %y = stablehlo.reduce(%x init: %i) applies stablehlo.maximum across dimensions = [0] : (!x, !s) -> !s
      return %y : !s
    }"""
    assert qdq.lower(program, patterns=[InFloat()]).summary.endswith("these rescale in f32: maximum (1).")
