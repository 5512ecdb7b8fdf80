// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Modules, functions, calls, and ops that are not as their definitions declare.

module @model attributes {mhlo.num_replicas = 1 : i32} {
  func.func @main(%a: tensor<2xf32> {jax.arg_info = "a"}) -> (tensor<2xf32> {jax.result_info = ""}) {
    %0 = call @later(%a) : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
  func.func private @later(tensor<2xf32>) -> tensor<2xf32>
}

// -----

// expected-error @+1 {{'replicas' must begin with a dialect}}
module attributes {replicas = 1} {
  func.func private @f()
}

// -----

// expected-error @+1 {{'info' must begin with a dialect}}
func.func private @f(tensor<f32> {info = "a"})

// -----

func.func private @twice()
// expected-error @+1 {{@twice is defined twice}}
func.func private @twice()

// -----

// expected-error @+1 {{@declared has no body, so it must be private}}
func.func @declared()

// -----

func.func @outer() {
  // expected-error @+1 {{a function must stand in a module}}
  func.func private @inner()
  return
}

// -----

// expected-error @+1 {{the arguments of the body are (tensor<i8>), not (tensor<f32>)}}
"func.func"() <{sym_name = "f", function_type = (tensor<f32>) -> ()}> ({
^bb0(%a: tensor<i8>):
  func.return
}) : () -> ()

// -----

// expected-error @+1 {{arg_attrs has 0 entries, not 1}}
"func.func"() <{sym_name = "f", function_type = (i1) -> (), sym_visibility = "private", arg_attrs = []}> ({}) : () -> ()

// -----

// expected-error @+1 {{a block must end in a return}}
func.func @no_return(%a: tensor<f32>) {
  %0 = stablehlo.abs %a : tensor<f32>
}

// -----

func.func @early_return(%a: tensor<f32>) {
  // expected-error @+1 {{it must be the last op of its block}}
  "func.return"() : () -> ()
  return
}

// -----

func.func @return_type(%a: tensor<2xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{the returned values are (tensor<2xf32>), not (tensor<?xf32>)}}
  return %a : tensor<2xf32>
}

// -----

func.func @missing_callee() {
  // expected-error @+1 {{there is no function @other}}
  call @other() : () -> ()
  return
}

// -----

func.func private @outside()
module {
  func.func @callee_in_another_module() {
    // expected-error @+1 {{there is no function @outside}}
    call @outside() : () -> ()
    return
  }
}

// -----

func.func @call_operands(%a: tensor<f32>) {
  // expected-error @+1 {{the operands for @call_operands are (), not (tensor<f32>)}}
  call @call_operands() : () -> ()
  return
}

// -----

func.func @call_results() {
  // expected-error @+1 {{the results of @call_results are (tensor<f32>), not ()}}
  %0 = call @call_results() : () -> tensor<f32>
  return
}

// -----

func.func @callee_without_a_signature() {
  call @later() : () -> ()
  return
}
// expected-error @+1 {{the attribute function_type is missing}}
"func.func"() <{sym_name = "later", sym_visibility = "private"}> ({}) : () -> ()

// -----

func.func @operand_count(%a: tensor<f32>) {
  // expected-error @+1 {{add: the number of operands is 1, not 2}}
  %0 = "stablehlo.add"(%a) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_operands(%a: tensor<f32>) {
  // expected-error @+1 {{reduce: the number of operands is 1}}
  %0 = "stablehlo.reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    stablehlo.return %x : tensor<f32>
  }) {dimensions = array<i64>} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @result_count(%a: tensor<f32>) {
  // expected-error @+1 {{abs: the number of results is 0, not 1}}
  "stablehlo.abs"(%a) : (tensor<f32>) -> ()
  return
}

// -----

func.func @region_count(%a: tensor<f32>) {
  // expected-error @+1 {{abs: the number of regions is 1, not 0}}
  %0 = "stablehlo.abs"(%a) ({}) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @missing_attribute(%a: tensor<f32>) {
  // expected-error @+1 {{transpose: the attribute permutation is missing}}
  %0 = "stablehlo.transpose"(%a) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @attribute_class(%a: tensor<f32>) {
  // expected-error @+1 {{transpose: permutation must be}}
  %0 = "stablehlo.transpose"(%a) {permutation = []} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_property(%a: tensor<f32>) {
  // expected-error @+1 {{abs: there is no property exact}}
  %0 = "stablehlo.abs"(%a) <{exact}> : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @unranked(%a: tensor<*xf32>) {
  // expected-error @+1 {{abs: operand must be a tensor of}}
  %0 = stablehlo.abs %a : tensor<*xf32>
  return
}

// -----

// The verdict on one op is kept for others like it, but these differ in the type of an attribute.
func.func @after_a_valid_twin() {
  %0 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<2xf32>
  // expected-error @+1 {{iota_dimension must be an i64}}
  %1 = "stablehlo.iota"() {iota_dimension = 0 : i32} : () -> tensor<2xf32>
  return
}
