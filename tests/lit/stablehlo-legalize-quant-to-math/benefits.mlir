// RUN: qdq-opt %s --split-input-file --verify-each -p stablehlo-legalize-quant-to-math | filecheck %s
// RUN: qdq-opt %s --split-input-file --explain -p stablehlo-legalize-quant-to-math 2>&1 >/dev/null | filecheck %s --check-prefix=WHY

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @tan_falls_back
// CHECK:       stablehlo.convert %arg0 : (tensor<4xi8>) -> tensor<4xf32>
// CHECK:       stablehlo.tan {{.*}} : tensor<4xf32>
// CHECK:       stablehlo.clamp
// CHECK:       stablehlo.round_nearest_even
// CHECK:       stablehlo.convert {{.*}} -> tensor<4xi8>
// WHY:         stablehlo.tan{{.*}}qdq-fallback
func.func @tan_falls_back(%x: !q) -> !q {
  %y = stablehlo.tan %x : !q
  return %y : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @maximum_over_equal_parameters
// CHECK-NEXT:  %0 = stablehlo.maximum %arg0, %arg1 : tensor<4xi8>
// CHECK-NEXT:  return %0
// WHY:         stablehlo.maximum{{.*}}choose-stored
func.func @maximum_over_equal_parameters(%a: !q, %b: !q) -> !q {
  %y = stablehlo.maximum %a, %b : !q
  return %y : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:3>>
// CHECK-LABEL: @maximum_over_unequal_parameters
// CHECK:       stablehlo.maximum {{.*}} : tensor<4xf32>
// WHY:         stablehlo.maximum{{.*}}qdq-fallback
// WHY-NEXT:    choose-stored{{.*}}the parameters differ: i8 with scale 0.5 and zero point 3 and i8 with scale 0.3
func.func @maximum_over_unequal_parameters(%a: !q, %b: !r) -> !q {
  %y = stablehlo.maximum %a, %b : (!q, !r) -> !q
  return %y : !q
}

// -----

!a = tensor<2x8x!quant.uniform<i32:f32, 0.5>>
!b = tensor<8x3x!quant.uniform<i32:f32, 0.25>>
!r = tensor<2x3x!quant.uniform<i32:f32, 4.0>>
// CHECK-LABEL: @dot_past_i64_falls_back
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<2x8xf32>, tensor<8x3xf32>) -> tensor<2x3xf32>
// WHY:         stablehlo.dot_general{{.*}}qdq-fallback
// WHY-NEXT:    to-contract{{.*}}the sum may not fit i64
func.func @dot_past_i64_falls_back(%a: !a, %b: !b) -> !r {
  %y = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %y : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i32:f32, 0.5>>
!b = tensor<3x2x4x!quant.uniform<i32:f32, 0.25>>
!r = tensor<1x3x4x!quant.uniform<i32:f32, 4.0>>
// CHECK-LABEL: @convolution_past_i64_falls_back
// CHECK:       stablehlo.convolution{{.*}} : (tensor<1x5x2xf32>, tensor<3x2x4xf32>) -> tensor<1x3x4xf32>
// WHY:         stablehlo.convolution{{.*}}qdq-fallback
func.func @convolution_past_i64_falls_back(%a: !a, %b: !b) -> !r {
  %y = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %y : !r
}

// -----

!q = tensor<4x!quant.uniform<i8:f16, 0.5>>
// CHECK-LABEL: @the_fallback_is_never_narrower_than_f32
// CHECK:       stablehlo.tanh {{.*}} : tensor<4xf32>
func.func @the_fallback_is_never_narrower_than_f32(%x: !q) -> !q {
  %y = stablehlo.tanh %x : !q
  return %y : !q
}
