// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=iree-cpu}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4xui8>
// CHECK-LABEL: @unsigned_data_is_reversed_as_signed
// CHECK-NEXT:  stablehlo.bitcast_convert
// CHECK-NEXT:  stablehlo.reverse {{.*}} : tensor<4xi8>
// CHECK-NEXT:  stablehlo.bitcast_convert
func.func @unsigned_data_is_reversed_as_signed(%a: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: reverse-as-signed
  %r = stablehlo.reverse %a, dims = [0] : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4xi8>
func.func @signed_data(%a: !a) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: reverse-as-signed declined: the elements are not unsigned
  %r = stablehlo.reverse %a, dims = [0] : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<256xi8>
!b = tensor<4xi32>
!r = tensor<4xi8>
// CHECK-LABEL: @a_lookup_gets_an_index_vector
// CHECK:       "stablehlo.gather"{{.*}} : (tensor<256xi8>, tensor<4x1xi32>)
func.func @a_lookup_gets_an_index_vector(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: explicit-index-vector
  %r = "stablehlo.gather"(%a, %b) <{
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1>
  }> : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<256xi8>
!b = tensor<4x1xi32>
!r = tensor<4xi8>
func.func @a_lookup_that_has_one(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: explicit-index-vector declined: it is not a lookup with an implicit index vector
  %r = "stablehlo.gather"(%a, %b) <{
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1>
  }> : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<256xi8>
!b = tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi32>
!r = tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi8>
func.func @a_lookup_at_the_limit_on_ranks(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: explicit-index-vector declined: the indices are dynamic, or cannot have another dimension
  %r = "stablehlo.gather"(%a, %b) <{
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 32>,
    slice_sizes = array<i64: 1>
  }> : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi8>
!m = tensor<2x2xi8>
!r = tensor<3x2x2xi32>
// CHECK-LABEL: @a_reshape_that_is_converted_twice
// CHECK-NEXT:  stablehlo.reshape
// CHECK-NEXT:  stablehlo.optimization_barrier
func.func @a_reshape_that_is_converted_twice(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-shared-reshape
  %r = stablehlo.reshape %a : (!a) -> !m
  %b = stablehlo.broadcast_in_dim %r, dims = [1, 2] : (!m) -> tensor<3x2x2xi8>
  %x = stablehlo.convert %b : (tensor<3x2x2xi8>) -> !r
  %y = stablehlo.convert %r : (!m) -> tensor<2x2xi32>
  return %x : !r
}

// -----

!a = tensor<4xi8>
!r = tensor<2x2xi8>
func.func @any_other_reshape(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-shared-reshape declined: its users are not one unary op several times
  %r = stablehlo.reshape %a : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi8>
!r = tensor<2x4xi8>
func.func @a_true_broadcast(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-shared-reshape declined: it repeats elements
  %r = stablehlo.broadcast_in_dim %a, dims = [1] : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi1>
!b = tensor<2x4xi8>
!m = tensor<2x4xi1>
// CHECK-LABEL: @a_mask_is_broadcast_as_bytes
// CHECK-NEXT:  stablehlo.convert %arg0 : (tensor<4xi1>) -> tensor<4xi8>
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.broadcast_in_dim {{.*}} -> tensor<2x4xi8>
// CHECK:       stablehlo.compare NE
// CHECK-NEXT:  stablehlo.select
func.func @a_mask_is_broadcast_as_bytes(%a: !a, %b: !b, %c: !b) -> !b {
  %m = stablehlo.broadcast_in_dim %a, dims = [1] : (!a) -> !m
  // WHY: :[[# @LINE + 1]]:{{.*}}: mask-in-bytes
  %r = stablehlo.select %m, %b, %c : !m, !b
  return %r : !b
}

// -----

!a = tensor<4xi8>
!m = tensor<4xi1>
func.func @a_mask_that_is_computed_in_place(%a: !a, %b: !a) -> !a {
  %m = stablehlo.compare LT, %a, %b : (!a, !a) -> !m
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: mask-in-bytes declined: it loads no mask
  %r = stablehlo.select %m, %a, %b : !m, !a
  return %r : !a
}

// -----

!a = tensor<4xi1>
!r = tensor<4xi8>
func.func @a_mask_that_is_in_bytes_already(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: mask-in-bytes declined: it is what stores the mask as bytes
  %r = stablehlo.convert %a : (!a) -> !r
  %y = stablehlo.optimization_barrier %r : !r
  return %y : !r
}
