// RUN: qdq-opt %s --split-input-file -p qdq-strip | filecheck %s

// CHECK-LABEL: @a_pair_with_movement_between
// CHECK-NEXT:    stablehlo.constant dense<-8.192000e+03>
// CHECK-NEXT:    stablehlo.constant dense<8.191750e+03>
// CHECK-NEXT:    stablehlo.clamp
// CHECK-NEXT:    stablehlo.reshape
// CHECK-NEXT:    stablehlo.slice
// CHECK-NEXT:    return
!e = !quant.uniform<i16:f32, 0.25>
func.func @a_pair_with_movement_between(%x: tensor<2x2xf32>) -> tensor<3xf32> {
  %0 = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> tensor<2x2x!e>
  %1 = stablehlo.reshape %0 : (tensor<2x2x!e>) -> tensor<4x!e>
  %2 = stablehlo.slice %1 [0:3] : (tensor<4x!e>) -> tensor<3x!e>
  %3 = stablehlo.uniform_dequantize %2 : (tensor<3x!e>) -> tensor<3xf32>
  return %3 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @wide_weights_meet_narrow_values
// CHECK-NEXT:    %[[W:.*]] = stablehlo.constant dense<[2.500000e+02, -5.000000e-01]> : tensor<2xf32>
// CHECK-NEXT:    %[[X:.*]] = stablehlo.uniform_dequantize %arg0
// CHECK-NEXT:    %[[Y:.*]] = stablehlo.multiply %[[X]], %[[W]] : tensor<2xf32>
// CHECK-NEXT:    stablehlo.uniform_quantize %[[Y]]
// CHECK-NEXT:    return
!wide = tensor<2x!quant.uniform<i16:f32, 0.25>>
!narrow = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @wide_weights_meet_narrow_values(%x: !narrow) -> !narrow {
  %w = "stablehlo.constant"() <{value = dense<[1000, -2]> : tensor<2xi16>}> : () -> !wide
  %0 = stablehlo.uniform_dequantize %w : (!wide) -> tensor<2xf32>
  %1 = stablehlo.uniform_dequantize %x : (!narrow) -> tensor<2xf32>
  %2 = stablehlo.multiply %1, %0 : tensor<2xf32>
  %3 = stablehlo.uniform_quantize %2 : (tensor<2xf32>) -> !narrow
  return %3 : !narrow
}

// -----

// CHECK-LABEL: @f32_meets_f16
// CHECK-NEXT:    stablehlo.convert %arg0 : (tensor<2xf16>) -> tensor<2xf32>
// CHECK-NOT:     !quant
// CHECK:         stablehlo.clamp {{.*}}tensor<2xf32>
// CHECK-NEXT:    %[[BACK:.*]] = stablehlo.convert {{.*}} -> tensor<2xf16>
// CHECK-NEXT:    stablehlo.add %[[BACK]], %arg0 : tensor<2xf16>
!q = tensor<2x!quant.uniform<i16:f16, 4.0>>
func.func @f32_meets_f16(%x: tensor<2xf16>) -> tensor<2xf16> {
  %0 = stablehlo.uniform_quantize %x : (tensor<2xf16>) -> !q
  %1 = stablehlo.uniform_dequantize %0 : (!q) -> tensor<2xf16>
  %2 = stablehlo.add %1, %x : tensor<2xf16>
  return %2 : tensor<2xf16>
}
