// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Constants and data movement. After each valid op come copies that break one constraint each.

func.func @constant() {
  %0 = "stablehlo.constant"() {value = dense<[1, -2]> : tensor<2xi8>} : () -> tensor<2x!quant.uniform<u8:f32, 0.5>>
  return
}

// -----

func.func @constant_c1() {
  // expected-error @+1 {{constant (C1)}}
  %0 = "stablehlo.constant"() {value = dense<[1, -2]> : tensor<2xi8>} : () -> tensor<2x!quant.uniform<ui8:f32, 0.5>>
  return
}

// -----

func.func @constant_c1() {
  // expected-error @+1 {{constant (C1)}}
  %0 = "stablehlo.constant"() {value = dense<[1, -2]> : tensor<2xi8>} : () -> tensor<3x!quant.uniform<u8:f32, 0.5>>
  return
}

// -----

func.func @constant_result_must_be() {
  // expected-error @+1 {{result must be}}
  %0 = "stablehlo.constant"() {value = dense<[1, -2]> : tensor<2xi8>} : () -> tensor<?x!quant.uniform<u8:f32, 0.5>>
  return
}

// -----

func.func @iota() {
  %0 = stablehlo.iota dim = 1 : tensor<2x3xi32>
  return
}

// -----

func.func @iota_c1() {
  // expected-error @+1 {{iota (C1)}}
  %0 = stablehlo.iota dim = 2 : tensor<2x3xi32>
  return
}

// -----

func.func @iota_result_must_be() {
  // expected-error @+1 {{result must be}}
  %0 = stablehlo.iota dim = 1 : tensor<2x3xi1>
  return
}

// -----

func.func @broadcast_in_dim(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  %0 = stablehlo.broadcast_in_dim %a, dims = [2, 0] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim_c1(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{broadcast_in_dim (C1)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [2, 0] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @broadcast_in_dim_c2(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{broadcast_in_dim (C2)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [2] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim_c3(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{broadcast_in_dim (C3)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [3, 0] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim_c4(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{broadcast_in_dim (C4)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [0, 0] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim_c5(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{broadcast_in_dim (C5)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [2, 1] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x4x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim_result_must_be(%a: tensor<1x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{result must be}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [2, 0] : (tensor<1x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x?x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @broadcast_in_dim(%a: tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) {
  %0 = stablehlo.broadcast_in_dim %a, dims = [1] : (tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5:1, 0.5:1}>>
  return
}

// -----

func.func @broadcast_in_dim_c6(%a: tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) {
  // expected-error @+1 {{broadcast_in_dim (C6)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [1] : (tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {0.5:1, 0.5:1}>>
  return
}

// -----

func.func @broadcast_in_dim_c6(%a: tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) {
  // expected-error @+1 {{broadcast_in_dim (C6)}}
  %0 = stablehlo.broadcast_in_dim %a, dims = [1] : (tensor<1x!quant.uniform<i8:f32:0, {0.5:1}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5:1, 0.5:2}>>
  return
}

// -----

func.func @broadcast(%a: tensor<2xf32>) {
  %0 = stablehlo.broadcast %a, sizes = [4] : (tensor<2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @broadcast_negative_size(%a: tensor<2xf32>) {
  // expected-error @+1 {{negative size}}
  %0 = stablehlo.broadcast %a, sizes = [-4] : (tensor<2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @broadcast_the_result_has_shape(%a: tensor<2xf32>) {
  // expected-error @+1 {{the result has shape}}
  %0 = stablehlo.broadcast %a, sizes = [4] : (tensor<2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @concatenate(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<?x1x!quant.uniform<i8:f32, 0.5>>) {
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<?x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x4x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @concatenate_c1(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<?x1x!quant.uniform<i8:f32, 0.25>>) {
  // expected-error @+1 {{concatenate (C1)}}
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<?x1x!quant.uniform<i8:f32, 0.25>>) -> tensor<2x4x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @concatenate_c2(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<3x1x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{concatenate (C2)}}
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<3x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x4x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @concatenate_c4(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<?x1x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{concatenate (C4)}}
  %0 = stablehlo.concatenate %a, %b, dim = 2 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<?x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x4x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @concatenate_c5(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<?x1x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{concatenate (C5)}}
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<?x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x4x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @concatenate_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<?x1x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{concatenate (C6)}}
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<?x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x5x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @concatenate(%a: tensor<?xi8, #stablehlo.bounds<3>>, %b: tensor<2xi8>) {
  %0 = stablehlo.concatenate %a, %b, dim = 0 : (tensor<?xi8, #stablehlo.bounds<3>>, tensor<2xi8>) -> tensor<5xi8>
  return
}

// -----

func.func @concatenate_c6(%a: tensor<?xi8, #stablehlo.bounds<3>>, %b: tensor<2xi8>) {
  // expected-error @+1 {{concatenate (C6)}}
  %0 = stablehlo.concatenate %a, %b, dim = 0 : (tensor<?xi8, #stablehlo.bounds<3>>, tensor<2xi8>) -> tensor<6xi8>
  return
}

// -----

func.func @pad(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2, 0], interior = [1, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @pad_c1(%a: tensor<2x3xf32>, %b: tensor<f16>) {
  // expected-error @+1 {{pad (C1)}}
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2, 0], interior = [1, 0] : (tensor<2x3xf32>, tensor<f16>) -> tensor<6x2xf32>
  return
}

// -----

func.func @pad_c2(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad (C2)}}
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2], interior = [1, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @pad_c3(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad (C3)}}
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2, 0], interior = [-1, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @pad_c4(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad (C4)}}
  %0 = stablehlo.pad %a, %b, low = [1, -4], high = [2, 0], interior = [1, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @pad_c4(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad (C4)}}
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2, 0], interior = [1, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<5x2xf32>
  return
}

// -----

func.func @pad_padding_value_must_be(%a: tensor<2x3xf32>, %b: tensor<1xf32>) {
  // expected-error @+1 {{padding_value must be}}
  %0 = stablehlo.pad %a, %b, low = [1, -1], high = [2, 0], interior = [1, 0] : (tensor<2x3xf32>, tensor<1xf32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @reshape(%a: tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  %0 = stablehlo.reshape %a : (tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<2x1x2x3x!quant.uniform<i8:f32:2, {0.5, 0.25}>>
  return
}

// -----

func.func @reshape_c1(%a: tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{reshape (C1)}}
  %0 = stablehlo.reshape %a : (tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<2x1x2x3x!quant.uniform<i8:f32:2, {0.25, 0.5}>>
  return
}

// -----

func.func @reshape_c2(%a: tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{reshape (C2)}}
  %0 = stablehlo.reshape %a : (tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<2x1x2x4x!quant.uniform<i8:f32:2, {0.5, 0.25}>>
  return
}

// -----

func.func @reshape_c3(%a: tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) {
  // expected-error @+1 {{reshape (C3)}}
  %0 = stablehlo.reshape %a : (tensor<2x2x3x!quant.uniform<i8:f32:1, {0.5, 0.25}>>) -> tensor<2x1x2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  return
}

// -----

func.func @reverse(%a: tensor<2x3xi32>) {
  %0 = stablehlo.reverse %a, dims = [0, 1] : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @reverse_c1(%a: tensor<2x3xi32>) {
  // expected-error @+1 {{reverse (C1)}}
  %0 = stablehlo.reverse %a, dims = [0, 1] : (tensor<2x3xi32>) -> tensor<3x2xi32>
  return
}

// -----

func.func @reverse_c2(%a: tensor<2x3xi32>) {
  // expected-error @+1 {{reverse (C2)}}
  %0 = stablehlo.reverse %a, dims = [1, 1] : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @reverse_c3(%a: tensor<2x3xi32>) {
  // expected-error @+1 {{reverse (C3)}}
  %0 = stablehlo.reverse %a, dims = [0, 2] : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @slice(%a: tensor<2x5xi8>) {
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x3xi8>
  return
}

// -----

func.func @slice_c1(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C1)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x3xui8>
  return
}

// -----

func.func @slice_c2(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C2)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x3xi8>
  return
}

// -----

func.func @slice_c3(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C3)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 6>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x3xi8>
  return
}

// -----

func.func @slice_c3(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C3)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 3, 0>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x3xi8>
  return
}

// -----

func.func @slice_c4(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C4)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 0>} : (tensor<2x5xi8>) -> tensor<1x3xi8>
  return
}

// -----

func.func @slice_c5(%a: tensor<2x5xi8>) {
  // expected-error @+1 {{slice (C5)}}
  %0 = "stablehlo.slice"(%a) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 5>, strides = array<i64: 1, 2>} : (tensor<2x5xi8>) -> tensor<1x2xi8>
  return
}

// -----

func.func @transpose(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  return
}

// -----

func.func @transpose_c1(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{transpose (C1)}}
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.5}>>
  return
}

// -----

func.func @transpose_c2(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{transpose (C2)}}
  %0 = stablehlo.transpose %a, dims = [0, 0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  return
}

// -----

func.func @transpose_c2(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{transpose (C2)}}
  %0 = stablehlo.transpose %a, dims = [0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  return
}

// -----

func.func @transpose_c3(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{transpose (C3)}}
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<3x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  return
}

// -----

func.func @transpose_c4(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @+1 {{transpose (C4)}}
  %0 = stablehlo.transpose %a, dims = [0, 1] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  return
}

// -----

func.func @dynamic_slice(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i32>) {
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1, 3] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
  return
}

// -----

func.func @dynamic_slice_c1(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_slice (C1)}}
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1, 3] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf64>
  return
}

// -----

func.func @dynamic_slice_c2(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_slice (C2)}}
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
  return
}

// -----

func.func @dynamic_slice_c3(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i64>) {
  // expected-error @+1 {{dynamic_slice (C3)}}
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1, 3] : (tensor<2x3xf32>, tensor<i32>, tensor<i64>) -> tensor<1x3xf32>
  return
}

// -----

func.func @dynamic_slice_c4(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_slice (C4)}}
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1, 4] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
  return
}

// -----

func.func @dynamic_slice_c5(%a: tensor<2x3xf32>, %b: tensor<i32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_slice (C5)}}
  %0 = stablehlo.dynamic_slice %a, %b, %c, sizes = [1, 3] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @dynamic_update_slice(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<i32>) {
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4xf32>, tensor<2xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_update_slice_c1(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_update_slice (C1)}}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4xf32>, tensor<2xf32>, tensor<i32>) -> tensor<2xf32>
  return
}

// -----

func.func @dynamic_update_slice_c2(%a: tensor<4xf32>, %b: tensor<2xf16>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_update_slice (C2)}}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4xf32>, tensor<2xf16>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_update_slice_c3(%a: tensor<4xf32>, %b: tensor<2x1xf32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_update_slice (C3)}}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4xf32>, tensor<2x1xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_update_slice_c4(%a: tensor<4x4xf32>, %b: tensor<2x2xf32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_update_slice (C4)}}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4x4xf32>, tensor<2x2xf32>, tensor<i32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @dynamic_update_slice_c6(%a: tensor<4xf32>, %b: tensor<5xf32>, %c: tensor<i32>) {
  // expected-error @+1 {{dynamic_update_slice (C6)}}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c : (tensor<4xf32>, tensor<5xf32>, tensor<i32>) -> tensor<4xf32>
  return
}
