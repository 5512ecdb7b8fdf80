// RUN: qdq-opt %s -p qdq-lower | filecheck %s
// RUN: qdq-opt %s -p 'qdq-lower{integer-only=true}' -o %t
// RUN: filecheck %s --check-prefix=INTEGER < %t
// RUN: not grep f32 %t

!x = tensor<3x2x!quant.uniform<ui8:f32, 0.1:120>>
!w = tensor<2x2x!quant.uniform<i8:f32:1, {0.01, 0.03}>>
!r = tensor<3x2x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<3x2xf32>

// One accumulation and one rounding. The ReLU is the clamp's lower limit: the zero point.
// CHECK-LABEL: @dense
// CHECK: stablehlo.dot_general {{.*}} : (tensor<3x2xi8>, tensor<2x2xi8>) -> tensor<3x2xi32>
// CHECK-NOT: stablehlo.maximum
// CHECK: dense<-2.0{{0*}}e+01>
// CHECK: stablehlo.round_nearest_even
// CHECK-NOT: stablehlo.round_nearest_even
// CHECK: return
func.func @dense(%a: !x) -> !r {
  %weights = stablehlo.constant dense<[[0.5, -1.2], [0.73, 3.0]]> : tensor<2x2xf32>
  %w = stablehlo.uniform_quantize %weights : (tensor<2x2xf32>) -> !w
  %k = stablehlo.uniform_dequantize %w : (!w) -> tensor<2x2xf32>
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %product = stablehlo.dot_general %x, %k, contracting_dims = [1] x [0] : (!f, tensor<2x2xf32>) -> !f
  %bias = stablehlo.constant dense<[0.123, -4.5]> : tensor<2xf32>
  %biases = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<2xf32>) -> !f
  %sum = stablehlo.add %product, %biases : !f
  %zero = stablehlo.constant dense<0.0> : !f
  %relu = stablehlo.maximum %sum, %zero : !f
  %r = stablehlo.uniform_quantize %relu : (!f) -> !r
  return %r : !r
}

// CHECK-LABEL: @silu
// CHECK: stablehlo.logistic
// INTEGER-LABEL: @silu
// INTEGER-NOT: stablehlo.multiply
// INTEGER: "stablehlo.gather"{{.*}} : (tensor<256xi8>, tensor<3x2xi32>) -> tensor<3x2xi8>
// INTEGER-NEXT: return
func.func @silu(%a: !x) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %gate = stablehlo.logistic %x : !f
  %y = stablehlo.multiply %x, %gate : !f
  %r = stablehlo.uniform_quantize %y : (!f) -> !r
  return %r : !r
}
