// RUN: qdq-opt %s --split-input-file -p qdq-fold | filecheck %s

// CHECK-LABEL: @static_size_in_a_dynamic_shape
// CHECK-NEXT:    %[[C:.*]] = stablehlo.constant dense<1.250000e-01>
// CHECK-NEXT:    return %[[C]]
func.func @static_size_in_a_dynamic_shape(%x: tensor<?x64xf32>) -> tensor<f32> {
  %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x64xf32>) -> tensor<i32>
  %columns = stablehlo.get_dimension_size %x, dim = 1 : (tensor<?x64xf32>) -> tensor<i32>
  %0 = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
  %1 = stablehlo.reshape %columns : (tensor<i32>) -> tensor<1xi32>
  %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %3 = stablehlo.convert %2 : (tensor<2xi32>) -> tensor<2xf32>
  %4 = stablehlo.reshape %3 : (tensor<2xf32>) -> tensor<1x2xf32>
  %5 = stablehlo.slice %4 [0:1, 1:2] : (tensor<1x2xf32>) -> tensor<1x1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1x1xf32>) -> tensor<f32>
  %7 = stablehlo.rsqrt %6 : tensor<f32>
  return %7 : tensor<f32>
}

// -----

// CHECK-LABEL: @size_given_by_a_shape_operand
// CHECK:         %[[ROWS:.*]] = stablehlo.get_dimension_size %{{.*}}, dim = 0
// CHECK:         %[[COLUMNS:.*]] = stablehlo.constant dense<8> : tensor<i32>
// CHECK:         return %[[ROWS]], %[[COLUMNS]]
func.func @size_given_by_a_shape_operand(%x: tensor<?xf32>, %n: tensor<1xi32>) -> (tensor<i32>, tensor<i32>) {
  %eight = stablehlo.constant dense<8> : tensor<1xi32>
  %shape = stablehlo.concatenate %n, %eight, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = stablehlo.get_dimension_size %0, dim = 0 : (tensor<?x?xf32>) -> tensor<i32>
  %2 = stablehlo.get_dimension_size %0, dim = 1 : (tensor<?x?xf32>) -> tensor<i32>
  return %1, %2 : tensor<i32>, tensor<i32>
}

// -----

// CHECK-LABEL: @arithmetic_moves_above_a_dynamic_broadcast
// CHECK-NEXT:    %[[C:.*]] = stablehlo.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:    %[[B:.*]] = stablehlo.dynamic_broadcast_in_dim %[[C]], %arg0, dims = [1]
// CHECK-NEXT:    return %[[B]]
func.func @arithmetic_moves_above_a_dynamic_broadcast(%shape: tensor<2xi32>) -> tensor<?x2xf32> {
  %c = stablehlo.constant dense<[4.0, 9.0]> : tensor<2xf32>
  %0 = stablehlo.dynamic_broadcast_in_dim %c, %shape, dims = [1] : (tensor<2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %1 = stablehlo.sqrt %0 : tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: @a_mask_is_not_written_out
// CHECK:         stablehlo.compare
func.func @a_mask_is_not_written_out() -> tensor<32x32xi1> {
  %0 = stablehlo.iota dim = 0 : tensor<32x32xi32>
  %1 = stablehlo.iota dim = 1 : tensor<32x32xi32>
  %2 = stablehlo.compare GE, %0, %1 : (tensor<32x32xi32>, tensor<32x32xi32>) -> tensor<32x32xi1>
  return %2 : tensor<32x32xi1>
}

// -----

// CHECK-LABEL: @weights_stay_narrow
// CHECK:         stablehlo.uniform_dequantize
// CHECK:         stablehlo.convert
!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @weights_stay_narrow() -> (tensor<2xf32>, tensor<2xf32>) {
  %q = "stablehlo.constant"() <{value = dense<[1, 2]> : tensor<2xi8>}> : () -> !q
  %0 = stablehlo.uniform_dequantize %q : (!q) -> tensor<2xf32>
  %i = stablehlo.constant dense<[3, 4]> : tensor<2xi8>
  %1 = stablehlo.convert %i : (tensor<2xi8>) -> tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// -----

// CHECK-LABEL: @only_exact_round_trips_go
// CHECK-NEXT:    stablehlo.convert %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf16>
// CHECK-NEXT:    stablehlo.convert
// CHECK-NEXT:    stablehlo.uniform_quantize %arg0
// CHECK-NEXT:    stablehlo.uniform_dequantize
// CHECK-NEXT:    return %arg0, %1, %3
!t = tensor<2x3xf32>
!q = tensor<2x3x!quant.uniform<i8:f32, 0.5>>
func.func @only_exact_round_trips_go(%x: !t) -> (!t, !t, !t) {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (!t) -> tensor<3x2xf32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<3x2xf32>) -> !t
  %2 = stablehlo.convert %1 : (!t) -> tensor<2x3xf64>
  %3 = stablehlo.convert %2 : (tensor<2x3xf64>) -> !t
  %4 = stablehlo.convert %3 : (!t) -> tensor<2x3xf16>
  %5 = stablehlo.convert %4 : (tensor<2x3xf16>) -> !t
  %6 = stablehlo.uniform_quantize %3 : (!t) -> !q
  %7 = stablehlo.uniform_dequantize %6 : (!q) -> !t
  return %3, %5, %7 : !t, !t, !t
}

// -----

// CHECK-LABEL: @effects_are_neither_merged_nor_dropped
// CHECK-NEXT:    call @logs
// CHECK-NEXT:    call @logs
// CHECK-NEXT:    call @declared
// CHECK-NEXT:    stablehlo.if
// CHECK:         stablehlo.custom_call @check.eq
// CHECK-NEXT:    return
func.func @effects_are_neither_merged_nor_dropped(%p: tensor<i1>) {
  %0 = call @logs(%p) : (tensor<i1>) -> tensor<i1>
  %1 = call @logs(%p) : (tensor<i1>) -> tensor<i1>
  %2 = call @pure(%p) : (tensor<i1>) -> tensor<i1>
  %3 = call @declared(%p) : (tensor<i1>) -> tensor<i1>
  %4 = "stablehlo.if"(%p) ({
    %5 = func.call @logs(%p) : (tensor<i1>) -> tensor<i1>
    stablehlo.return %5 : tensor<i1>
  }, {
    stablehlo.return %p : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  %6 = stablehlo.custom_call @check.eq(%p, %p) : (tensor<i1>, tensor<i1>) -> tensor<i1>
  return
}
func.func private @logs(%p: tensor<i1>) -> tensor<i1> {
  stablehlo.custom_call @log(%p) {has_side_effect = true} : (tensor<i1>) -> ()
  return %p : tensor<i1>
}
func.func private @pure(%p: tensor<i1>) -> tensor<i1> {
  return %p : tensor<i1>
}
func.func private @declared(tensor<i1>) -> tensor<i1>

// -----

// CHECK-LABEL: @equal_regions_merge
// CHECK:         %[[SUM:.*]] = stablehlo.reduce({{.*}} stablehlo.add
// CHECK-NEXT:    %[[MAX:.*]] = stablehlo.reduce({{.*}} stablehlo.maximum
// CHECK-NEXT:    return %[[SUM]], %[[MAX]], %[[SUM]]
!s = tensor<f32>
func.func @equal_regions_merge(%x: tensor<4xf32>, %s: !s) -> (!s, !s, !s) {
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, !s) -> !s
  %1 = stablehlo.reduce(%x init: %s) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, !s) -> !s
  %2 = stablehlo.reduce(%x init: %s) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, !s) -> !s
  return %0, %1, %2 : !s, !s, !s
}

// -----

// A branch sees the ops above it, but not those of its sibling, and what follows sees neither.
// CHECK-LABEL: @merging_keeps_to_scopes
// CHECK-NEXT:    %[[ABS:.*]] = stablehlo.abs
// CHECK-NEXT:    stablehlo.if
// CHECK-NEXT:      stablehlo.negate %[[ABS]]
// CHECK:           stablehlo.negate %[[ABS]]
// CHECK:         stablehlo.negate %[[ABS]]
func.func @merging_keeps_to_scopes(%x: tensor<f32>, %p: tensor<i1>) -> (tensor<f32>, tensor<f32>) {
  %0 = stablehlo.abs %x : tensor<f32>
  %1 = "stablehlo.if"(%p) ({
    %2 = stablehlo.abs %x : tensor<f32>
    %3 = stablehlo.negate %2 : tensor<f32>
    stablehlo.return %3 : tensor<f32>
  }, {
    %4 = stablehlo.negate %0 : tensor<f32>
    stablehlo.return %4 : tensor<f32>
  }) : (tensor<i1>) -> tensor<f32>
  %5 = stablehlo.negate %0 : tensor<f32>
  return %1, %5 : tensor<f32>, tensor<f32>
}

// -----

// A loop on constants may never end, so only its inside is folded.
// CHECK-LABEL: @inside_a_loop
// CHECK:         stablehlo.while
// CHECK-NOT:     stablehlo.multiply
// CHECK:         stablehlo.constant dense<9>
func.func @inside_a_loop() -> tensor<i32> {
  %three = stablehlo.constant dense<3> : tensor<i32>
  %0 = stablehlo.while(%i = %three) : tensor<i32>
  cond {
    %true = stablehlo.constant dense<true> : tensor<i1>
    stablehlo.return %true : tensor<i1>
  } do {
    %1 = stablehlo.multiply %three, %three : tensor<i32>
    %2 = stablehlo.add %i, %1 : tensor<i32>
    stablehlo.return %2 : tensor<i32>
  }
  return %0 : tensor<i32>
}
