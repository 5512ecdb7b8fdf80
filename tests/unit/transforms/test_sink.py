import numpy as np
import pytest

from support.graph import assert_same_bits, transform

STORED = np.array([[-128, 127, 3, -7], [-90, -100, -120, 55]], np.int8)


def pooling(initial, window, element="i8:f32, 0.1:3", shape="2x4", reducer="maximum"):
    real = element.partition(":")[2].partition(",")[0].partition(":")[0]
    q, x, y, s = (
        f"tensor<{shape}x!quant.uniform<{element}>>",
        *(f"tensor<{d}{real}>" for d in (f"{shape}x", "?x?x", "")),
    )
    return f"""func.func @main(%q: {q}) -> {y} {{
      %x = stablehlo.uniform_dequantize %q : ({q}) -> {x}
      %initial = stablehlo.constant dense<{initial}> : {s}
      %y = "stablehlo.reduce_window"(%x, %initial) <{{window_dimensions = array<i64: 1, 2>, {window}}}> ({{
      ^bb0(%a: {s}, %b: {s}):
        %c = stablehlo.{reducer} %a, %b : {s}
        stablehlo.return %c : {s}
      }}) : ({x}, {s}) -> {y}
      return %y : {y}
    }}"""


def padding(low, high):
    return f"padding = dense<[[0, 0], [{low}, {high}]]> : tensor<2x2xi64>"


LOWEST = "0xFF800000"


@pytest.mark.parametrize(
    ("source", "sinks"),
    [
        pytest.param(pooling(LOWEST, padding(1, 1)), True, id="padded"),
        pytest.param(pooling(LOWEST, padding(0, 1), shape="?x?"), True, id="dynamic"),
        pytest.param(pooling("0.0", padding(2, 2)), True, id="starts-at-zero"),
        pytest.param(pooling(LOWEST, padding(2, 0)), False, id="a-window-of-padding"),
        pytest.param(pooling(LOWEST, "base_dilations = array<i64: 1, 3>"), False, id="a-window-of-holes"),
        pytest.param(pooling("0.123", padding(0, 0)), False, id="starts-between-steps"),
        pytest.param(pooling("0.0", padding(0, 0), reducer="add"), False, id="sum"),
        pytest.param(pooling(LOWEST, padding(0, 0), element="i8:f32:0, {0.1, 0.2}"), False, id="per-axis"),
        pytest.param(pooling("0xFF80", padding(0, 0), element="i8:bf16, 0.1:3"), False, id="too-few-digits"),
    ],
)
def test_max_pooling(source, sinks):
    output = transform(source, "qdq-sink-dequantize")
    assert (output.index("uniform_dequantize") > output.index("reduce_window")) is sinks
    assert_same_bits(source, output, STORED)


def test_a_maximum_stays_after_a_convert_that_overflows_to_nan():
    """-1000 is NaN in this type, and so is the maximum, though its integer is the least."""
    source = """
    !q = tensor<2x!quant.uniform<i8:f32, 10.0>>
    !narrow = tensor<2xf8E4M3FN>
    !scalar = tensor<f8E4M3FN>
    func.func @main(%q: !q) -> !scalar {
      %zero = stablehlo.constant dense<0.0> : !scalar
      %0 = stablehlo.uniform_dequantize %q : (!q) -> tensor<2xf32>
      %1 = stablehlo.convert %0 : (tensor<2xf32>) -> !narrow
      %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.maximum across dimensions = [0]
        : (!narrow, !scalar) -> !scalar
      return %2 : !scalar
    }"""
    assert_same_bits(source, transform(source, "qdq-sink-dequantize"), np.array([-100, 1], np.int8))
