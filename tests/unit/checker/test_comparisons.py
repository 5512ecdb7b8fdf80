"""A comparison of a dequantized value with a constant sees the float that the dequantize gives."""

import pytest

import qdq

ONE_255TH = "0.003921568859368563"
"""The `f32` nearest to 1/255. Times 255 it is 1 in `f32`, and 1.00000006 in `f64`."""


def source(direction, scale, constant="1.0", step=None):
    operand = "%y" if step else "%x"
    line = f"%y = stablehlo.{step} %x : tensor<2xf32>" if step else ""
    type = f"tensor<2x!quant.uniform<i8:f32, {scale}:-128>>"
    return f"""func.func @main(%q: {type}) -> tensor<2xi1> {{
      %x = stablehlo.uniform_dequantize %q : ({type}) -> tensor<2xf32>
      {line}
      %c = stablehlo.constant dense<{constant}> : tensor<2xf32>
      %r = stablehlo.compare {direction}, {operand}, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
      return %r : tensor<2xi1>
    }}"""


def on_stored(direction, stored):
    return f"""func.func @main(%q: tensor<2xi8>) -> tensor<2xi1> {{
      %c = stablehlo.constant dense<{stored}> : tensor<2xi8>
      %r = stablehlo.compare {direction}, %q, %c : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi1>
      return %r : tensor<2xi1>
    }}"""


NEVER, ALWAYS = on_stored("GT", 127), on_stored("LE", 127)


@pytest.mark.parametrize(
    ("direction", "in_f64"), [("EQ", NEVER), ("NE", ALWAYS), ("LE", on_stored("LT", 127)), ("GT", on_stored("EQ", 127))]
)
def test_the_answer_of_f32_is_right_and_that_of_f64_is_wrong(direction, in_f64):
    assert qdq.check(source(direction, ONE_255TH), on_stored(direction, 127)).verdicts[0].status == "proved"
    (failure,) = qdq.check(source(direction, ONE_255TH), in_f64).failures
    assert "arg0 = 127" in str(failure)


@pytest.mark.parametrize("lowered", [on_stored("EQ", -119), NEVER])
def test_a_scale_may_be_rounded_to_f32_first_or_not(lowered):
    """Nine times 0.1 rounds to the `f32` 0.9, and nine times the `f32` 0.1 to the one above."""
    assert qdq.check(source("EQ", "0.1", "0.9"), lowered).passed


@pytest.mark.parametrize(("lowered", "passes"), [(on_stored("EQ", 127), True), (NEVER, True), (ALWAYS, False)])
def test_after_arithmetic_a_value_within_the_slack_may_be_equal_or_not(lowered, passes):
    assert qdq.check(source("EQ", ONE_255TH, step="sqrt"), lowered).passed == passes
