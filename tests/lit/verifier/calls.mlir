// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Composites and custom calls. After each valid op come copies that break one constraint each.

func.func @composite(%a: tensor<f32>) {
  %0 = stablehlo.composite "my.abs" %a {decomposition = @callee, version = 1 : i32} : (tensor<f32>) -> tensor<i8>
  return
}
func.func private @callee(tensor<f32>) -> tensor<i8>

// -----

func.func @composite_c1(%a: tensor<f32>) {
  // expected-error @+1 {{composite (C1)}}
  %0 = stablehlo.composite "abs" %a {decomposition = @callee, version = 1 : i32} : (tensor<f32>) -> tensor<i8>
  return
}
func.func private @callee(tensor<f32>) -> tensor<i8>

// -----

func.func @composite_c2(%a: tensor<f32>) {
  // expected-error @+1 {{composite (C2)}}
  %0 = stablehlo.composite "my.abs" %a {decomposition = @missing, version = 1 : i32} : (tensor<f32>) -> tensor<i8>
  return
}
func.func private @callee(tensor<f32>) -> tensor<i8>

// -----

func.func @composite_c3(%a: tensor<f32>) {
  // expected-error @+1 {{composite (C3)}}
  %0 = stablehlo.composite "my.abs" %a {decomposition = @callee, version = 1 : i32} : (tensor<f32>) -> tensor<i8>
  return
}
func.func private @callee(tensor<f64>) -> tensor<i8>

// -----

func.func @composite_c4(%a: tensor<f32>) {
  // expected-error @+1 {{composite (C4)}}
  %0 = stablehlo.composite "my.abs" %a {decomposition = @callee, version = 1 : i32} : (tensor<f32>) -> tensor<i8>
  return
}
func.func private @callee(tensor<f32>)

// -----

func.func @custom_call(%a: tensor<2x3xf32>) {
  %0 = stablehlo.custom_call @f(%a) {api_version = 4 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_backend_config_must_be_a_string(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{backend_config must be a string}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 2 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_backend_config_must_be_a_dictionary(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{backend_config must be a dictionary}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 4 : i32, backend_config = "n", operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_api_version_must_be(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{api_version must be}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 5 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_is_not_a_layout(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{is not a layout}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 4 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_go_together(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{go together}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 4 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call_has_0_entries(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{has 0 entries}}
  %0 = stablehlo.custom_call @f(%a) {api_version = 4 : i32, backend_config = {n = 1}, operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = []} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @custom_call(%a: tuple<tensor<i8>, memref<2xf32>>) {
  %0 = stablehlo.custom_call @f(%a) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = [1]>]} : (tuple<tensor<i8>, memref<2xf32>>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call_cannot_alias(%a: tuple<tensor<i8>, memref<2xf32>>) {
  // expected-error @+1 {{cannot alias}}
  %0 = stablehlo.custom_call @f(%a) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = [0]>]} : (tuple<tensor<i8>, memref<2xf32>>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call_names_part_2(%a: tuple<tensor<i8>, memref<2xf32>>) {
  // expected-error @+1 {{names part 2}}
  %0 = stablehlo.custom_call @f(%a) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = [2]>]} : (tuple<tensor<i8>, memref<2xf32>>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call_names_part_1(%a: tuple<tensor<i8>, memref<2xf32>>) {
  // expected-error @+1 {{names part 1}}
  %0 = stablehlo.custom_call @f(%a) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 1, operand_tuple_indices = [1]>]} : (tuple<tensor<i8>, memref<2xf32>>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call_must_alias_one_operand(%a: tuple<tensor<i8>, memref<2xf32>>) {
  // expected-error @+1 {{must alias one operand}}
  %0 = stablehlo.custom_call @f(%a) {unknown.aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = [1]>]} : (tuple<tensor<i8>, memref<2xf32>>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call(%a: tensor<2xf32>) {
  %0 = stablehlo.custom_call @Pin(%a) : (tensor<2xf32>) -> memref<2xf32>
  return
}

// -----

func.func @custom_call_pin_cannot_take(%a: tensor<2xf32>) {
  // expected-error @+1 {{Pin cannot take}}
  %0 = stablehlo.custom_call @Pin(%a) : (tensor<2xf32>) -> memref<2xi32>
  return
}

// -----

func.func @custom_call_unpin_cannot_take(%a: tensor<2xf32>) {
  // expected-error @+1 {{Unpin cannot take}}
  %0 = stablehlo.custom_call @Unpin(%a) : (tensor<2xf32>) -> memref<2xf32>
  return
}
