// RUN: qdq-opt %s -p qdq-expand-tan --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

// CHECK-LABEL: @sine_over_cosine
// CHECK-NEXT:    %0 = stablehlo.sine %arg0
// CHECK-NEXT:    %1 = stablehlo.cosine %arg0
// CHECK-NEXT:    stablehlo.divide %0, %1
func.func @sine_over_cosine(%x: tensor<?xf32>) -> tensor<?xf32> {
  // WHY: :[[# @LINE + 1]]:{{.*}}: sine-over-cosine
  %0 = stablehlo.tan %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @quantized
// CHECK-NEXT:    stablehlo.uniform_dequantize
// CHECK-NEXT:    stablehlo.sine {{.*}} : tensor<4xf32>
// CHECK-NEXT:    stablehlo.cosine {{.*}} : tensor<4xf32>
// CHECK-NEXT:    stablehlo.divide {{.*}} : tensor<4xf32>
// CHECK-NEXT:    stablehlo.uniform_quantize
func.func @quantized(%x: tensor<4x!quant.uniform<i8:f32, 0.01>>) -> tensor<4x!quant.uniform<i8:f32, 0.01>> {
  %0 = stablehlo.tan %x : tensor<4x!quant.uniform<i8:f32, 0.01>>
  return %0 : tensor<4x!quant.uniform<i8:f32, 0.01>>
}

// CHECK-LABEL: @of_chlo_only_tan_is_expanded
// CHECK:         stablehlo.divide
// CHECK-NEXT:    chlo.erf
func.func @of_chlo_only_tan_is_expanded(%x: tensor<4xf32>) -> tensor<4xf32> {
  // WHY: :[[# @LINE + 1]]:{{.*}}: sine-over-cosine
  %0 = "chlo.tan"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sine-over-cosine declined: it is no tan
  %1 = "chlo.erf"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
