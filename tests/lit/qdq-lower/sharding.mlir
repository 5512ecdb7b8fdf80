// RUN: qdq-opt %s -p qdq-lower | filecheck %s

!q = tensor<4x4x!quant.uniform<i8:f32, 0.5:3>>
!f = tensor<4x4xf32>

// CHECK-LABEL: @below_a_sunk_dequantize
// CHECK: stablehlo.transpose {{.*}}mhlo.sharding = "{replicated}"{{.*}}xi8>
func.func @below_a_sunk_dequantize(%x: !q) -> !q {
  %0 = stablehlo.uniform_dequantize %x : (!q) -> !f
  %1 = stablehlo.transpose %0, dims = [1, 0] {mhlo.sharding = "{replicated}"} : (!f) -> !f
  %2 = stablehlo.uniform_quantize %1 : (!f) -> !q
  return %2 : !q
}

// CHECK-LABEL: @of_an_inlined_call
// CHECK: %[[Y:.*]] = stablehlo.convert {{.*}}mhlo.sharding = "{replicated}"
// CHECK-NEXT: return %[[Y]]
func.func @of_an_inlined_call(%x: !q) -> !q {
  %0 = func.call @negated(%x) {mhlo.sharding = "{replicated}"} : (!q) -> !q
  return %0 : !q
}

func.func private @negated(%x: !q) -> !q {
  %0 = stablehlo.negate %x : !q
  return %0 : !q
}
