// RUN: qdq-opt %s --split-input-file --verify-diagnostics

func.func @use_before_definition() {
  // expected-error @+1 {{use of undefined value '%a'}}
  %a = stablehlo.add %a, %a : tensor<i32>
  return
}

// -----

func.func @use_outside_its_region(%p: tensor<i1>) {
  "my.op"() ({
    %a = stablehlo.not %p : tensor<i1>
  }) : () -> ()
  // expected-error @+1 {{use of undefined value '%a'}}
  %b = stablehlo.not %a : tensor<i1>
  return
}

// -----

func.func @redefinition(%a: tensor<i1>) {
  // expected-error @+1 {{redefinition of value '%a'}}
  %a = stablehlo.not %a : tensor<i1>
  return
}

// -----

func.func @another_type(%a: tensor<i1>) {
  // expected-error @+1 {{operand 0 is used as tensor<i8>, but was defined as tensor<i1>}}
  %b = stablehlo.not %a : tensor<i8>
  return
}

// -----

func.func @count_of_results(%a: tensor<i1>) {
  // expected-error @+1 {{the op has 1 results, but 2 are named}}
  %b:2 = stablehlo.not %a : tensor<i1>
  return
}

// -----

func.func @number_of_a_result(%a: tensor<i1>) {
  // expected-error @+1 {{'%a' has no result #1}}
  %b = stablehlo.not %a#1 : tensor<i1>
  return
}

// -----

func.func @misspelt(%a: tensor<f32>) {
  // expected-error @+1 {{unknown op 'stablehlo.multipy'; did you mean 'stablehlo.multiply'?}}
  %b = stablehlo.multipy %a, %a : tensor<f32>
  return
}

// -----

// expected-error @+1 {{'my.op' has no custom syntax that qdq knows; use the generic form}}
my.op

// -----

// expected-error @+1 {{duplicate key 'a'}}
"my.op"() {a, a} : () -> ()

// -----

// expected-error @+1 {{undefined alias '!later'}}
"my.op"() : () -> !later
!later = i1

// -----

// expected-error @+1 {{location alias '#nowhere' is never defined}}
module {} loc(#nowhere)

// -----

// expected-error @+1 {{expected 'b', 'f' and the spatial dimensions from 0, once each}}
"my.op"() {a = #stablehlo.conv<[b, 1, f]x[0, i, o]->[b, 0, f]>} : () -> ()

// -----

// expected-error @+1 {{these scales have shape [2], and those before them [1]}}
"my.op"() : () -> tensor<2x2x!quant.uniform<i8:f32:{0:1}, {{1.0}, {2.0, 3.0}}>>

// -----

func.func @blocks() {
  return
// expected-error @+1 {{a region may have only one block}}
^next:
  return
}

// -----

// expected-error @+1 {{a memref cannot have quantized elements}}
"my.op"() : () -> memref<2x!quant.uniform<i8:f32, 1.0>>

// -----

// expected-error @+1 {{a future holds ranked tensors}}
"my.op"() : () -> !stablehlo.future<tensor<f32>, f32>

// -----

func.func @undeclared_property(%a: tensor<1x1xf32>) {
  // expected-warning @+1 {{stablehlo.cholesky has no property 'lowr', which is ignored; did you mean 'lower'?}}
  %b = "stablehlo.cholesky"(%a) <{lowr = true}> : (tensor<1x1xf32>) -> tensor<1x1xf32>
  return
}
