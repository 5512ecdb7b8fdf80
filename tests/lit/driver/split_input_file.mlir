// A chunk that fails keeps its separators, and its error has the line of the whole file.

// RUN: not qdq-opt -split-input-file < %s > %t.out 2> %t.err
// RUN: filecheck %s < %t.out
// RUN: filecheck %s --check-prefix ERROR < %t.err

// CHECK: @first
func.func private @first()

// -----

func.func @second() {
  return %nothing : tensor<f32>
}
// ERROR: <stdin>:13:10: error:
// ERROR-NEXT: return %nothing
// ERROR-NEXT: ^

// -----

// CHECK: // ---{{--}}
// CHECK-NEXT: // ---{{--}}
// CHECK-NEXT: module
// CHECK-NEXT: @third
func.func private @third()
