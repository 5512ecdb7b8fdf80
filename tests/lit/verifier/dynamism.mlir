// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Ops whose shapes are operands. After each valid op come copies that break one constraint each.

func.func @dynamic_broadcast_in_dim(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c1(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C1)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf64>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c2(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C2)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c3(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C3)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [2] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c5(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 4]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C5)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c7(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C7)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<3x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c8(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C8)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64: 0>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c9(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C9)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64: 1>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_c10(%a: tensor<3xf32>) {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_broadcast_in_dim (C10)}}
  %0 = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [1] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 1>} : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_iota() {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  %0 = stablehlo.dynamic_iota %s, dim = 1 : (tensor<2xi64>) -> tensor<2x?xi32>
  return
}

// -----

func.func @dynamic_iota_c1() {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_iota (C1)}}
  %0 = stablehlo.dynamic_iota %s, dim = 2 : (tensor<2xi64>) -> tensor<2x?xi32>
  return
}

// -----

func.func @dynamic_iota_c2() {
  %s = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_iota (C2)}}
  %0 = stablehlo.dynamic_iota %s, dim = 1 : (tensor<2xi64>) -> tensor<3x?xi32>
  return
}

// -----

func.func @dynamic_pad(%a: tensor<2xf32>, %b: tensor<f32>) {
  %s = stablehlo.constant dense<1> : tensor<1xi32>
  %0 = stablehlo.dynamic_pad %a, %b, %s, %s, %s : (tensor<2xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @dynamic_pad_c1(%a: tensor<2xf32>, %b: tensor<f64>) {
  %s = stablehlo.constant dense<1> : tensor<1xi32>
  // expected-error @+1 {{dynamic_pad (C1)}}
  %0 = stablehlo.dynamic_pad %a, %b, %s, %s, %s : (tensor<2xf32>, tensor<f64>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @dynamic_pad_c2(%a: tensor<2xf32>, %b: tensor<f32>) {
  %s = stablehlo.constant dense<1> : tensor<2xi32>
  // expected-error @+1 {{dynamic_pad (C2)}}
  %0 = stablehlo.dynamic_pad %a, %b, %s, %s, %s : (tensor<2xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @dynamic_pad_c3(%a: tensor<2xf32>, %b: tensor<f32>) {
  %s = stablehlo.constant dense<-1> : tensor<1xi32>
  // expected-error @+1 {{dynamic_pad (C3)}}
  %0 = stablehlo.dynamic_pad %a, %b, %s, %s, %s : (tensor<2xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @dynamic_pad_c4(%a: tensor<2xf32>, %b: tensor<f32>) {
  %s = stablehlo.constant dense<1> : tensor<1xi32>
  // expected-error @+1 {{dynamic_pad (C4)}}
  %0 = stablehlo.dynamic_pad %a, %b, %s, %s, %s : (tensor<2xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_reshape(%a: tensor<6x!quant.uniform<i8:f32, 0.5>>) {
  %s = stablehlo.constant dense<[3, 2]> : tensor<2xi64>
  %0 = stablehlo.dynamic_reshape %a, %s : (tensor<6x!quant.uniform<i8:f32, 0.5>>, tensor<2xi64>) -> tensor<?x2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @dynamic_reshape_c1(%a: tensor<6x!quant.uniform<i8:f32, 0.5>>) {
  %s = stablehlo.constant dense<[3, 2]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_reshape (C1)}}
  %0 = stablehlo.dynamic_reshape %a, %s : (tensor<6x!quant.uniform<i8:f32, 0.5>>, tensor<2xi64>) -> tensor<?x2x!quant.uniform<i8:f32, 0.5:1>>
  return
}

// -----

func.func @dynamic_reshape_c2(%a: tensor<6x!quant.uniform<i8:f32, 0.5>>) {
  %s = stablehlo.constant dense<[4, 2]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_reshape (C2)}}
  %0 = stablehlo.dynamic_reshape %a, %s : (tensor<6x!quant.uniform<i8:f32, 0.5>>, tensor<2xi64>) -> tensor<?x2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @dynamic_reshape_c4(%a: tensor<6x!quant.uniform<i8:f32, 0.5>>) {
  %s = stablehlo.constant dense<[3, 2]> : tensor<2xi64>
  // expected-error @+1 {{dynamic_reshape (C4)}}
  %0 = stablehlo.dynamic_reshape %a, %s : (tensor<6x!quant.uniform<i8:f32, 0.5>>, tensor<2xi64>) -> tensor<?x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @real_dynamic_slice(%a: tensor<4xf32>, %b: tensor<1xindex>, %c: tensor<1xindex>, %d: tensor<1xindex>) {
  %0 = stablehlo.real_dynamic_slice %a, %b, %c, %d : (tensor<4xf32>, tensor<1xindex>, tensor<1xindex>, tensor<1xindex>) -> tensor<?xf32>
  return
}

// -----

func.func @real_dynamic_slice_must_be_one_type(%a: tensor<4xf32>, %b: tensor<2xindex>, %c: tensor<2xindex>, %d: tensor<2xindex>) {
  // expected-error @+1 {{must be one type}}
  %0 = stablehlo.real_dynamic_slice %a, %b, %c, %d : (tensor<4xf32>, tensor<2xindex>, tensor<2xindex>, tensor<2xindex>) -> tensor<?xf32>
  return
}

// -----

func.func @get_dimension_size(%a: tensor<2x?xf32>) {
  %0 = stablehlo.get_dimension_size %a, dim = 1 : (tensor<2x?xf32>) -> tensor<i32>
  return
}

// -----

func.func @get_dimension_size_c1(%a: tensor<2x?xf32>) {
  // expected-error @+1 {{get_dimension_size (C1)}}
  %0 = stablehlo.get_dimension_size %a, dim = 2 : (tensor<2x?xf32>) -> tensor<i32>
  return
}

// -----

func.func @get_dimension_size_result_must_be(%a: tensor<2x?xf32>) {
  // expected-error @+1 {{result must be}}
  %0 = stablehlo.get_dimension_size %a, dim = 1 : (tensor<2x?xf32>) -> tensor<i64>
  return
}

// -----

func.func @set_dimension_size(%a: tensor<4xf32>, %b: tensor<i32>) {
  %0 = stablehlo.set_dimension_size %a, %b, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<4>>
  return
}

// -----

func.func @set_dimension_size_exceeds_the_bounds(%a: tensor<4xf32>, %b: tensor<i32>) {
  // expected-error @+1 {{exceeds the bounds}}
  %0 = stablehlo.set_dimension_size %a, %b, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<5xf32>
  return
}

// -----

func.func @set_dimension_size_size_has_shape(%a: tensor<4xf32>, %b: tensor<1xi32>) {
  // expected-error @+1 {{size has shape}}
  %0 = stablehlo.set_dimension_size %a, %b, dim = 0 : (tensor<4xf32>, tensor<1xi32>) -> tensor<?xf32, #stablehlo.bounds<4>>
  return
}

// -----

func.func @set_dimension_size_only_a_dynamic_dimension_can_have_a_bound(%a: tensor<4xf32>, %b: tensor<i32>) {
  // expected-error @+1 {{only a dynamic dimension can have a bound}}
  %0 = stablehlo.set_dimension_size %a, %b, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<4xf32, #stablehlo.bounds<4>>
  return
}

// -----

func.func @set_dimension_size_cannot_have_2_bounds(%a: tensor<4xf32>, %b: tensor<i32>) {
  // expected-error @+1 {{cannot have 2 bounds}}
  %0 = stablehlo.set_dimension_size %a, %b, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<4, 4>>
  return
}
