// RUN: qdq-opt %s -p qdq-lower --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: not grep -E '"qdq|!quant' %t

// Valid fused ops that grouping never makes. Their patterns decline, and their regions are lowered op by op.

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!x32 = tensor<2x4x!quant.uniform<i32:f32, 1.0e-6>>
!f = tensor<2x4xf32>

func.func @chain_of_32_bits(%arg0: !x32) -> !r {
  // WHY: chain-table declined: its operands have 32 bits, and a table takes at most 16
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x32):
    %x = stablehlo.uniform_dequantize %a : (!x32) -> !f
    %sine = stablehlo.sine %x : !f
    %r = stablehlo.uniform_quantize %sine : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x32) -> !r
  return %0 : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @chain_of_an_unknown_function(%arg0: !x) -> !r {
  // WHY: chain-table declined: my.function is no elementwise function that is known
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = "my.function"(%x) : (!f) -> !f
    %r = stablehlo.uniform_quantize %y : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return %0 : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!f = tensor<2x4xf32>

func.func @mixed_with_a_float_result(%arg0: !x, %arg1: !y) -> !f {
  // WHY: as-quantized-op declined: a quantized op gives no float
  %0 = "qdq.mixed"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %z = stablehlo.divide %x, %y : !f
    stablehlo.return %z : !f
  }) : (!x, !y) -> !f
  return %0 : !f
}
