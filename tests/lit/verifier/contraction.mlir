// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Dots and convolutions. After each valid op come copies that break one constraint each.

func.func @dot_general(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c1(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C1)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c2(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C2)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0, 2], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c3(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C3)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [0] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c4(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C4)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [1], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c5(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C5)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [3] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c6(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C6)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [3] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c7(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C7)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [3], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c8(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C8)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [3], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c9(%a: tensor<2x3x4xf32>, %b: tensor<4x3x5xf32>) {
  // expected-error @+1 {{dot_general (C9)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x3x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c9(%a: tensor<?x3x4xf32, #stablehlo.bounds<1, ?, ?>>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C9)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<?x3x4xf32, #stablehlo.bounds<1, ?, ?>>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c10(%a: tensor<2x3x4xf32>, %b: tensor<3x2x5xf32>) {
  // expected-error @+1 {{dot_general (C10)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<3x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c11(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C11)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x3x5xf32>
  return
}

// -----

func.func @dot_general_c12(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) {
  // expected-error @+1 {{dot_general (C12)}}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [HIGH, HIGH] : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<2x5x3xf32>
  return
}

// -----

func.func @dot_general(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_general_c21(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{dot_general (C21)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], precision = [DEFAULT, HIGH], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_general_algorithm_must_be(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{algorithm must be}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 2, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_general_algorithm_must_be(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{algorithm must be}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 0, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_general(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c14(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{dot_general (C14)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2xf32>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c14(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{dot_general (C14)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<3x2xf32>
  return
}

// -----

func.func @dot_general_c15(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25:1}>>) {
  // expected-error @+1 {{dot_general (C15)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25:1}>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c16(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{dot_general (C16)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c17(%a: tensor<3x2x!quant.uniform<ui8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{dot_general (C17)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<ui8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c18(%a: tensor<3x2x!quant.uniform<i8:f16, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{dot_general (C18)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f16, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general_c19(%a: tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{dot_general (C19)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x2x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @dot_general(%a: tensor<3x2xbf16>, %b: tensor<2x2x!quant.uniform<i4:bf16, 0.5>>) {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2xbf16>, tensor<2x2x!quant.uniform<i4:bf16, 0.5>>) -> tensor<3x2xbf16>
  return
}

// -----

func.func @dot_general_c20(%a: tensor<3x2xbf16>, %b: tensor<2x2x!quant.uniform<i4:bf16, 0.5>>) {
  // expected-error @+1 {{dot_general (C20)}}
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<3x2xbf16>, tensor<2x2x!quant.uniform<i4:bf16, 0.5>>) -> tensor<3x2xf32>
  return
}

// -----

func.func @dot(%a: tensor<2x3xi8>, %b: tensor<3xi8>) {
  %0 = stablehlo.dot %a, %b : (tensor<2x3xi8>, tensor<3xi8>) -> tensor<2xi32>
  return
}

// -----

func.func @dot_must_be_1_or_2(%a: tensor<1x2x3xi8>, %b: tensor<3xi8>) {
  // expected-error @+1 {{must be 1 or 2}}
  %0 = stablehlo.dot %a, %b : (tensor<1x2x3xi8>, tensor<3xi8>) -> tensor<2xi32>
  return
}

// -----

func.func @dot_contracted_part(%a: tensor<2x3xi8>, %b: tensor<2xi8>) {
  // expected-error @+1 {{contracted part}}
  %0 = stablehlo.dot %a, %b : (tensor<2x3xi8>, tensor<2xi8>) -> tensor<2xi32>
  return
}

// -----

func.func @dot_the_result_has_shape(%a: tensor<2x3xi8>, %b: tensor<3xi8>) {
  // expected-error @+1 {{the result has shape}}
  %0 = stablehlo.dot %a, %b : (tensor<2x3xi8>, tensor<3xi8>) -> tensor<3xi32>
  return
}

// -----

func.func @einsum(%a: tensor<2x3xf32>, %b: tensor<3xf32>) {
  %0 = stablehlo.einsum %a, %b, config = "ab,b->a" : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @convolution(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c1(%a: tensor<1x9x4xf32>, %b: tensor<3x3x2x6xf32>) {
  // expected-error @+1 {{convolution (C1)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c2(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C2)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2, 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c3(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C3)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 0>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c4(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C4)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<0> : tensor<2x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c5(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C5)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1, 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c6(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C6)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 0>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c7(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C7)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3, 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c8(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C8)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: -3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c9(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C9)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true, false>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c10(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C10)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 1, batch_group_count = 2} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c11(%a: tensor<1x9x5xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C11)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x5xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c12(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C12)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c14(%a: tensor<1x9x4xf32>, %b: tensor<3x4x6xf32>) {
  // expected-error @+1 {{convolution (C14)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x4x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c16(%a: tensor<1x9x4xf32>, %b: tensor<3x2x5xf32>) {
  // expected-error @+1 {{convolution (C16)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x5xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c17(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C17)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c19(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C19)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, 1, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c21(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C21)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 0, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c22(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C22)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 0} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c23(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C23)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 2} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution_c25(%a: tensor<1x9x4xf32>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C25)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @convolution_c27(%a: tensor<1x9x4xf16>, %b: tensor<3x2x6xf32>) {
  // expected-error @+1 {{convolution (C27)}}
  %0 = "stablehlo.convolution"(%a, %b) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>, lhs_dilation = array<i64: 1>, rhs_dilation = array<i64: 3>, window_reversal = array<i1: true>, feature_group_count = 2, batch_group_count = 1} : (tensor<1x9x4xf16>, tensor<3x2x6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @convolution(%a: tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) {
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c28(%a: tensor<2x2x5xf32>, %b: tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) {
  // expected-error @+1 {{convolution (C28)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5xf32>, tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c29(%a: tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5:1, 0.25}>>) {
  // expected-error @+1 {{convolution (C29)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c30(%a: tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) {
  // expected-error @+1 {{convolution (C30)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:0, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c31(%a: tensor<2x2x5x!quant.uniform<i16:f32, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) {
  // expected-error @+1 {{convolution (C31)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i16:f32, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c32(%a: tensor<2x2x5x!quant.uniform<i8:f64, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) {
  // expected-error @+1 {{convolution (C32)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i8:f64, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32:0, {0.5:1, 0.25}>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution_c33(%a: tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, %b: tensor<2x2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{convolution (C33)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]]} {feature_group_count = 1, batch_group_count = 1} : (tensor<2x2x5x!quant.uniform<i8:f32, 0.5:7>>, tensor<2x2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x2x5x!quant.uniform<i32:f32:1, {0.25, 0.125}>>
  return
}

// -----

func.func @convolution(%a: tensor<4x3xf32>, %b: tensor<6x3x!quant.uniform<i8:f32, 0.5>>) {
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f]x[o, i]->[b, f], window = {} {feature_group_count = 1, batch_group_count = 2} : (tensor<4x3xf32>, tensor<6x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6xf32>
  return
}

// -----

func.func @convolution_c15(%a: tensor<4x3xf32>, %b: tensor<5x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{convolution (C15)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f]x[o, i]->[b, f], window = {} {feature_group_count = 1, batch_group_count = 2} : (tensor<4x3xf32>, tensor<5x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6xf32>
  return
}

// -----

func.func @convolution_c34(%a: tensor<4x3xf16>, %b: tensor<6x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{convolution (C34)}}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, f]x[o, i]->[b, f], window = {} {feature_group_count = 1, batch_group_count = 2} : (tensor<4x3xf16>, tensor<6x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6xf32>
  return
}

// -----

func.func @dynamic_conv(%a: tensor<1x4x2xf32>, %b: tensor<3x2x2xf32>) {
  %s = stablehlo.constant dense<1> : tensor<1x2xi64>
  %0 = "stablehlo.dynamic_conv"(%a, %b, %s) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 1>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x4x2xf32>, tensor<3x2x2xf32>, tensor<1x2xi64>) -> tensor<1x?x2xf32>
  return
}

// -----

func.func @dynamic_conv_c3(%a: tensor<1x4x2xf32>, %b: tensor<3x2x2xf32>) {
  %s = stablehlo.constant dense<1> : tensor<1x2xi64>
  // expected-error @+1 {{dynamic_conv (C3)}}
  %0 = "stablehlo.dynamic_conv"(%a, %b, %s) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 0>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x4x2xf32>, tensor<3x2x2xf32>, tensor<1x2xi64>) -> tensor<1x?x2xf32>
  return
}

// -----

func.func @dynamic_conv_c4(%a: tensor<1x4x2xf32>, %b: tensor<3x2x2xf32>) {
  %s = stablehlo.constant dense<1> : tensor<2x2xi64>
  // expected-error @+1 {{dynamic_conv (C4)}}
  %0 = "stablehlo.dynamic_conv"(%a, %b, %s) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 1>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x4x2xf32>, tensor<3x2x2xf32>, tensor<2x2xi64>) -> tensor<1x?x2xf32>
  return
}
