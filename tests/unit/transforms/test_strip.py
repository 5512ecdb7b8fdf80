import numpy as np
import pytest

from qdq_dialect.core.errors import Error
from qdq_passes.transforms.strip import Strip
from support import xla
from support.graph import count, floats, interpret, transform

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


def assert_close(source, output, *arguments, atol):
    for want, got in zip(interpret(source, *arguments), interpret(output, *arguments), strict=True):
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got.astype(float), want.astype(float), atol=atol)


def test_narrow_weights_and_accumulators_stay():
    x, w = f"tensor<2x2x{WIDE}>", "tensor<2x2x!quant.uniform<i8:f32, 0.01>>"
    total, start = (f"tensor<{shape}!quant.uniform<i32:f32, 0.001>>" for shape in ("2x", ""))
    source = f"""func.func @main(%x: tensor<2x2xf32>) -> {total} {{
      %w = "stablehlo.constant"() <{{value = dense<[[10, -20], [127, 3]]> : tensor<2x2xi8>}}> : () -> {w}
      %zero = "stablehlo.constant"() <{{value = dense<100> : tensor<i16>}}> : () -> tensor<{WIDE}>
      %0 = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> {x}
      %1 = stablehlo.uniform_dequantize %0 : ({x}) -> tensor<2x2xf32>
      %2 = stablehlo.dot_general %1, %w, contracting_dims = [1] x [0] : (tensor<2x2xf32>, {w}) -> tensor<2x2xf32>
      %3 = stablehlo.uniform_quantize %2 : (tensor<2x2xf32>) -> {x}
      %4 = stablehlo.reduce(%3 init: %zero) across dimensions = [1] : ({x}, tensor<{WIDE}>) -> {total}
        reducer(%a: {start}, %b: {start}) {{
          %c = stablehlo.add %a, %b : {start}
          stablehlo.return %c : {start}
        }}
      return %4 : {total}
    }}"""
    output = transform(source, "qdq-strip")
    assert "i16" not in output and w in output and start in output
    assert_close(source, output, floats(2, 2), atol=1)


def test_loops_compute_in_float_and_calls_keep_their_signatures():
    q, n = f"tensor<3x{WIDE}>", "tensor<i32>"
    source = f"""func.func @main(%x: {q}, %n: {n}) -> {q} {{
      %one = stablehlo.constant dense<1> : {n}
      %r:2 = stablehlo.while(%a = %x, %i = %n) : {q}, {n}
      cond {{
        %c = stablehlo.compare GE, %i, %one : ({n}, {n}) -> tensor<i1>
        stablehlo.return %c : tensor<i1>
      }} do {{
        %b = func.call @double(%a) : ({q}) -> {q}
        %s = stablehlo.add %b, %a : {q}
        %j = stablehlo.subtract %i, %one : {n}
        stablehlo.return %s, %j : {q}, {n}
      }}
      return %r#0 : {q}
    }}
    func.func private @double(%x: {q}) -> {q} {{
      %0 = stablehlo.add %x, %x : {q}
      return %0 : {q}
    }}"""
    output = transform(source, "qdq-strip")
    assert f"@main(%arg0: {q}, %arg1: {n}) -> {q}" in output and f"@double(%arg0: {q}) -> {q}" in output
    assert not [line for line in output.splitlines() if "i16" in line and ("add" in line or "while" in line)]
    assert_close(source, output, np.array([-30000, 250, 3000], np.int16), np.int32(2), atol=0)


def test_a_width_that_no_type_has():
    with pytest.raises(Error, match="no quantized type has 12 bits"):
        Strip(bits=12)


def test_a_comparison_of_stored_integers_becomes_one_of_floats():
    source = f"""func.func @main(%a: tensor<2x{WIDE}>, %b: tensor<2x{WIDE}>) -> tensor<2xi1> {{
      %0 = stablehlo.compare LT, %a, %b, SIGNED : (tensor<2x{WIDE}>, tensor<2x{WIDE}>) -> tensor<2xi1>
      return %0 : tensor<2xi1>
    }}"""
    output = transform(transform(source, "qdq-strip"), "stablehlo-legalize-quant-to-math")
    assert xla.run(output, [-5, 9], [3, 3])[0].tolist() == [1, 0]


def test_select_and_scatter_of_bytes_keeps_its_wide_accumulator():
    source = f"""
    !b = !quant.uniform<i8:f32, 0.0001>
    !w = {WIDE}
    func.func @main(%x: tensor<2x!b>, %source: tensor<1x!b>, %zero: tensor<!b>) -> tensor<2x!w> {{
      %0 = "stablehlo.select_and_scatter"(%x, %source, %zero) <{{window_dimensions = array<i64: 2>}}> ({{
      ^bb0(%a: tensor<!b>, %b: tensor<!b>):
        %first = stablehlo.compare GE, %a, %b : (tensor<!b>, tensor<!b>) -> tensor<i1>
        stablehlo.return %first : tensor<i1>
      }}, {{
      ^bb0(%a: tensor<!w>, %b: tensor<!w>):
        %sum = stablehlo.add %a, %b : tensor<!w>
        stablehlo.return %sum : tensor<!w>
      }}) : (tensor<2x!b>, tensor<1x!b>, tensor<!b>) -> tensor<2x!w>
      return %0 : tensor<2x!w>
    }}"""
    assert interpret(transform(source, "qdq-strip"), [1, 2], [7], 0)[0].tolist() == [100, 107]
