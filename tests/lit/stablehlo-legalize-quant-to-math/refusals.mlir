// RUN: qdq-opt %s --split-input-file --verify-diagnostics -p 'stablehlo-legalize-quant-to-math{integer-only=true}'

!q = tensor<4x!quant.uniform<i16:f32, 0.5:3>>
func.func @every_fault_is_listed(%a: !q, %b: !q) -> !q {
  // expected-error @+1 {{stablehlo.power cannot be lowered; table: a table for 32 bits is too large}}
  %y = stablehlo.power %a, %b : !q
  // expected-error @+1 {{stablehlo.atan2 cannot be lowered}}
  %z = stablehlo.atan2 %y, %b : !q
  return %z : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
func.func @a_float_op(%a: tensor<4xf32>) -> !q {
  // expected-error @+1 {{stablehlo.sine computes in f32, which integer-only forbids}}
  %y = stablehlo.sine %a : tensor<4xf32>
  %z = stablehlo.uniform_quantize %y : (tensor<4xf32>) -> !q
  return %z : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
func.func @another_dialect(%a: !q) -> !q {
  // expected-error @+1 {{what an op of another dialect does with its operands is unknown}}
  %y = "vendor.op"(%a) : (!q) -> !q
  return %y : !q
}
