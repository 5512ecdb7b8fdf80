// RUN: python %S/Inputs/own_patterns_opt.py %s --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
!f = tensor<4xf32>

// WHY: stablehlo.uniform_quantize: quantized-negate (integer)
// WHY-NEXT: together with: uniform_dequantize (1), negate (1)
// WHY-NEXT: rescale: multiplier -1, shift 0
// CHECK-LABEL: @several_ops
// CHECK-NOT: f32
func.func @several_ops(%a: !q) -> !q {
  %x = stablehlo.uniform_dequantize %a : (!q) -> !f
  %n = stablehlo.negate %x : !f
  %y = stablehlo.uniform_quantize %n : (!f) -> !q
  return %y : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
!f = tensor<4xf32>

// WHY: stablehlo.abs: left to the shared rules
// WHY-NEXT: float-abs declined: its replacement computes in f32, which integer-only forbids
// WHY: stablehlo.uniform_quantize: left to the shared rules
// WHY-NEXT: quantized-negate declined: it is no negate
// CHECK-LABEL: @gives_way_to_grouping
// CHECK-NOT: f32
func.func @gives_way_to_grouping(%a: !q) -> !q {
  %x = stablehlo.uniform_dequantize %a : (!q) -> !f
  %n = stablehlo.abs %x : !f
  %y = stablehlo.uniform_quantize %n : (!f) -> !q
  return %y : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
!f = tensor<4xf32>

// WHY: stablehlo.uniform_quantize: stored-maximum (integer)
// WHY-NEXT: together with: uniform_dequantize (1), maximum (1)
// WHY: stored-maximum declined: the op in QDQ form has attributes, which would be lost
// CHECK-LABEL: @qdq_form
// CHECK-NOT: f32
// CHECK: stablehlo.select
// CHECK-NOT: f32
func.func @qdq_form(%a: !q, %b: !q, %c: !q) -> (!q, !q) {
  %x = stablehlo.uniform_dequantize %a : (!q) -> !f
  %y = stablehlo.uniform_dequantize %b : (!q) -> !f
  %z = stablehlo.uniform_dequantize %c : (!q) -> !f
  %plain = stablehlo.maximum %x, %y : !f
  %0 = stablehlo.uniform_quantize %plain : (!f) -> !q
  %noted = stablehlo.maximum %x, %z {my.note} : !f
  %1 = stablehlo.uniform_quantize %noted : (!f) -> !q
  return %0, %1 : !q, !q
}
