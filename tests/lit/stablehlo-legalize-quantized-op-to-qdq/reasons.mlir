// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p stablehlo-legalize-quantized-op-to-qdq 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i32:f32, 2.0>>
// CHECK-LABEL: @terms_are_rounded_to_the_scale_of_the_body
// CHECK-NEXT:  stablehlo.uniform_quantize %arg0 {{.*}} -> tensor<4x!quant.uniform<i32:f32, 2.0
// CHECK:       stablehlo.reduce{{.*}} -> tensor<f32>
func.func @terms_are_rounded_to_the_scale_of_the_body(%a: !a, %b: !b) -> !s {
  // WHY: :[[# @LINE + 1]]:{{.*}}: to-qdq
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.add %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !b) -> !s
  return %r : !s
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = !stablehlo.future<tensor<4x!quant.uniform<i8:f32, 0.5:3>>>
func.func @an_async_slice(%a: !a) -> !r {
  %r = "stablehlo.async_start"(%a) ({
  ^bb0(%x: !a):
    // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
    // WHY: to-qdq declined: the region of an async_start holds just one op
    %y = stablehlo.slice %x [0:4] : (!a) -> !a
    stablehlo.return %y : !a
  }) : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4xf32>
func.func @a_float_op(%a: !a) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: nothing is quantized
  %r = stablehlo.abs %a : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4xf32>
func.func @a_dequantize(%a: !a) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: the op has no form in float
  %r = stablehlo.uniform_dequantize %a : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i32:f32, 0.5:3>>
func.func @a_move_of_wide_integers(%a: !a) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: the expressed type cannot hold every stored value, and the op only moves them
  %r = stablehlo.reverse %a, dims = [0] : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @a_product_of_elements
// CHECK:       stablehlo.multiply {{.*}} : tensor<f32>
func.func @a_product_of_elements(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: its body rounds at each step
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.multiply %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
func.func @a_body_of_two_ops(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: its region is more than one op
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.add %x, %y : !b
    %w = stablehlo.abs %z : !b
    stablehlo.return %w : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tuple<>
func.func @an_op_on_a_tuple(%a: !a, %b: !b) -> !a {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: to-qdq declined: an operand or a result is not a ranked tensor
  %r = "chlo.op"(%a, %b) : (!a, !b) -> !a
  return %r : !a
}
