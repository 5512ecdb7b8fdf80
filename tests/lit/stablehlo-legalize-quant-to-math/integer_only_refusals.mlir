// RUN: qdq-opt %s --split-input-file --verify-diagnostics -p 'stablehlo-legalize-quant-to-math{integer-only}'

!a = tensor<2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
!b = tensor<2x!quant.uniform<i8:f32, 0.5:3>>
!f = tensor<2xf32>
func.func @no_table_for_each_channel(%a: !a, %b: !b) -> !b {
  %r = "qdq.mixed"(%a, %b) ({
  ^bb0(%x: !a, %y: !b):
    %u = stablehlo.uniform_dequantize %x : (!a) -> !f
    %v = stablehlo.uniform_dequantize %y : (!b) -> !f
    // expected-error @+1 {{table: a type is quantized per axis}}
    %w = stablehlo.power %u, %v : !f
    %z = stablehlo.uniform_quantize %w : (!f) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<*x!quant.uniform<i8:f32, 0.5>>
// expected-error @+1 {{pass-stored: tensor<*x!quant.uniform<i8:f32, 0.5>> is not a ranked tensor of a uniform quantized type}}
func.func private @an_unranked_tensor(!a)

// -----

!a = tensor<4x!quant.uniform<i32:f32, 0.5:3>>
func.func @divide_of_wide_operands(%a: !a, %b: !a) -> !a {
  // expected-error @+1 {{fixed-point-quotient: 32-bit operands leave the quotient too few bits}}
  %r = stablehlo.divide %a, %b : (!a, !a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i32:f32, 0.5:3>>
func.func @there_is_no_fallback(%a: !a) -> !a {
  // expected-error @+1 {{qdq-fallback: integer-only allows no float}}
  %r = stablehlo.sine %a : (!a) -> !a
  return %r : !a
}

// -----

!x = tensor<4xf32>
!r = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
func.func @quantize_of_a_constant() -> !r {
  // expected-error @+1 {{stablehlo.constant computes in f32, which integer-only forbids}}
  %x = stablehlo.constant dense<1.0> : !x
  // expected-error @+1 {{reads a float that is not an argument, which integer-only forbids}}
  %r = stablehlo.uniform_quantize %x : (!x) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!x = tensor<4xf32>
func.func @dequantize_inside(%a: !a) -> !a {
  // expected-error @+1 {{gives a float that is not a result, which integer-only forbids}}
  %r = stablehlo.uniform_dequantize %a : (!a) -> !x
  // expected-error @+1 {{reads a float that is not an argument}}
  %y = stablehlo.uniform_quantize %r : (!x) -> !a
  return %y : !a
}
