// RUN: qdq-opt %s --split-input-file --explain -p 'qdq-lower{target=%S/Inputs/small.toml}' -o %t 2>&1 | filecheck %s
// RUN: filecheck %s --check-prefix=OUTPUT < %t
// OUTPUT-NOT: {{xi64>|xf32>}}

!x = tensor<8x!quant.uniform<i8:f32, 0.1>>
!f = tensor<8xf32>
!y = tensor<8x!quant.uniform<i8:f32, 0.004:-128>>
func.func @softmax(%x: !x) -> !y {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> !f
  %1 = stablehlo.exponential %0 : !f
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0] : (!f, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<f32>) -> !f
  // CHECK: : chip-softmax
  %4 = stablehlo.divide %1, %3 : !f
  %5 = stablehlo.uniform_quantize %4 : (!f) -> !y
  return %5 : !y
}

// -----

!x = tensor<8x!quant.uniform<i8:f32, 0.1>>
!f = tensor<8xf32>
!y = tensor<8x!quant.uniform<i8:f32, 0.01>>
func.func @norm(%x: !x) -> !y {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %epsilon = stablehlo.constant dense<1.0e-3> : tensor<f32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> !f
  %1 = stablehlo.multiply %0, %0 : !f
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0] : (!f, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.add %2, %epsilon : tensor<f32>
  %4 = stablehlo.rsqrt %3 : tensor<f32>
  %5 = stablehlo.broadcast_in_dim %4, dims = [] : (tensor<f32>) -> !f
  // CHECK: : chip-norm
  %6 = stablehlo.multiply %0, %5 : !f
  %7 = stablehlo.uniform_quantize %6 : (!f) -> !y
  return %7 : !y
}

// -----

!a = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!b = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!r = tensor<!quant.uniform<i16:f32, 0.01>>
func.func @dot(%a: !a, %b: !b) -> !r {
  // CHECK: : chip-product
  %0 = stablehlo.dot %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!r = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
func.func @tanh(%a: !a) -> !r {
  // CHECK: : interpolated-table
  %0 = stablehlo.tanh %a : (!a) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!b = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!r = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
func.func @divide(%a: !a, %b: !b) -> !r {
  // CHECK: : long-division
  %0 = stablehlo.divide %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.1>>
!b = tensor<4x!quant.uniform<i8:f32, 0.3>>
!r = tensor<4xi1>
func.func @compare(%a: !a, %b: !b) -> !r {
  // CHECK: : long-comparison
  %0 = stablehlo.compare LT, %a, %b : (!a, !b) -> !r
  return %0 : !r
}
