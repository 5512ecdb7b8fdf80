// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Gather and scatter. After each valid op come copies that break one constraint each.

func.func @gather(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c1(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C1)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c2(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C2)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 4>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c3(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C3)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c4(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C4)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [3, 2], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c5(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C5)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 4], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c6(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C6)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [0], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c8(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C8)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [4], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c9(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C9)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 2, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c11(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C11)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [4], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c12(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C12)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 2, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c13(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C13)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1, 1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c14(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C14)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [3], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c15(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C15)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [2], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c16(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C16)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0, 1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c17(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C17)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c18(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C18)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 0], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c19(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C19)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 4], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c20(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C20)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c21(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C21)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 6>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf32>
  return
}

// -----

func.func @gather_c22(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C22)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x2xf32>
  return
}

// -----

func.func @gather_c23(%a: tensor<2x3x4x5xf32>, %b: tensor<6x2x2xi32>) {
  // expected-error @+1 {{gather (C23)}}
  %0 = "stablehlo.gather"(%a, %b) {dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [2, 1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 2, 3>} : (tensor<2x3x4x5xf32>, tensor<6x2x2xi32>) -> tensor<6x2x2x3xf16>
  return
}

// -----

func.func @dynamic_gather(%a: tensor<3x4xf32>, %b: tensor<5xi32>) {
  %s = stablehlo.constant dense<[1, 2]> : tensor<2xi64>
  %0 = "stablehlo.dynamic_gather"(%a, %b, %s) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<3x4xf32>, tensor<5xi32>, tensor<2xi64>) -> tensor<5x2xf32>
  return
}

// -----

func.func @dynamic_gather_c9(%a: tensor<3x4xf32>, %b: tensor<5xi32>) {
  %s = stablehlo.constant dense<[2, 2]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_gather (C9)}}
  %0 = "stablehlo.dynamic_gather"(%a, %b, %s) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<3x4xf32>, tensor<5xi32>, tensor<2xi64>) -> tensor<5x2xf32>
  return
}

// -----

func.func @dynamic_gather_c22(%a: tensor<3x4xf32>, %b: tensor<5xi32>) {
  %s = stablehlo.constant dense<[1, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_gather (C22)}}
  %0 = "stablehlo.dynamic_gather"(%a, %b, %s) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<3x4xf32>, tensor<5xi32>, tensor<2xi64>) -> tensor<5x2xf32>
  return
}

// -----

func.func @scatter(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c2(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C2)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c4(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<5x2x3xf32>) {
  // expected-error @+1 {{scatter (C4)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<5x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c4(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x5xf32>) {
  // expected-error @+1 {{scatter (C4)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x5xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c8(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C8)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [3], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c9(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C9)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c11(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C11)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [3], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c13(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C13)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [3], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c16(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C16)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [2], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c18(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C18)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c19(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C19)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c20(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C20)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 2], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c21(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C21)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 3], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c22(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C22)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 4>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c23(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C23)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @scatter_c24(%a: tensor<2x3x4xf32>, %b: tensor<6x2x2xi32>, %c: tensor<6x2x3xf32>) {
  // expected-error @+1 {{scatter (C24)}}
  %0 = "stablehlo.scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [2, 1], index_vector_dim = 2>} : (tensor<2x3x4xf32>, tensor<6x2x2xi32>, tensor<6x2x3xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @torch_index_select(%a: tensor<4x2xf32>, %b: tensor<3xi32>) {
  %0 = "stablehlo.torch_index_select"(%a, %b) {dim = 0, batch_dims = 0} : (tensor<4x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
  return
}
