// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p stablehlo-legalize-quant-to-math 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<?x2x?x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
!b = tensor<3xi32>
func.func @channels_between_dynamic_sizes(%a: !a, %b: !b) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: move-stored declined: dimension 1, along which the scales lie, is not kept whole and in order
  %r = stablehlo.dynamic_reshape %a, %b : (!a, !b) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<1xi32>
!r = tensor<4xf32>
func.func @a_reshape_that_dequantizes(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: move-stored declined: the result is f32, which is not quantized
  %r = stablehlo.dynamic_reshape %a, %b : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4xf32>
!b = tensor<1xi32>
!r = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
func.func @a_reshape_that_quantizes(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: move-stored declined: the data is not quantized
  %r = stablehlo.dynamic_reshape %a, %b : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
!r = tensor<3x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
// CHECK-LABEL: @transpose_moves_the_axis
// CHECK-NEXT:  stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xi8>)
func.func @transpose_moves_the_axis(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: move-stored (integer)
  %r = stablehlo.transpose %a, dims = [1, 0] : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<ui8:f32, 0.5:3>>
// CHECK-LABEL: @unsigned_data_is_reversed_as_it_is
// CHECK-NEXT:  stablehlo.reverse %arg0, dims = [0] : tensor<4xui8>
func.func @unsigned_data_is_reversed_as_it_is(%a: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: move-stored (integer)
  %r = stablehlo.reverse %a, dims = [0] : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<1x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
!r = tensor<3x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>
func.func @the_first_channel_that_differs_is_named(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: move-stored declined: the channels change: i8 with scale 0.25 and zero point 0 in channel 1 becomes i8 with scale 2.0 and zero point 0 in channel 1
  %r = stablehlo.broadcast_in_dim %a, dims = [0, 1] : (!a) -> !r
  return %r : !r
}
