// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p stablehlo-legalize-quant-to-math 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i32:f32, 0.5>>
// CHECK-LABEL: @a_wider_body_of_the_same_scale_needs_no_rescale
// CHECK-NOT:   f32
// CHECK:       stablehlo.reduce{{.*}}stablehlo.add{{.*}}(tensor<4xi32>, tensor<i32>)
// CHECK-NEXT:  return
func.func @a_wider_body_of_the_same_scale_needs_no_rescale(%a: !a, %b: !b) -> !s {
  // WHY: :[[# @LINE + 1]]:{{.*}}: wide-sum (integer)
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.add %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !b) -> !s
  return %r : !s
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i32:f32, 2.0>>
// CHECK-LABEL: @terms_are_rounded_to_the_scale_of_the_body
// CHECK:       stablehlo.round_nearest_even {{.*}} : tensor<4xf32>
// CHECK:       stablehlo.reduce{{.*}}stablehlo.add
// CHECK-NOT:   f32
// CHECK:       return
func.func @terms_are_rounded_to_the_scale_of_the_body(%a: !a, %b: !b) -> !s {
  // WHY: :[[# @LINE + 1]]:{{.*}}: wide-sum (integer)
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.add %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !b) -> !s
  return %r : !s
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @a_maximum_keeps_its_body
// CHECK-NEXT:  stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.maximum {{.*}} -> tensor<i8>
func.func @a_maximum_keeps_its_body(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: wide-sum declined: the body is not one add
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.maximum %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<5000000000x!quant.uniform<ui32:f32, 0.5>>
!b = tensor<!quant.uniform<ui32:f32, 0.5>>
func.func @a_sum_past_i64(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: wide-sum declined: the sum may not fit i64
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.add %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}
