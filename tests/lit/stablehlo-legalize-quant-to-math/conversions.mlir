// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p stablehlo-legalize-quant-to-math 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i16:f32, 0.25>>
// CHECK-LABEL: @requantize_by_a_whole_factor
// CHECK-NOT:   f32
// CHECK:       dense<2> : tensor<4xi32>
// CHECK-NOT:   f32
// CHECK:       return
func.func @requantize_by_a_whole_factor(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: requantize (integer)
  %r = stablehlo.uniform_quantize %a : (!a) -> !r
  return %r : !r
}

// -----

!r = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @constant_is_its_stored_integers
// CHECK-NEXT:  stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
func.func @constant_is_its_stored_integers() -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: stored-constant (integer)
  %r = "stablehlo.constant"() <{value = dense<[1, 2, 3, 4]> : tensor<4xi8>}> : () -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4xui8>
// CHECK-LABEL: @bits_are_those_of_the_storage
// CHECK-NEXT:  stablehlo.bitcast_convert %arg0 : (tensor<4xi8>) -> tensor<4xui8>
func.func @bits_are_those_of_the_storage(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: stored-bits (integer)
  %r = stablehlo.bitcast_convert %a : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @a_call_passes_stored_integers
// CHECK-NEXT:  stablehlo.custom_call @kernel(%arg0) : (tensor<4xi8>) -> tensor<4xi8>
func.func @a_call_passes_stored_integers(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: pass-stored (integer)
  %r = stablehlo.custom_call @kernel(%a) : (!a) -> !r
  return %r : !r
}
