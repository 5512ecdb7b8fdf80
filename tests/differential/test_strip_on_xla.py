"""A stripped program gives on XLA the real values that the quantized one stood for."""

import numpy as np

from support import xla
from support.graph import count, transform

WIDE = "!quant.uniform<i16:f32, 0.0001:100>"


def fake_quantized(element, real="f32"):
    return f"""func.func @main(%x: tensor<2x2x{real}>) -> tensor<2x2x{real}> {{
      %0 = stablehlo.uniform_quantize %x : (tensor<2x2x{real}>) -> tensor<2x2x{element}>
      %1 = stablehlo.uniform_dequantize %0 : (tensor<2x2x{element}>) -> tensor<2x2x{real}>
      return %1 : tensor<2x2x{real}>
    }}"""


def test_a_pair_becomes_a_clamp_or_nothing():
    source, x = fake_quantized(WIDE), np.array([[-9, 0.12345678], [9, 1]], np.float32)
    np.testing.assert_allclose(xla.run(transform(source, "qdq-strip"), x)[0], [[-3.2868, x[0, 1]], [3.2667, 1]], 1e-6)
    assert "stablehlo" not in transform(source, "qdq-strip{clamp=false}")
    assert count(transform(source, "qdq-strip{bits=8}"), "uniform_quantize") == 1


def test_each_channel_keeps_its_own_range():
    output = transform(fake_quantized("!quant.uniform<ui16:f32:1, {0.001, 0.0001:65535}>"), "qdq-strip")
    np.testing.assert_allclose(xla.run(output, [[99.0, 99], [-99, -99]])[0], [[65.535, 0], [0, -6.5535]], 1e-6)


def test_a_range_beyond_f16_is_computed_in_f32():
    small, large = (f"tensor<2x!quant.uniform<i16:f16, {scale}>>" for scale in (0.03125, 32.0))
    source = f"""func.func @main(%x: tensor<2xf16>) -> tensor<2xf16> {{
      %0 = stablehlo.uniform_quantize %x : (tensor<2xf16>) -> {small}
      %1 = stablehlo.multiply %0, %0 : ({small}, {small}) -> {large}
      %2 = stablehlo.divide %1, %0 : ({large}, {small}) -> {small}
      %3 = stablehlo.uniform_dequantize %2 : ({small}) -> tensor<2xf16>
      %4 = stablehlo.add %3, %x : tensor<2xf16>
      return %4 : tensor<2xf16>
    }}"""
    np.testing.assert_array_equal(xla.run(transform(source, "qdq-strip"), [1000.0, -300])[0], [2000, -600])


def test_a_comparison_of_stored_integers_becomes_one_of_floats():
    source = f"""func.func @main(%a: tensor<2x{WIDE}>, %b: tensor<2x{WIDE}>) -> tensor<2xi1> {{
      %0 = stablehlo.compare LT, %a, %b, SIGNED : (tensor<2x{WIDE}>, tensor<2x{WIDE}>) -> tensor<2xi1>
      return %0 : tensor<2xi1>
    }}"""
    output = transform(transform(source, "qdq-strip"), "stablehlo-legalize-quant-to-math")
    assert xla.run(output, [-5, 9], [3, 3])[0].tolist() == [1, 0]
