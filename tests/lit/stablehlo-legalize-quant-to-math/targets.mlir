// RUN: qdq-opt %s --split-input-file --verify-each -p 'qdq-lower{target=xla-cpu}' | filecheck %s --check-prefixes=CHECK,XLA
// RUN: qdq-opt %s --split-input-file --verify-each -p 'qdq-lower{target=iree-cpu}' | filecheck %s --check-prefixes=CHECK,IREE

!q = tensor<4x!quant.uniform<i8:f32, 0.05:3>>
// CHECK-LABEL: @a_chain_of_unary_ops_is_one_table
// CHECK-NOT:   f32
// CHECK:       stablehlo.gather{{.*}}tensor<256xi8>
// CHECK-NEXT:  return
func.func @a_chain_of_unary_ops_is_one_table(%x: !q) -> !q {
  %y = stablehlo.tan %x : !q
  %z = stablehlo.logistic %y : !q
  return %z : !q
}

// -----

!x = tensor<1x4x6x6x!quant.uniform<i8:f32, 0.5:-7>>
!w = tensor<4x4x3x3x!quant.uniform<i8:f32, 0.25>>
// CHECK-LABEL: @one_layout_through_two_convolutions
// CHECK:       stablehlo.transpose %arg0, dims = [0, 2, 3, 1]
// CHECK-NOT:   stablehlo.transpose
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<36x36xi8>, tensor<36x4xi8>) -> tensor<36x4xi32>
// CHECK-NOT:   stablehlo.transpose
// CHECK:       stablehlo.dot_general
// CHECK:       stablehlo.transpose {{.*}} -> tensor<1x4x6x6xi8>
// CHECK-NEXT:  return
func.func @one_layout_through_two_convolutions(%x: !x) -> !x {
  %w = "stablehlo.constant"() <{value = dense<3> : tensor<4x4x3x3xi8>}> : () -> !w
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!x, !w) -> !x
  %z = stablehlo.convolution(%y, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!x, !w) -> !x
  %r = stablehlo.add %y, %z : !x
  return %r : !x
}

// -----

!x = tensor<1x6x4x!quant.uniform<i8:f32, 0.5>>
!w = tensor<2x1x4x!quant.uniform<i8:f32, 0.25>>
!y = tensor<1x5x4x!quant.uniform<i32:f32, 0.125>>
// CHECK-LABEL:   @depthwise_is_shifted_multiply_adds
// CHECK-NOT:     stablehlo.convolution
// CHECK-COUNT-2: stablehlo.multiply {{.*}} : tensor<1x5x4xi32>
// CHECK-NEXT:    stablehlo.add
// CHECK-NEXT:    return
func.func @depthwise_is_shifted_multiply_adds(%x: !x, %w: !w) -> !y {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 4 : i64} : (!x, !w) -> !y
  return %y : !y
}

// -----

!w = tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
// CHECK-LABEL: @one_row_by_constant_weights
// XLA:         stablehlo.dot_general
// IREE:        stablehlo.reduce
func.func @one_row_by_constant_weights(%a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = "stablehlo.constant"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> !w
  %y = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (tensor<1x2xf32>, !w) -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// -----

!a = tensor<4x2x!quant.uniform<i16:f32, 0.5:300>>
!w = tensor<2x2x!quant.uniform<i16:f32, 0.5>>
// CHECK-LABEL: @sixteen_bits
// XLA-COUNT-2: stablehlo.dot_general {{.*}} : (tensor<4x2xi8>, tensor<2x2xi8>) -> tensor<4x2xi32>
// IREE:        stablehlo.dot_general {{.*}} : (tensor<4x2xi16>, tensor<2x2xi16>) -> tensor<4x2xi32>
func.func @sixteen_bits(%a: !a) -> !a {
  %w = "stablehlo.constant"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>}> : () -> !w
  %y = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !a
  return %y : !a
}
