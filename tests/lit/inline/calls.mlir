// RUN: qdq-opt %s --split-input-file -p inline | filecheck %s

// A public function stays though it is inlined; a private one goes.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %0 = stablehlo.abs %arg0
// CHECK-NEXT:    %1 = stablehlo.negate %0
// CHECK-NEXT:    return %1
// CHECK:       func.func @outer
// CHECK-NOT:   @inner
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @outer(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func @outer(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @inner(%x) : (tensor<f32>) -> tensor<f32>
  %1 = stablehlo.negate %0 : tensor<f32>
  return %1 : tensor<f32>
}
func.func private @inner(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.abs %x : tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @what_stays
// CHECK-NEXT:    call @declared
// CHECK-NEXT:    call @pinned
// CHECK-NEXT:    stablehlo.custom_call @library
// CHECK:       func.func private @declared
// CHECK:       func.func private @pinned
// CHECK:       func.func private @callback
func.func @what_stays(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @declared(%x) : (tensor<f32>) -> tensor<f32>
  %1 = call @pinned(%0) : (tensor<f32>) -> tensor<f32>
  %2 = stablehlo.custom_call @library(%1) {called_computations = [@callback]} : (tensor<f32>) -> tensor<f32>
  return %2 : tensor<f32>
}
func.func private @declared(tensor<f32>) -> tensor<f32>
func.func private @pinned(%x: tensor<f32>) -> tensor<f32> attributes {no_inline} {
  return %x : tensor<f32>
}
func.func private @callback(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
