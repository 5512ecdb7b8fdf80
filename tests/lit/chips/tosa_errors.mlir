// RUN: qdq-opt %s --split-input-file --verify-diagnostics -p 'qdq-lower{target=tosa}' -o %t

!a = tensor<4xi32>
!r = tensor<4xi32>
func.func @main(%a: !a) -> !r {
  // expected-error @+1 {{cannot be written as TOSA: TOSA has no such op on i32}}
  %0 = stablehlo.popcnt %a : (!a) -> !r
  return %0 : !r
}

// -----

!a = tensor<4xi32>
!b = tensor<i32>
!r = tensor<2xi32>
func.func @main(%a: !a, %b: !b) -> !r {
  // expected-error @+1 {{TOSA needs a constant for where a slice starts}}
  %0 = stablehlo.dynamic_slice %a, %b, sizes = [2] : (!a, !b) -> !r
  return %0 : !r
}

// -----

!x = tensor<?xi32>
  // expected-error @+1 {{TOSA needs tensors of static sizes}}
func.func @main(%x: !x) -> !x {
  return %x : !x
}
