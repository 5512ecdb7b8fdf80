// RUN: qdq-opt %s -p qdq-decompose-attention | filecheck %s

// The decomposition and what it calls are inlined, in whichever function the composite stands. Other calls stay.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    call @layer
// CHECK-LABEL: func.func private @layer
// CHECK-NEXT:    stablehlo.dot_general
// CHECK-NEXT:    stablehlo.constant dense<5.000000e-01>
// CHECK-NEXT:    stablehlo.multiply
// CHECK-NEXT:    stablehlo.dot_general
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
!t = tensor<3x4xf32>
!s = tensor<3x3xf32>
func.func @main(%x: !t) -> !t {
  %0 = call @layer(%x) : (!t) -> !t
  return %0 : !t
}
func.func private @layer(%x: !t) -> !t {
  %0 = stablehlo.composite "odml.scaled_dot_product_attention" %x, %x, %x {decomposition = @attend} : (!t, !t, !t) -> !t
  return %0 : !t
}
func.func private @attend(%q: !t, %k: !t, %v: !t) -> !t {
  %0 = stablehlo.dot_general %q, %k, contracting_dims = [1] x [1] : (!t, !t) -> !s
  %1 = call @scale(%q) : (!t) -> !s
  %2 = stablehlo.multiply %0, %1 : !s
  %3 = stablehlo.dot_general %2, %v, contracting_dims = [1] x [0] : (!s, !t) -> !t
  return %3 : !t
}
func.func private @scale(%q: !t) -> !s {
  %0 = stablehlo.get_dimension_size %q, dim = 1 : (!t) -> tensor<i32>
  %1 = stablehlo.convert %0 : (tensor<i32>) -> tensor<f32>
  %2 = stablehlo.rsqrt %1 : tensor<f32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<f32>) -> !s
  return %3 : !s
}
