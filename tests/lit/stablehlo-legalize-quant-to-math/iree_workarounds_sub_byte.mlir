// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=iree-cpu}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!r = tensor<2xi4>
// CHECK-LABEL: @a_constant_is_converted_from_bytes
// CHECK-NEXT:  stablehlo.constant dense<[-8, 7]> : tensor<2xi8>
// CHECK-NEXT:  stablehlo.convert
func.func @a_constant_is_converted_from_bytes() -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: constant-in-bytes
  %r = stablehlo.constant dense<[-8, 7]> : !r
  return %r : !r
}

// -----

!r = tensor<2xi8>
func.func @a_constant_of_bytes() -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: constant-in-bytes declined: it has no integer of fewer than 8 bits
  %r = stablehlo.constant dense<[-8, 7]> : !r
  return %r : !r
}

// -----

!a = tensor<4xi4>
!b = tensor<i4>
!r = tensor<3xi4>
// CHECK-LABEL: @a_max_pool_is_in_bytes
// CHECK:       stablehlo.maximum {{.*}} : tensor<i8>
// CHECK:       (tensor<4xi8>, tensor<i8>) -> tensor<3xi8>
func.func @a_max_pool_is_in_bytes(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: move-and-choose-in-bytes
  %r = "stablehlo.reduce_window"(%a, %b) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.maximum %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi4>
!b = tensor<i4>
!r = tensor<3xi4>
func.func @a_sum_would_wrap_elsewhere(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: move-and-choose-in-bytes declined: the body is not one maximum or minimum
  %r = "stablehlo.reduce_window"(%a, %b) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.add %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi8>
!n = tensor<4xi4>
!r = tensor<4xf32>
// CHECK-LABEL: @signed_values_wrap_by_shifts
// CHECK-NOT:   xi4>
// CHECK:       stablehlo.shift_left
// CHECK:       stablehlo.shift_right_arithmetic
// CHECK-NOT:   xi4>
// CHECK:       return
func.func @signed_values_wrap_by_shifts(%a: !a) -> !r {
  %n = stablehlo.convert %a : (!a) -> !n
  // WHY: :[[# @LINE + 1]]:{{.*}}: wrap-in-bytes
  %r = stablehlo.convert %n : (!n) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi8>
!n = tensor<4xui4>
!r = tensor<4xf32>
// CHECK-LABEL: @unsigned_values_wrap_by_a_mask
// CHECK-NEXT:  stablehlo.constant dense<15>
// CHECK-NEXT:  stablehlo.and
func.func @unsigned_values_wrap_by_a_mask(%a: !a) -> !r {
  %n = stablehlo.convert %a : (!a) -> !n
  // WHY: :[[# @LINE + 1]]:{{.*}}: wrap-in-bytes
  %r = stablehlo.convert %n : (!n) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi4>
!r = tensor<4xf32>
func.func @an_argument(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wrap-in-bytes declined: the operand is not converted from integers
  %r = stablehlo.convert %a : (!a) -> !r
  return %r : !r
}

// -----

!n = tensor<4xi4>
!r = tensor<4xf32>
// CHECK-LABEL: @weights_stay_packed
// CHECK-NEXT:  stablehlo.constant dense<[-8, 7, 0, 1]> : tensor<4xi8>
// CHECK-NEXT:  -> tensor<4xi4>
func.func @weights_stay_packed() -> !r {
  %n = stablehlo.constant dense<[-8, 7, 0, 1]> : !n
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wrap-in-bytes declined: IREE packs these weights when it compiles
  %r = stablehlo.convert %n : (!n) -> !r
  return %r : !r
}
