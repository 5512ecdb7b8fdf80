// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p stablehlo-legalize-quant-to-math 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @negate_is_a_sum_of_one_term
// CHECK-NOT:   f32
// CHECK:       dense<-1> : tensor<4xi32>
// CHECK:       stablehlo.multiply
// CHECK-NOT:   f32
// CHECK:       return
func.func @negate_is_a_sum_of_one_term(%a: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: signed-sum (integer)
  %r = stablehlo.negate %a : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @abs_of_the_centered_integers
// CHECK:       dense<-3> : tensor<4xi32>
// CHECK:       stablehlo.abs {{.*}} : tensor<4xi32>
func.func @abs_of_the_centered_integers(%a: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: centered-abs (integer)
  %r = stablehlo.abs %a : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @product_of_the_centered_integers
// CHECK:       stablehlo.multiply {{.*}} : tensor<4xi32>
func.func @product_of_the_centered_integers(%a: !a, %b: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: centered-product (integer)
  %r = stablehlo.multiply %a, %b : (!a, !a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<ui32:f32, 0.5>>
// CHECK-LABEL: @product_past_i64
// CHECK:       stablehlo.multiply {{.*}} : tensor<4xf32>
func.func @product_past_i64(%a: !a, %b: !a) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: centered-product declined: the product of the operands may not fit i64
  %r = stablehlo.multiply %a, %b : (!a, !a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4xi1>
// CHECK-LABEL: @compare_over_equal_parameters
// CHECK-NEXT:  stablehlo.compare LT, %arg0, %arg1 : (tensor<4xi8>, tensor<4xi8>)
func.func @compare_over_equal_parameters(%a: !a, %b: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: compare-stored (integer)
  %r = stablehlo.compare LT, %a, %b : (!a, !a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<4x!quant.uniform<i8:f32, 0.50000006:3>>
!r = tensor<4xi1>
func.func @scales_that_differ_in_a_late_digit_are_told_apart(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: qdq-fallback (fallback)
  // WHY: compare-stored declined: the parameters differ: i8 with scale 0.5 and zero point 3 and i8 with scale 0.50000006
  %r = stablehlo.compare LT, %a, %b : (!a, !b) -> !r
  return %r : !r
}
