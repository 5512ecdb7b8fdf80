// RUN: qdq-opt %s -p 'qdq-lower{integer-only=true}' | filecheck %s --check-prefixes=CHECK,EVEN
// RUN: qdq-opt %s -p 'qdq-lower{target=int32}' | filecheck %s --check-prefixes=CHECK,EVEN
// RUN: qdq-opt %s -p 'qdq-lower{target=%S/Inputs/small.toml}' | filecheck %s --check-prefixes=CHECK,SMALL

!a = tensor<4x!quant.uniform<i8:f32, 0.25>>
!b = tensor<4x!quant.uniform<i8:f32, 1.0>>
!c = tensor<4x!quant.uniform<i8:f32, 0.75>>

// CHECK-LABEL: @over_four
// CHECK-NOT: {{multiply|xi64}}
// CHECK: shift_right_arithmetic
// CHECK-NOT: {{multiply|xi64}}
func.func @over_four(%x: !a) -> !b {
  %0 = stablehlo.uniform_quantize %x : (!a) -> !b
  return %0 : !b
}

// CHECK-LABEL: @times_four
// CHECK-NOT: multiply
// CHECK: shift_left
func.func @times_four(%x: !b) -> !a {
  %0 = stablehlo.uniform_quantize %x : (!b) -> !a
  return %0 : !a
}

// CHECK-LABEL: @over_three
// CHECK-NOT: xi64
// SMALL: dense<21845>
// EVEN: stablehlo.and
// CHECK-NOT: xi64
func.func @over_three(%x: !a) -> !c {
  %0 = stablehlo.uniform_quantize %x : (!a) -> !c
  return %0 : !c
}
