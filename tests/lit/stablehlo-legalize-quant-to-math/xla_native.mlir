// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=xla-native}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x2x!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<2x2x!quant.uniform<i8:f32, 0.25>>
// CHECK-LABEL: @a_layer_is_a_composite_with_its_weights_as_operands
// CHECK:       %[[W:.*]] = stablehlo.constant dense<{{.*}}> : tensor<2x2xi8>
// CHECK:       stablehlo.composite "qdq.kernel" %arg0, %[[W]], %{{.*}} {decomposition = @[[PLAIN:qdq.kernel.[0-9]+]]}
// CHECK:       func.func private @[[PLAIN]]
// CHECK:       stablehlo.dot_general %arg0, %arg1{{.*}} -> tensor<4x2xi32>
// CHECK:       stablehlo.round_nearest_even
func.func @a_layer_is_a_composite_with_its_weights_as_operands(%a: !a) -> !a {
  %w = "stablehlo.constant"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> !w
  // WHY: :[[# @LINE + 1]]:{{.*}}: native-kernel (integer)
  %r = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !a
  return %r : !a
}

// -----

!a = tensor<4x4x!quant.uniform<i8:f32, 0.5:3>>
!f = tensor<4x4xf32>
// CHECK-LABEL: @two_zero_points_are_subtracted_in_16_bits
// CHECK:       stablehlo.composite "qdq.kernel" %arg0 {
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x4xi16>, tensor<4x4xi16>) -> tensor<4x4xi32>
func.func @two_zero_points_are_subtracted_in_16_bits(%a: !a) -> !f {
  %r = "qdq.contract"(%a, %a) ({
  ^bb0(%x: !a, %y: !a):
    %0 = stablehlo.uniform_dequantize %x : (!a) -> !f
    %1 = stablehlo.uniform_dequantize %y : (!a) -> !f
    %2 = stablehlo.dot_general %0, %1, contracting_dims = [1] x [0] : (!f, !f) -> !f
    stablehlo.return %2 : !f
  }) : (!a, !a) -> !f
  return %r : !f
}

// -----

!a = tensor<4x4x!quant.uniform<i8:f32, 0.5>>
!f = tensor<4x4xf32>
// CHECK-LABEL: @a_float_residual
// CHECK-NOT:   stablehlo.composite
func.func @a_float_residual(%a: !a, %b: !f) -> !f {
  // WHY: native-kernel declined: the residual is a float
  %r = "qdq.contract"(%a, %a, %b) <{epilogue = {factors = [dense<1.0> : tensor<f64>, dense<1.0> : tensor<f64>]}}> ({
  ^bb0(%x: !a, %y: !a, %z: !f):
    %0 = stablehlo.uniform_dequantize %x : (!a) -> !f
    %1 = stablehlo.uniform_dequantize %y : (!a) -> !f
    %2 = stablehlo.dot_general %0, %1, contracting_dims = [1] x [0] : (!f, !f) -> !f
    %3 = stablehlo.add %2, %z : !f
    stablehlo.return %3 : !f
  }) : (!a, !a, !f) -> !f
  return %r : !f
}

// -----

!wide = tensor<2x!quant.uniform<i32<-100000:100000>:f32, 0.5>>
!long = tensor<40000x!quant.uniform<i8:f32, 0.5>>
!none = tensor<0x!quant.uniform<i8:f32, 0.5>>
!byte = tensor<2x!quant.uniform<i8:f32, 0.5>>
!r = tensor<!quant.uniform<i32:f32, 0.25>>
// CHECK-LABEL: @dots_that_take_the_plain_forms
// CHECK-NOT:   stablehlo.composite
func.func @dots_that_take_the_plain_forms(%a: !wide, %b: !long, %c: !none, %d: !byte) -> (!r, !r, !r) {
  // WHY: native-kernel declined: an operand has more than 16 bits
  %0 = "qdq.contract"(%a, %d) ({
  ^bb0(%x: !wide, %y: !byte):
    %3 = stablehlo.uniform_dequantize %x : (!wide) -> tensor<2xf32>
    %4 = stablehlo.uniform_dequantize %y : (!byte) -> tensor<2xf32>
    %5 = stablehlo.dot_general %3, %4, contracting_dims = [0] x [0] : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
    %6 = stablehlo.uniform_quantize %5 : (tensor<f32>) -> !r
    stablehlo.return %6 : !r
  }) : (!wide, !byte) -> !r
  // WHY: native-kernel declined: a sum of 40000 products may not fit 32 bits
  %1 = stablehlo.dot_general %b, %b, contracting_dims = [0] x [0] : (!long, !long) -> !r
  // WHY: native-kernel declined: a size is zero or has a bound
  %2 = stablehlo.dot_general %c, %c, contracting_dims = [0] x [0] : (!none, !none) -> !r
  return %0, %1, %2 : !r, !r, !r
}

// -----

!a = tensor<2x4x1x!quant.uniform<i8:f32, 0.5>>
!w = tensor<2x1x2x!quant.uniform<i8:f32, 0.5>>
!r = tensor<1x3x2x!quant.uniform<i8:f32, 0.5>>
// CHECK-LABEL: @batch_groups
// CHECK-NOT:   stablehlo.composite
func.func @batch_groups(%a: !a, %w: !w) -> !r {
  // WHY: native-kernel declined: the batch is in groups
  %r = stablehlo.convolution(%a, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 2 : i64, feature_group_count = 1 : i64} : (!a, !w) -> !r
  return %r : !r
}
