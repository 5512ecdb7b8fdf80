!q = tensor<4x!quant.uniform<i8:f32, 0.05:3>>
func.func @main(%a: !q, %b: !q) -> !q {
  %0 = stablehlo.maximum %a, %b : !q
  %1 = stablehlo.tan %0 : !q
  return %1 : !q
}
