// RUN: qdq-opt %s -p qdq-expand-tan | filecheck %s

// CHECK-LABEL: @float
// CHECK-NEXT:    %0 = stablehlo.sine %arg0
// CHECK-NEXT:    %1 = stablehlo.cosine %arg0
// CHECK-NEXT:    stablehlo.divide %0, %1
func.func @float(%x: tensor<?xf32>) -> tensor<?xf32> {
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
