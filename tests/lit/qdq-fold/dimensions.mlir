// RUN: qdq-opt %s -p qdq-fold --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!i = tensor<i32>

// CHECK-LABEL: @fold_static_size
// CHECK-NEXT:    %[[ROWS:.*]] = stablehlo.get_dimension_size %arg0, dim = 0
// CHECK-NEXT:    %[[COLUMNS:.*]] = stablehlo.constant dense<8>
// CHECK-NEXT:    return %[[ROWS]], %[[COLUMNS]]
func.func @fold_static_size(%x: tensor<?x8xf32>) -> (!i, !i) {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: fold-static-size declined: a size or an index is known only at run time
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x8xf32>) -> !i
  // WHY: :[[# @LINE + 1]]:{{.*}}: fold-static-size
  %1 = stablehlo.get_dimension_size %x, dim = 1 : (tensor<?x8xf32>) -> !i
  return %0, %1 : !i, !i
}

// CHECK-LABEL: @fold_static_elements
// CHECK-NEXT:    stablehlo.constant dense<16> : tensor<1xi32>
// CHECK-NEXT:    return
func.func @fold_static_elements(%rows: tensor<1xi32>) -> tensor<1xi32> {
  %columns = stablehlo.constant dense<8> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %twice = stablehlo.add %shape, %shape : tensor<2xi32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: fold-static-elements
  %0 = stablehlo.slice %twice [1:2] : (tensor<2xi32>) -> tensor<1xi32>
  return %0 : tensor<1xi32>
}

// CHECK-LABEL: @make_static
// CHECK-NEXT:    stablehlo.reshape %arg0 : (tensor<6xf32>) -> tensor<3x2xf32>
// CHECK-NEXT:    stablehlo.convert {{.*}} -> tensor<?x?xf32>
// CHECK-NEXT:    return
func.func @make_static(%x: tensor<6xf32>) -> tensor<?x?xf32> {
  %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: make-static
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: @a_slice_past_the_end_stays
// CHECK:         stablehlo.real_dynamic_slice
func.func @a_slice_past_the_end_stays(%x: tensor<6xf32>) -> tensor<?xf32> {
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %seven = stablehlo.constant dense<7> : tensor<1xi32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: make-static declined: the constant operands contradict the types
  %0 = stablehlo.real_dynamic_slice %x, %one, %seven, %one
    : (tensor<6xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// The index is clamped, so that the slice fits.
// CHECK-LABEL: @fix_slice_start
// CHECK-NEXT:    stablehlo.slice %arg0 [4:6]
func.func @fix_slice_start(%x: tensor<6xf32>) -> tensor<2xf32> {
  %five = stablehlo.constant dense<5> : !i
  // WHY: :[[# @LINE + 1]]:{{.*}}: fix-slice-start
  %0 = stablehlo.dynamic_slice %x, %five, sizes = [2] : (tensor<6xf32>, !i) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @move_cast_down
// CHECK-NEXT:    stablehlo.negate %arg0 : tensor<6xf32>
// CHECK-NEXT:    stablehlo.convert {{.*}} -> tensor<?xf32>
// CHECK-NEXT:    return
func.func @move_cast_down(%x: tensor<6xf32>) -> tensor<?xf32> {
  %0 = stablehlo.convert %x : (tensor<6xf32>) -> tensor<?xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: move-cast-down
  %1 = stablehlo.negate %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @a_cast_alone_stays
// CHECK-NEXT:    stablehlo.convert
func.func @a_cast_alone_stays(%x: tensor<6xf32>) -> tensor<?xf32> {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: move-cast-down declined: it is static already, or is a cast itself
  %0 = stablehlo.convert %x : (tensor<6xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// CHECK-LABEL: @bounds_stay
// CHECK:         stablehlo.dynamic_pad
!bounded = tensor<?x?xf32, #stablehlo.bounds<8, 8>>
!edges = tensor<2xi32>
func.func @bounds_stay(%x: tensor<?x2xf32>, %fill: tensor<f32>) -> !bounded {
  %one = stablehlo.constant dense<1> : !edges
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: make-static declined: the bounds would be lost
  %0 = stablehlo.dynamic_pad %x, %fill, %one, %one, %one
    : (tensor<?x2xf32>, tensor<f32>, !edges, !edges, !edges) -> !bounded
  return %0 : !bounded
}

// -----

// CHECK-LABEL: @a_dynamic_op_that_changes_a_scale_stays
// CHECK:         stablehlo.dynamic_broadcast_in_dim
!x = tensor<2x!quant.uniform<i8:f32, 0.5>>
!y = tensor<?x2x!quant.uniform<i8:f32, 0.25>>
func.func @a_dynamic_op_that_changes_a_scale_stays(%x: !x) -> !y {
  %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: make-static declined: the quantization changes, which the static op does not allow
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [1] : (!x, tensor<2xi32>) -> !y
  return %0 : !y
}

// -----

// The cast would be a quantize, which goes through f32 and so loses the low bits of an i32.
// CHECK-LABEL: @a_wide_quantized_type_is_not_cast
// CHECK:         stablehlo.dynamic_reshape
!e = !quant.uniform<i32:f32, 0.5>
func.func @a_wide_quantized_type_is_not_cast(%x: tensor<6x!e>) -> tensor<?x2x!e> {
  %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: make-static declined: no op casts this quantized type exactly
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<6x!e>, tensor<2xi32>) -> tensor<?x2x!e>
  return %0 : tensor<?x2x!e>
}
