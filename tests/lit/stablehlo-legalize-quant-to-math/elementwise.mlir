// RUN: qdq-opt %s --split-input-file --verify-each -p stablehlo-legalize-quant-to-math | filecheck %s

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @add_at_one_scale_needs_no_float
// CHECK-NOT:   f32
// CHECK:       stablehlo.add {{.*}} : tensor<4xi32>
// CHECK-NOT:   f32
// CHECK:       stablehlo.clamp
// CHECK-NOT:   f32
// CHECK:       return
func.func @add_at_one_scale_needs_no_float(%a: !q, %b: !q) -> !q {
  %y = stablehlo.add %a, %b : !q
  return %y : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @multiply_is_exact_before_its_one_rescale
// CHECK:       stablehlo.multiply {{.*}} : tensor<4xi32>
// CHECK:       stablehlo.round_nearest_even
// CHECK-NOT:   stablehlo.round_nearest_even
// CHECK:       return
func.func @multiply_is_exact_before_its_one_rescale(%a: !q, %b: !q) -> !r {
  %y = stablehlo.multiply %a, %b : (!q, !q) -> !r
  return %y : !r
}

// -----

// CHECK-LABEL: @a_float_reaches_i32_through_i64
// CHECK:       stablehlo.convert {{.*}} : (tensor<4xf32>) -> tensor<4xi64>
// CHECK:       stablehlo.clamp
func.func @a_float_reaches_i32_through_i64(%x: tensor<4xf32>) -> tensor<4x!quant.uniform<i32:f32, 0.1>> {
  %y = stablehlo.uniform_quantize %x : (tensor<4xf32>) -> tensor<4x!quant.uniform<i32:f32, 0.1>>
  return %y : tensor<4x!quant.uniform<i32:f32, 0.1>>
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5:128>>
// CHECK-LABEL: @u8_is_emitted_as_ui8
// CHECK:       stablehlo.constant dense<[255, 1]> : tensor<2xui8>
func.func @u8_is_emitted_as_ui8() -> !q {
  %c = "stablehlo.constant"() <{value = dense<[-1, 1]> : tensor<2xi8>}> : () -> !q
  return %c : !q
}

// -----

!q = tensor<2x!quant.uniform<i4:f32, 0.5>>
// CHECK-LABEL: @a_four_bit_constant_keeps_its_storage
// CHECK:       stablehlo.constant dense<[-8, 7]> : tensor<2xi4>
func.func @a_four_bit_constant_keeps_its_storage() -> !q {
  %c = "stablehlo.constant"() <{value = dense<[-8, 7]> : tensor<2xi4>}> : () -> !q
  return %c : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @attributes_and_locations_move_on
// CHECK:       stablehlo.convert {{.*}}mhlo.sharding = "{replicated}"{{.*}} -> tensor<4xi8> loc(#[[LOC:.*]])
// CHECK-NEXT:  return
// CHECK:       #[[LOC]] = loc("layer")
func.func @attributes_and_locations_move_on(%x: !q) -> !q {
  %y = stablehlo.sine %x {mhlo.sharding = "{replicated}"} : !q loc("layer")
  return %y : !q
}

// -----

!q = tensor<1000000x1000000x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @a_splat_is_not_expanded
// CHECK:       stablehlo.constant dense<11> : tensor<1000000x1000000xi8>
func.func @a_splat_is_not_expanded() -> !q {
  %c = "stablehlo.constant"() <{value = dense<7> : tensor<1000000x1000000xi8>}> : () -> !q
  %y = stablehlo.add %c, %c : !q
  return %y : !q
}
