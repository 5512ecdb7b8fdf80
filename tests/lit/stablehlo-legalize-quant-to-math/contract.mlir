// RUN: qdq-opt %s --split-input-file --verify-each -p stablehlo-legalize-quant-to-math | filecheck %s

!a = tensor<4x2x!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
!r = tensor<4x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
// CHECK-LABEL: @zero_point_terms_of_constant_weights_are_folded
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x2xi8>, tensor<2x2xi8>) -> tensor<4x2xi32>
// CHECK-NEXT:  stablehlo.constant dense<[-12, -18]> : tensor<2xi32>
// CHECK-NEXT:  stablehlo.broadcast_in_dim
// CHECK-NEXT:  stablehlo.add
// CHECK-NEXT:  return
func.func @zero_point_terms_of_constant_weights_are_folded(%a: !a) -> !r {
  %w = "stablehlo.constant"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> !w
  %y = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !r
  return %y : !r
}

// -----

!a = tensor<4x2x!quant.uniform<ui8:f32, 0.5:3>>
!b = tensor<2x2x!quant.uniform<ui8:f32, 0.5:100>>
!r = tensor<4x2x!quant.uniform<ui8:f32, 0.7>>
// CHECK-LABEL: @unsigned_operands_are_shifted
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x2xi8>, tensor<2x2xi8>) -> tensor<4x2xi32>
func.func @unsigned_operands_are_shifted(%a: !a, %b: !b) -> !r {
  %y = stablehlo.dot %a, %b : (!a, !b) -> !r
  return %y : !r
}

// -----

!a = tensor<4x?x!quant.uniform<i8:f32, 0.5>>
!b = tensor<?x2x!quant.uniform<i8:f32, 0.5>>
!r = tensor<4x2x!quant.uniform<i8:f32, 0.7>>
// CHECK-LABEL: @an_unbounded_sum_takes_i64
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x?xi8>, tensor<?x2xi8>) -> tensor<4x2xi64>
func.func @an_unbounded_sum_takes_i64(%a: !a, %b: !b) -> !r {
  %y = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %y : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i8:f32, 0.5:-7>>
!b = tensor<3x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x5x4x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @padding_holds_the_zero_point
// CHECK:       %[[ZERO:.*]] = stablehlo.constant dense<-7> : tensor<i8>
// CHECK:       stablehlo.pad %arg0, %[[ZERO]], low = [0, 1, 0], high = [0, 1, 0]
// CHECK:       stablehlo.convolution{{.*}} : (tensor<1x7x2xi8>, tensor<3x2x4xi8>) -> tensor<1x5x4xi32>
func.func @padding_holds_the_zero_point(%a: !a, %b: !b) -> !r {
  %y = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %y : !r
}

// -----

!w = tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
// CHECK-LABEL: @weights_stay_integers_and_scales_come_last
// CHECK:       stablehlo.constant dense<{{.*}}> : tensor<2x2xi8>
// CHECK:       stablehlo.dot_general {{.*}} -> tensor<4x2xf32>
// CHECK:       stablehlo.multiply
// CHECK-NEXT:  return
func.func @weights_stay_integers_and_scales_come_last(%a: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %w = "stablehlo.constant"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> !w
  %y = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (tensor<4x2xf32>, !w) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
