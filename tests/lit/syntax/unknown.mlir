// RUN: qdq-opt %s | filecheck %s

#inner = [1 : i8, "a>b"]
#outer = #my.pair<#inner, (x) -> y>
!element = f32
!box = !my.box<tensor<2x!element>>

// CHECK: @types(%arg0: !my.box<tensor<2xf32>>, %arg1: tensor<*xf32>, %arg2: memref<2xf32>, %arg3: tensor<2x!my.string>)
func.func @types(%a: !box, %b: tensor<*x!element>, %c: memref<2xf32>, %d: tensor<2x!my.string>) {
  // CHECK-NEXT: %0:2 = "my.op"(%arg0) <{own = #my.pair<[1 : i8, "a>b"], (x) -> y>}> ({
  // CHECK-NEXT: ^bb0(%arg4: i1):
  // CHECK-NEXT:   "my.yield"(%arg4, %arg1) : (i1, tensor<*xf32>) -> ()
  // CHECK-NEXT: }, {
  // CHECK-NEXT: }) {"a b", nested = @a::@b, sizes = array<i32: 1, 2>, words = dense<["x", "y"]> : tensor<2x!my.string>}
  %x, %y = "my.op"(%a) <{own = #outer}> ({
  ^entry(%flag: i1):
    "my.yield"(%flag, %b) : (i1, tensor<*xf32>) -> ()
  }, {
  }) {words = dense<["x", "y"]> : tensor<2x!my.string>, sizes = array<i32: 1, 2>, nested = @a::@b, "a b"}
    : (!box) -> (i1, i1)
  // CHECK-NEXT: "my.use"(%0#1) {map = affine_map<(d0) -> (d0)>, note = #my<a b>}
  "my.use"(%y) {map = affine_map<(d0) -> (d0)>, note = #my<a  // spread over lines
                                                           b>} : (i1) -> ()
  return
}
