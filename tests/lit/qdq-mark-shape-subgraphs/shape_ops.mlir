// Only the marked ops are shown to filecheck, so each list below is complete.
// RUN: qdq-opt %s --split-input-file -p qdq-mark-shape-subgraphs | grep -E 'func.func|qdq.shape|^}' | filecheck %s

// CHECK-LABEL: @sized_by_a_shape_is_data
// CHECK-NEXT:    get_dimension_size
// CHECK-NEXT:    reshape
// CHECK-NEXT:  {{^[}]}}
func.func @sized_by_a_shape_is_data(%x: tensor<?xf32>) -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %1 = stablehlo.reshape %0 : (tensor<i32>) -> tensor<1xi32>
  %2 = stablehlo.dynamic_broadcast_in_dim %one, %1, dims = [] : (tensor<f32>, tensor<1xi32>) -> tensor<?xf32>
  %3 = stablehlo.reduce(%2 init: %one) applies stablehlo.add across dimensions = [0] : (tensor<?xf32>, tensor<f32>) -> tensor<f32>
  return %3 : tensor<f32>
}

// -----

// CHECK-LABEL: @weights_are_never_swallowed
// CHECK-NEXT:    get_dimension_size
// CHECK-NEXT:    convert
// CHECK-NEXT:    broadcast_in_dim
// CHECK-NEXT:  {{^[}]}}
!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @weights_are_never_swallowed() -> (tensor<2xf32>, tensor<f32>) {
  %q = "stablehlo.constant"() <{value = dense<[1, 2]> : tensor<2xi8>}> : () -> !q
  %w = stablehlo.uniform_dequantize %q : (!q) -> tensor<2xf32>
  %0 = stablehlo.get_dimension_size %w, dim = 0 : (tensor<2xf32>) -> tensor<i32>
  %1 = stablehlo.convert %0 : (tensor<i32>) -> tensor<f32>
  %2 = stablehlo.broadcast_in_dim %1, dims = [] : (tensor<f32>) -> tensor<2xf32>
  %3 = stablehlo.multiply %2, %w : tensor<2xf32>
  %4 = stablehlo.dot_general %2, %q, contracting_dims = [0] x [0] : (tensor<2xf32>, !q) -> tensor<f32>
  return %3, %4 : tensor<2xf32>, tensor<f32>
}

// -----

// Of two ops that are spelled alike, only one serves as a shape.
// CHECK-LABEL: @told_apart_by_identity
// CHECK-NEXT:    %0 = stablehlo.abs %arg0 {qdq.shape}
// CHECK-NEXT:  {{^[}]}}
func.func @told_apart_by_identity(%n: tensor<1xi32>) -> (tensor<?xi32>, tensor<1xi32>) {
  %0 = stablehlo.abs %n : tensor<1xi32>
  %1 = stablehlo.abs %n {qdq.shape} : tensor<1xi32>
  %2 = stablehlo.dynamic_iota %0, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %2, %1 : tensor<?xi32>, tensor<1xi32>
}

// -----

// CHECK-LABEL: @across_calls_and_loops
// CHECK-NEXT:    get_dimension_size
// CHECK-NEXT:    compare
// CHECK-NEXT:    add
// CHECK-NEXT:  @mean
// CHECK-NEXT:    convert
// CHECK-NEXT:  {{^[}]}}
!i = tensor<i32>
func.func @across_calls_and_loops(%x: tensor<?xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %limit = stablehlo.constant dense<100> : !i
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> !i
  %1 = stablehlo.while(%n = %0) : !i
  cond {
    %2 = stablehlo.compare LT, %n, %limit : (!i, !i) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %3 = stablehlo.add %n, %n : !i
    stablehlo.return %3 : !i
  }
  %4 = call @mean(%sum, %1) : (tensor<f32>, !i) -> tensor<f32>
  return %4 : tensor<f32>
}
func.func private @mean(%sum: tensor<f32>, %count: !i) -> tensor<f32> {
  %0 = stablehlo.convert %count : (!i) -> tensor<f32>
  %1 = stablehlo.divide %sum, %0 : tensor<f32>
  return %1 : tensor<f32>
}
