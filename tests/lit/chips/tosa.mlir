// RUN: qdq-opt %s --explain -p 'qdq-lower{target=tosa}' -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: qdq-opt %t | grep -v tosa.const | filecheck %s

!x = tensor<2x4x!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<4x2x!quant.uniform<i8:f32:1, {0.25, 0.1}>>
!y = tensor<2x2x!quant.uniform<i8:f32, 1.0:-9>>

// A dense layer takes its zero points, its bias and its ReLU into three ops.
// WHY: : tosa-product
// CHECK: func.func @main(%arg0: tensor<2x4xi8>) -> tensor<2x2xi8>
// CHECK-NEXT: tosa.reshape
// CHECK-NEXT: tosa.conv2d
// CHECK-NEXT: tosa.rescale{{.*}}per_channel = true{{.*}} -> tensor<1x1x2x2xi8>
// CHECK-NEXT: tosa.clamp{{.*}}min_val = -9 : i8
// CHECK-NEXT: tosa.reshape
// CHECK-NEXT: return
func.func @main(%real: tensor<2x4xf32>) -> !y {
  %w = stablehlo.constant() {value = dense<[[1, 2], [3, 4], [5, 6], [7, 8]]> : tensor<4x2xi8>} : () -> !w
  %bias = stablehlo.constant dense<[[1.0, -2.0], [1.0, -2.0]]> : tensor<2x2xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<2x2xf32>
  %x = stablehlo.uniform_quantize %real : (tensor<2x4xf32>) -> !x
  %0 = stablehlo.uniform_dequantize %x : (!x) -> tensor<2x4xf32>
  %1 = stablehlo.uniform_dequantize %w : (!w) -> tensor<4x2xf32>
  %2 = stablehlo.dot %0, %1 : (tensor<2x4xf32>, tensor<4x2xf32>) -> tensor<2x2xf32>
  %3 = stablehlo.add %2, %bias : tensor<2x2xf32>
  %4 = stablehlo.maximum %3, %zero : tensor<2x2xf32>
  %5 = stablehlo.uniform_quantize %4 : (tensor<2x2xf32>) -> !y
  return %5 : !y
}
