// RUN: qdq-opt %s --verify-diagnostics -p 'qdq-lower{target=%S/Inputs/shifts.toml}' -o %t

!a = tensor<4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<4x!quant.uniform<i8:f32, 0.1>>
func.func @tanh(%a: !a) -> !r {
  // expected-error @+1 {{has the scale 0.1, and the chip takes only powers of two}}
  %0 = stablehlo.tanh %a : (!a) -> !r
  return %0 : !r
}
