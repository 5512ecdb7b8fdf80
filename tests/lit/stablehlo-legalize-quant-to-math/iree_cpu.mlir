// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=iree-cpu}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<4x3x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @activations_are_centered_in_16_bits
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x2xi16>, tensor<2x3xi16>)
// CHECK-NOT:   stablehlo.dot_general
// CHECK:       return
func.func @activations_are_centered_in_16_bits(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: centered-halves (integer)
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2x!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<4x3x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @weights_stay_bytes
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<4x2xi8>, tensor<2x3xi8>)
func.func @weights_stay_bytes(%a: !a) -> !r {
  %w = "stablehlo.constant"() <{value = dense<2> : tensor<2x3xi8>}> : () -> !w
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-product (integer)
  // WHY: centered-halves declined: the operands are not both 8-bit activations
  %r = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<3x1x2x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x2x!quant.uniform<i8:f32, 4.0>>
func.func @a_convolution_is_not_centered(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: shifted-multiply-adds (integer)
  // WHY: centered-halves declined: it is a convolution
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (!a, !b) -> !r
  return %r : !r
}
