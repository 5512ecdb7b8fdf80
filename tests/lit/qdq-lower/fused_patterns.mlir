// RUN: qdq-opt %s -p 'qdq-lower{integer-only}' --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t
// RUN: not grep f32 %t

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

// CHECK-LABEL: @sum
// CHECK-NOT:     stablehlo.gather
// CHECK:         stablehlo.shift_right_arithmetic
// CHECK:         %[[R:.*]] = stablehlo.convert {{.*}} -> tensor<2x4xi8>
// CHECK-NEXT:    return %[[R]]
func.func @sum(%a: !x, %b: !y) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %y = stablehlo.uniform_dequantize %b : (!y) -> !f
  %sum = stablehlo.add %x, %y : !f
  // WHY: qdq.sum: rescaled-sum
  %r = stablehlo.uniform_quantize %sum : (!f) -> !r
  return %r : !r
}

// -----

!x32 = tensor<2x4x!quant.uniform<i32:f32, 1.0e-6>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!coarse = tensor<2x!quant.uniform<i8:f32, 40.0>>

// CHECK-LABEL: @wide_sum
// CHECK:         applies stablehlo.add {{.*}} -> tensor<2xi64>
func.func @wide_sum(%a: !x32) -> !coarse {
  %x = stablehlo.uniform_dequantize %a : (!x32) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  // WHY: :[[# @LINE + 1]]:{{.*}}: exact-pool
  %sums = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %sums : (!v) -> !coarse
  return %r : !coarse
}

// -----

!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

// One sum counts the signs and the zeros, and one adds the logarithms.
// CHECK-LABEL: @product
// CHECK-COUNT-2: applies stablehlo.add {{.*}} -> tensor<2xi64>
func.func @product(%a: !y) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!y) -> !f
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: product-by-logarithms
  // WHY-NEXT: exact-pool declined: it multiplies
  %products = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %products : (!v) -> !rv
  return %r : !rv
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!c = tensor<4xf32>

// CHECK-LABEL: @table_for_each_channel
// CHECK:         %[[R:.*]] = "stablehlo.gather"{{.*}} : (tensor<1024xi8>, tensor<2x4xi32>) -> tensor<2x4xi8>
// CHECK-NEXT:    return %[[R]]
func.func @table_for_each_channel(%a: !x) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %rate = stablehlo.constant dense<[1.0, -2.0, 0.5, 3.0]> : !c
  %rates = stablehlo.broadcast_in_dim %rate, dims = [1] : (!c) -> !f
  %angle = stablehlo.multiply %x, %rates : !f
  %sine = stablehlo.sine %angle : !f
  // WHY: qdq.chain: chain-table
  %r = stablehlo.uniform_quantize %sine : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!x16 = tensor<2x4x!quant.uniform<i16:f32, 0.0002>>
!f = tensor<2x4xf32>
!b = tensor<2x4xi1>

// CHECK-LABEL: @mixed_storage
// CHECK:         stablehlo.compare LT, {{.*}} -> tensor<2x4xi1>
func.func @mixed_storage(%a: !x, %b: !x16) -> !b {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %y = stablehlo.uniform_dequantize %b : (!x16) -> !f
  // WHY: :[[# @LINE + 1]]:{{.*}}: compare-in-fixed-point
  %less = stablehlo.compare LT, %y, %x : (!f, !f) -> !b
  return %less : !b
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

// One division for each row, and none for each element.
// CHECK-LABEL: @softmax
// CHECK-NOT:     stablehlo.divide {{.*}} : tensor<2x4x
// CHECK:         stablehlo.divide {{.*}} : tensor<2xi64>
// CHECK-NOT:     stablehlo.divide
// CHECK:         return
func.func @softmax(%a: !x) -> !p {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %x, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 1]]:{{.*}}: integer-softmax
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

// Five steps of Newton's method and one reciprocal, for each row.
// CHECK-LABEL: @norm
// CHECK:         stablehlo.count_leading_zeros
// CHECK-COUNT-6: stablehlo.divide {{.*}} : tensor<2xi64>
// CHECK-NOT:     stablehlo.divide
// CHECK:         return
func.func @norm(%a: !x) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
  %normalized = stablehlo.multiply %x, %inverses : !f
  // WHY: qdq.norm: integer-norm
  %r = stablehlo.uniform_quantize %normalized : (!f) -> !r
  return %r : !r
}
