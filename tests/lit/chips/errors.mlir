// RUN: qdq-opt %s --split-input-file --verify-diagnostics -p 'qdq-lower{target=%S/Inputs/small.toml}' -o %t

!x = tensor<40000x!quant.uniform<i8:f32, 0.1>>
!f = tensor<40000xf32>
!y = tensor<40000x!quant.uniform<i8:f32, 0.004>>
func.func @softmax(%x: !x) -> !y {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> !f
  %1 = stablehlo.exponential %0 : !f
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0] : (!f, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<f32>) -> !f
  // expected-error @+1 {{chip-softmax: a row has a dynamic size, or more than 32,767 elements}}
  %4 = stablehlo.divide %1, %3 : !f
  %5 = stablehlo.uniform_quantize %4 : (!f) -> !y
  return %5 : !y
}

// -----

!x = tensor<40000x!quant.uniform<i8:f32, 0.1>>
!f = tensor<40000xf32>
!y = tensor<40000x!quant.uniform<i8:f32, 0.01>>
func.func @norm(%x: !x) -> !y {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %epsilon = stablehlo.constant dense<1.0e-3> : tensor<f32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> !f
  %1 = stablehlo.multiply %0, %0 : !f
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0] : (!f, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.add %2, %epsilon : tensor<f32>
  %4 = stablehlo.rsqrt %3 : tensor<f32>
  %5 = stablehlo.broadcast_in_dim %4, dims = [] : (tensor<f32>) -> !f
  %6 = stablehlo.multiply %0, %5 : !f
  // expected-error @+1 {{chip-norm: a row of 40,000 elements of i8 is too long for 32 bits}}
  %7 = stablehlo.uniform_quantize %6 : (!f) -> !y
  return %7 : !y
}

// -----

!x = tensor<8x!quant.uniform<i8:f32, 1.0e-12>>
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
  %6 = stablehlo.multiply %0, %5 : !f
  // expected-error @+1 {{chip-norm: epsilon is too large beside the steps of the operand}}
  %7 = stablehlo.uniform_quantize %6 : (!f) -> !y
  return %7 : !y
}

// -----

!a = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!r = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
func.func @floor(%a: !a) -> !r {
  // expected-error @+1 {{interpolated-table: 512 straight pieces are 9,922 steps off the function; table: it would have 65,536 entries, and the chip's tables have 513}}
  %0 = stablehlo.floor %a : (!a) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.1>>
!b = tensor<4x!quant.uniform<i8:f32, 0.1>>
!r = tensor<4x!quant.uniform<i8:f32, 0.1>>
func.func @power(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{interpolated-table: it is no function of one 16-bit value}}
  %0 = stablehlo.power %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<i16:f32, 1.0e-4>>
!r = tensor<4xi1>
func.func @is_finite(%a: !a) -> !r {
  // expected-error @+1 {{the result is not quantized per tensor in up to 16 bits}}
  %0 = stablehlo.is_finite %a : (!a) -> !r
  return %0 : !r
}

// -----

!x = tensor<2x!quant.uniform<i16:f32, 1.0e-4>>
func.func @by_channel(%x: !x) -> !x {
  %slopes = stablehlo.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> tensor<2xf32>
  %1 = stablehlo.multiply %0, %slopes : tensor<2xf32>
  %2 = stablehlo.tanh %1 : tensor<2xf32>
  // expected-error @+1 {{interpolated-table: the function varies by channel}}
  %3 = stablehlo.uniform_quantize %2 : (tensor<2xf32>) -> !x
  return %3 : !x
}

// -----

!a = tensor<4x!quant.uniform<i32:f32, 0.3>>
!b = tensor<4x!quant.uniform<i32:f32, 0.3>>
!r = tensor<4x!quant.uniform<i32:f32, 0.7>>
func.func @add(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{which 32 bits cannot sum precisely enough}}
  %0 = stablehlo.add %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<200000x!quant.uniform<i8:f32, 0.1>>
!b = tensor<200000x!quant.uniform<i8:f32, 0.1>>
!r = tensor<!quant.uniform<i8:f32, 9.0>>
func.func @dot(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{chip-product: a sum of up to 200,000 products may not fit 32 bits}}
  %0 = stablehlo.dot %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4xi16>
!b = tensor<4xi16>
!r = tensor<i32>
func.func @dot(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{multiplies i16 by i16, and the chip has only i8*i8}}
  %0 = stablehlo.dot %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4x!quant.uniform<ui16:f32, 0.1>>
!b = tensor<4x!quant.uniform<ui16:f32, 0.1>>
!r = tensor<4x!quant.uniform<ui16:f32, 9.0>>
func.func @multiply(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{a term of its rescale may reach 4.29e+09, and a rescale takes 32 bits}}
  %0 = stablehlo.multiply %a, %b : (!a, !b) -> !r
  return %0 : !r
}

// -----

!a = tensor<4xf32>
!r = tensor<4x!quant.uniform<i32:f32, 0.1>>
func.func @quantize(%a: !a) -> !r {
  // expected-error @+1 {{to a stablehlo.convert that computes in i64, and the chip's widest integer has 32 bits}}
  %0 = stablehlo.uniform_quantize %a : (!a) -> !r
  return %0 : !r
}

// -----

!a = tensor<4xi64>
!r = tensor<4xi64>
func.func @popcnt(%a: !a) -> !r {
  // expected-error @+1 {{needs all of its 64 bits, and the chip's widest integer has 32 bits}}
  %0 = stablehlo.popcnt %a : (!a) -> !r
  return %0 : !r
}

// -----

func.func @large() -> tensor<4xi64> {
  // expected-error @+1 {{holds a 64-bit number}}
  %0 = stablehlo.constant dense<5000000000> : tensor<4xi64>
  return %0 : tensor<4xi64>
}

// -----

!x = tensor<8x!quant.uniform<i32:f32, 0.1>>
!f = tensor<8xf32>
!y = tensor<8x!quant.uniform<i8:f32, 0.004>>
func.func @softmax(%x: !x) -> !y {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.uniform_dequantize %x : (!x) -> !f
  %1 = stablehlo.exponential %0 : !f
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0] : (!f, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<f32>) -> !f
  // expected-error @+1 {{the scores and their masks do not fit i32}}
  %4 = stablehlo.divide %1, %3 : !f
  %5 = stablehlo.uniform_quantize %4 : (!f) -> !y
  return %5 : !y
}
