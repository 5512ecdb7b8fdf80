// RUN: qdq-opt %s --verify-each --explain -p 'qdq-lower{target=iree-cpu}' 2>&1 | filecheck %s

!q = tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x!quant.uniform<i8:f32, 0.1:3>>
!f = tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
// CHECK: qdq.chain: inline-layer (fallback)
// CHECK-NEXT: chain-table declined: filling the table would take one dimension too many
func.func @a_chain_at_the_limit_on_ranks_falls_back(%a: !q) -> !q {
  %x = stablehlo.uniform_dequantize %a : (!q) -> !f
  %s = stablehlo.logistic %x : !f
  %y = stablehlo.multiply %x, %s : !f
  %r = stablehlo.uniform_quantize %y : (!f) -> !q
  return %r : !q
}
