// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{integer-only}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @divide_in_fixed_point
// CHECK-NOT:   f32
// CHECK:       stablehlo.divide {{.*}} : tensor<4xi64>
// CHECK-NOT:   f32
// CHECK:       return
func.func @divide_in_fixed_point(%a: !a, %b: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: fixed-point-quotient (integer)
  %r = stablehlo.divide %a, %b : (!a, !a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @maximum_over_unequal_parameters
// CHECK-NOT:   f32
// CHECK:       stablehlo.shift_right_arithmetic
// CHECK:       stablehlo.maximum {{.*}} : tensor<4xi8>
// CHECK-NEXT:  return
func.func @maximum_over_unequal_parameters(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 1]]:{{.*}}: choose-after-requantizing (integer)
  %r = stablehlo.maximum %a, %b : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
!r = tensor<4xi1>
// CHECK-LABEL: @compare_over_unequal_parameters
// CHECK-NOT:   f32
// CHECK:       stablehlo.compare LT, {{.*}} : (tensor<4xi64>, tensor<4xi64>)
func.func @compare_over_unequal_parameters(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: compare-in-fixed-point (integer)
  %r = stablehlo.compare LT, %a, %b : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @a_function_of_two_bytes_is_a_table
// CHECK:       "stablehlo.gather"{{.*}} : (tensor<65536xi8>, tensor<4xi32>)
func.func @a_function_of_two_bytes_is_a_table(%a: !a, %b: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: table (table)
  %r = stablehlo.atan2 %a, %b : (!a, !a) -> !a
  return %r : !a
}
