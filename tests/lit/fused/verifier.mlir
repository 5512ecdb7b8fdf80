// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Fused ops. After each valid op come others that break one constraint each.

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @sum(%arg0: !x) {
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], low = dense<0.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %zero = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %x, %zero : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!f = tensor<2x4xf32>

func.func @no_operand() {
  // expected-error @+1 {{it must take one or more ranked tensors, and give one}}
  %0 = "qdq.sum"() ({
    %r = stablehlo.constant dense<0.0> : !f
    stablehlo.return %r : !f
  }) : () -> !f
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @no_return(%arg0: !x) {
  // expected-error @+1 {{its region must be one block that ends in stablehlo.return}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @region_arguments(%arg0: !y) {
  // expected-error @+1 {{its region takes}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!y) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @region_result(%arg0: !x) {
  // expected-error @+1 {{its region gives}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !y
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>

func.func @two_results_in_the_region(%arg0: !x) {
  // expected-error @+1 {{stablehlo.optimization_barrier in its region must take ranked tensors, and give one}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r, %other = stablehlo.optimization_barrier %a, %a : !x, !x
    stablehlo.return %r : !x
  }) : (!x) -> !x
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_without_factors(%arg0: !x) {
  // expected-error @+1 {{an epilogue has an array of factors, and may have bias, low and high}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_with_another_entry(%arg0: !x) {
  // expected-error @+1 {{an epilogue has an array of factors}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], lo = dense<0.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_in_f32(%arg0: !x) {
  // expected-error @+1 {{the arrays of an epilogue must be dense f64}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f32>]}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_shape(%arg0: !x) {
  // expected-error @+1 {{the epilogue's bias, of shape [4], does not broadcast to the result}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], bias = dense<0.0> : tensor<4xf64>}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_infinite_factor(%arg0: !x) {
  // expected-error @+1 {{the epilogue's factor 0 must be finite}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<0x7FF0000000000000> : tensor<f64>]}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_nan_limit(%arg0: !x) {
  // expected-error @+1 {{the epilogue's high must be a number}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], high = dense<0x7FF8000000000000> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @epilogue_low(%arg0: !x) {
  // expected-error @+1 {{the epilogue's low is not that of its region}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], low = dense<1.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %zero = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %x, %zero : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @epilogue_left_out(%arg0: !x) {
  // expected-error @+1 {{the epilogue's low is not that of its region}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %zero = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %x, %zero : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_factor(%arg0: !x) {
  // expected-error @+1 {{the epilogue's factor 0 is not that of its region}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<2.0> : tensor<f64>]}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!v = tensor<2xf32>
!df = tensor<?xf32>
!dq = tensor<?x!quant.uniform<i8:f32, 0.07:-20>>

func.func @epilogue_along_a_dynamic_size(%arg0: !dq) {
  // expected-error @+1 {{the epilogue's bias is not that of its region}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>], bias = dense<[1.0, 2.0, 3.0]> : tensor<3xf64>}}> ({
  ^bb0(%a: !dq):
    %x = stablehlo.uniform_dequantize %a : (!dq) -> !df
    %bias = stablehlo.constant dense<[1.0, 2.0]> : !v
    %sum = stablehlo.add %x, %bias : (!df, !v) -> !df
    %r = stablehlo.uniform_quantize %sum : (!df) -> !dq
    stablehlo.return %r : !dq
  }) : (!dq) -> !dq
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @sum_factor_count(%arg0: !x) {
  // expected-error @+1 {{the epilogue has 2 factors for 1 terms}}
  %0 = "qdq.sum"(%arg0) <{epilogue = {factors = [dense<1.0> : tensor<f64>, dense<1.0> : tensor<f64>]}}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @sum_not_linear(%arg0: !x) {
  // expected-error @+1 {{its region does not end in factors, a bias and a clamp of its terms}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.tanh %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>

func.func @sum_float_result(%arg0: !x) {
  // expected-error @+1 {{the result must be quantized}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_dequantize %a : (!x) -> !f
    stablehlo.return %r : !f
  }) : (!x) -> !f
  return
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @sum_float_term(%arg0: !f) {
  // expected-error @+1 {{term 0 must be quantized}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !f):
    %r = stablehlo.uniform_quantize %a : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!f) -> !r
  return
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @sum_term_shape(%arg0: !rt) {
  // expected-error @+1 {{term 0 has shape [4, 2], not [2, 4]}}
  %0 = "qdq.sum"(%arg0) ({
  ^bb0(%a: !rt):
    %r = stablehlo.reshape %a : (!rt) -> !r
    stablehlo.return %r : !r
  }) : (!rt) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>

func.func @contract(%arg0: !x, %arg1: !w) {
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !w):
    %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!x, !w) -> !r
    stablehlo.return %r : !r
  }) : (!x, !w) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @contract_one_operand(%arg0: !x) {
  // expected-error @+1 {{it takes lhs, rhs and perhaps a residual}}
  %0 = "qdq.contract"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!f = tensor<2x4xf32>
!k = tensor<4x4xf32>

func.func @contract_of_floats(%arg0: !f, %arg1: !k) {
  // expected-error @+1 {{the lhs or the rhs must be quantized}}
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !f, %b: !k):
    %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!f, !k) -> !f
    stablehlo.return %r : !f
  }) : (!f, !k) -> !f
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>

func.func @contract_without_a_dot(%arg0: !x, %arg1: !w) {
  // expected-error @+1 {{its region must hold one dot or convolution, of the lhs and the rhs}}
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !w):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x, !w) -> !r
  return
}

// -----

!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>

func.func @contract_swapped(%arg0: !w, %arg1: !w) {
  // expected-error @+1 {{its region must hold one dot or convolution}}
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !w, %b: !w):
    %r = stablehlo.dot_general %b, %a, contracting_dims = [1] x [0] : (!w, !w) -> !w
    stablehlo.return %r : !w
  }) : (!w, !w) -> !w
  return
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @contract_reshaped_operand(%arg0: !rt, %arg1: !w) {
  // expected-error @+1 {{its region must hold one dot or convolution}}
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !rt, %b: !w):
    %lhs = stablehlo.reshape %a : (!rt) -> !r
    %r = stablehlo.dot_general %lhs, %b, contracting_dims = [1] x [0] : (!r, !w) -> !r
    stablehlo.return %r : !r
  }) : (!rt, !w) -> !r
  return
}

// -----

!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>
!f = tensor<2x4xf32>
!i = tensor<2x4xi32>

func.func @contract_truncated_operand(%arg0: !f, %arg1: !w) {
  // expected-error @+1 {{its region must hold one dot or convolution}}
  %0 = "qdq.contract"(%arg0, %arg1) ({
  ^bb0(%a: !f, %b: !w):
    %whole = stablehlo.convert %a : (!f) -> !i
    %lhs = stablehlo.convert %whole : (!i) -> !f
    %r = stablehlo.dot_general %lhs, %b, contracting_dims = [1] x [0] : (!f, !w) -> !f
    stablehlo.return %r : !f
  }) : (!f, !w) -> !f
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @contract_residual_shape(%arg0: !x, %arg1: !w, %arg2: !rt) {
  // expected-error @+1 {{the residual has shape [4, 2], not [2, 4]}}
  %0 = "qdq.contract"(%arg0, %arg1, %arg2) <{epilogue = {factors = [dense<1.0> : tensor<f64>, dense<1.0> : tensor<f64>]}}> ({
  ^bb0(%a: !x, %b: !w, %c: !rt):
    %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!x, !w) -> !r
    stablehlo.return %r : !r
  }) : (!x, !w, !rt) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>

func.func @contract_low(%arg0: !x, %arg1: !w) {
  // expected-error @+1 {{the epilogue's low is not that of its region}}
  %0 = "qdq.contract"(%arg0, %arg1) <{epilogue = {factors = [dense<1.0> : tensor<f64>], low = dense<0.0> : tensor<f64>}}> ({
  ^bb0(%a: !x, %b: !w):
    %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!x, !w) -> !r
    stablehlo.return %r : !r
  }) : (!x, !w) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @chain(%arg0: !x) {
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.tanh %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @chain_float_operand(%arg0: !x, %arg1: !f) {
  // expected-error @+1 {{it takes one or two quantized operands, and then only shapes}}
  %0 = "qdq.chain"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !f):
    %r = stablehlo.tanh %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x, !f) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @chain_operand_shape(%arg0: !x, %arg1: !rt) {
  // expected-error @+1 {{operand 1 has shape [4, 2], not [2, 4]}}
  %0 = "qdq.chain"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !rt):
    %r = stablehlo.tanh %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x, !rt) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>

func.func @chain_float_result(%arg0: !x) {
  // expected-error @+1 {{the result cannot be a float}}
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_dequantize %a : (!x) -> !f
    stablehlo.return %r : !f
  }) : (!x) -> !f
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>

func.func @chain_moves_elements(%arg0: !x) {
  // expected-error @+1 {{in its region, stablehlo.reverse is not elementwise}}
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.reverse %a, dims = [0] : !x
    stablehlo.return %r : !x
  }) : (!x) -> !x
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @chain_reads_positions(%arg0: !x) {
  // expected-error @+1 {{in its region, stablehlo.iota is not elementwise}}
  %0 = "qdq.chain"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.iota dim = 0 : !f
    %sum = stablehlo.add %x, %y : !f
    %r = stablehlo.uniform_quantize %sum : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!i = tensor<2x4xi32>

func.func @chain_reads_integers(%arg0: !x, %arg1: !i) {
  // expected-error @+1 {{in its region, an integer operand is read}}
  %0 = "qdq.chain"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !i):
    %y = stablehlo.convert %b : (!i) -> !f
    %r = stablehlo.uniform_quantize %y : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x, !i) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @mixed(%arg0: !x, %arg1: !y) {
  %0 = "qdq.mixed"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %z = stablehlo.divide %x, %y : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x, !y) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @mixed_swapped(%arg0: !x, %arg1: !y) {
  // expected-error @+1 {{its region must hold one binary op, of its two operands in order}}
  %0 = "qdq.mixed"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %z = stablehlo.divide %y, %x : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x, !y) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @mixed_with_more_after_it(%arg0: !x, %arg1: !y) {
  // expected-error @+1 {{its region must give the result of its divide, rounded at most once}}
  %0 = "qdq.mixed"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %z = stablehlo.divide %x, %y : !f
    %negated = stablehlo.negate %z : !f
    %r = stablehlo.uniform_quantize %negated : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x, !y) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @mixed_float_operand(%arg0: !x, %arg1: !f) {
  // expected-error @+1 {{operand 1 must be quantized}}
  %0 = "qdq.mixed"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !f):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %z = stablehlo.divide %x, %b : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x, !f) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool(%arg0: !x) {
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @pool_without_a_reduction(%arg0: !x) {
  // expected-error @+1 {{its region must hold one reduce, reduce_window or scatter}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_maximum(%arg0: !x) {
  // expected-error @+1 {{its reduce must add or multiply its two arguments}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_doubles(%arg0: !x) {
  // expected-error @+1 {{its reduce must add or multiply its two arguments}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = "stablehlo.reduce"(%x, %start) <{dimensions = array<i64: 1>}> ({
    ^bb0(%u: !s, %v: !s):
      %twice = stablehlo.add %v, %v : !s
      stablehlo.return %twice : !s
    }) : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_unread_operand(%arg0: !x, %arg1: !x) {
  // expected-error @+1 {{its reduce must read the operands, in order}}
  %0 = "qdq.pool"(%arg0, %arg1) ({
  ^bb0(%a: !x, %b: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x, !x) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_initial_value(%arg0: !x) {
  // expected-error @+1 {{its reduce must start from 1}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.multiply across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x) -> !rv
  return
}

// -----

!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_float_data(%arg0: !f) {
  // expected-error @+1 {{the data must be quantized}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !f):
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%a init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!f) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @pool_float_result(%arg0: !x) {
  // expected-error @+1 {{the result must be quantized}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    stablehlo.return %z : !v
  }) : (!x) -> !v
  return
}

// -----

!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_other_scales(%arg0: !rows) {
  // expected-error @+1 {{the result must keep the axis and the scales of data that is quantized per axis}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !rows):
    %x = stablehlo.uniform_dequantize %a : (!rows) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!rows) -> !rv
  return
}

// -----

!s = tensor<f32>
!v = tensor<2xf32>
!columns = tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
!square = tensor<2x2xf32>
!sums = tensor<2x!quant.uniform<i16:f32:0, {0.5, 0.25}>>

func.func @pool_along_the_axis(%arg0: !columns) {
  // expected-error @+1 {{the result must keep the axis and the scales of data that is quantized per axis}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !columns):
    %x = stablehlo.uniform_dequantize %a : (!columns) -> !square
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!square, !s) -> !v
    %r = stablehlo.uniform_quantize %z : (!v) -> !sums
    stablehlo.return %r : !sums
  }) : (!columns) -> !sums
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @pool_with_more_after_it(%arg0: !x) {
  // expected-error @+1 {{its region must give the result of its reduce, rounded at most once}}
  %0 = "qdq.pool"(%arg0) ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %start = stablehlo.constant dense<0.0> : !s
    %z = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %negated = stablehlo.negate %z : !v
    %r = stablehlo.uniform_quantize %negated : (!v) -> !rv
    stablehlo.return %r : !rv
  }) : (!x) -> !rv
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax(%arg0: !x, %arg1: !y) {
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<-1.0> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %logits = stablehlo.subtract %x, %y : !f
    %exp = stablehlo.exponential %logits : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x, !y) -> !p
  return
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>

func.func @softmax_scores_per_axis(%arg0: !rows) {
  // expected-error @+1 {{the scores must be quantized per tensor}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64}> ({
  ^bb0(%a: !rows):
    %r = stablehlo.uniform_quantize %a : (!rows) -> !p
    stablehlo.return %r : !p
  }) : (!rows) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>

func.func @softmax_float_result(%arg0: !x) {
  // expected-error @+1 {{the result must be quantized}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_dequantize %a : (!x) -> !f
    stablehlo.return %r : !f
  }) : (!x) -> !f
  return
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @softmax_scores_shape(%arg0: !rt) {
  // expected-error @+1 {{the first operand has shape [4, 2], not [2, 4]}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64}> ({
  ^bb0(%a: !rt):
    %r = stablehlo.reshape %a : (!rt) -> !r
    stablehlo.return %r : !r
  }) : (!rt) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_without_a_scale(%arg0: !x) {
  // expected-error @+1 {{the attribute scale is missing}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_dimension_range(%arg0: !x) {
  // expected-error @+1 {{[2] has a dimension outside [0, 2)}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 2>, scale = 1.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_repeated_dimension(%arg0: !x) {
  // expected-error @+1 {{[1, 1] repeats a dimension}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1, 1>, scale = 1.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_infinite_scale(%arg0: !x) {
  // expected-error @+1 {{the scale must be finite}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 0x7FF0000000000000 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_condition_operand(%arg0: !x) {
  // expected-error @+1 {{a condition needs a boolean operand 1}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, where = array<i64: 1>}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!i = tensor<2x4xi32>

func.func @softmax_condition_type(%arg0: !x, %arg1: !i) {
  // expected-error @+1 {{a condition needs a boolean operand 1}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, unless = array<i64: 1>}> ({
  ^bb0(%a: !x, %b: !i):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x, !i) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_condition_shape(%arg0: !x, %arg1: tensor<4xi1>) {
  // expected-error @+1 {{operand 1 has shape [4], not [2, 4]}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, where = array<i64: 1>}> ({
  ^bb0(%a: !x, %b: tensor<4xi1>):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x, tensor<4xi1>) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_malformed_mask(%arg0: !x) {
  // expected-error @+1 {{a mask has a dense f64 value, and may have an operand, where and unless}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [-1.0]}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_mask_shape(%arg0: !x) {
  // expected-error @+1 {{the value of a mask, of shape [3, 4], does not broadcast to the result}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<3x4xf64>}]}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_mask_condition(%arg0: !x) {
  // expected-error @+1 {{a condition needs a boolean operand 2}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<f64>, where = array<i64: 2>}]}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>

func.func @softmax_mask_operand(%arg0: !x) {
  // expected-error @+1 {{a mask with operand 1 needs such an operand, and a finite scalar value}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!b = tensor<2x4xi1>

func.func @softmax_mask_infinite_factor(%arg0: !x, %arg1: !b) {
  // expected-error @+1 {{a mask with operand 1 needs such an operand, and a finite scalar value}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<0xFFF0000000000000> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x, %b: !b):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x, !b) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @softmax_mask_operand_shape(%arg0: !x, %arg1: !rt) {
  // expected-error @+1 {{operand 1 has shape [4, 2], not [2, 4]}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x, %b: !rt):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x, !rt) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>

func.func @softmax_mask_float_operand(%arg0: !x, %arg1: !f) {
  // expected-error @+1 {{operand 1 must be quantized per tensor}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x, %b: !f):
    %r = stablehlo.uniform_quantize %a : (!x) -> !p
    stablehlo.return %r : !p
  }) : (!x, !f) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_other_dimension(%arg0: !x) {
  // expected-error @+1 {{its region must reduce along [0] alone}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 0>, scale = 1.0 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %exp = stablehlo.exponential %x : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_log(%arg0: !x) {
  // expected-error @+1 {{log must be set exactly if its region takes a logarithm}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, log}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %exp = stablehlo.exponential %x : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_masked_rows(%arg0: !x) {
  // expected-error @+1 {{zeroes_masked_rows must be set exactly if its region tests for such rows}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64, zeroes_masked_rows}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %exp = stablehlo.exponential %x : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_without_an_exponential(%arg0: !x) {
  // expected-error @+1 {{its region must hold one exponential}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 1.0 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %exp = stablehlo.abs %x : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_other_scale(%arg0: !x) {
  // expected-error @+1 {{its region scales the scores by [1.0], not by [0.5]}}
  %0 = "qdq.softmax"(%arg0) <{dimensions = array<i64: 1>, scale = 0.5 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %exp = stablehlo.exponential %x : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_other_mask_factor(%arg0: !x, %arg1: !y) {
  // expected-error @+1 {{its region scales operand 1 by [-1.0], not by [1.0]}}
  %0 = "qdq.softmax"(%arg0, %arg1) <{dimensions = array<i64: 1>, scale = 1.0 : f64, masks = [{value = dense<1.0> : tensor<f64>, operand = 1}]}> ({
  ^bb0(%a: !x, %b: !y):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
    %y = stablehlo.uniform_dequantize %b : (!y) -> !f
    %logits = stablehlo.subtract %x, %y : !f
    %exp = stablehlo.exponential %logits : !f
    %zero = stablehlo.constant dense<0.0> : !s
    %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
    %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
    %z = stablehlo.divide %exp, %totals : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !p
    stablehlo.return %r : !p
  }) : (!x, !y) -> !p
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm(%arg0: !x) {
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64,
      epilogue = {factors = [dense<1.0> : tensor<f64>], low = dense<0.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %zeros = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %z, %zeros : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>

func.func @norm_operand_per_axis(%arg0: !rows) {
  // expected-error @+1 {{the operand must be quantized per tensor}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !rows):
    stablehlo.return %a : !rows
  }) : (!rows) -> !rows
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>

func.func @norm_float_result(%arg0: !x) {
  // expected-error @+1 {{the result must be quantized}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_dequantize %a : (!x) -> !f
    stablehlo.return %r : !f
  }) : (!x) -> !f
  return
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rt = tensor<4x2x!quant.uniform<i8:f32, 0.07:-20>>

func.func @norm_operand_shape(%arg0: !rt) {
  // expected-error @+1 {{the operand has shape [4, 2], not [2, 4]}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !rt):
    %r = stablehlo.reshape %a : (!rt) -> !r
    stablehlo.return %r : !r
  }) : (!rt) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @norm_dimension_range(%arg0: !x) {
  // expected-error @+1 {{[-1] has a dimension outside [0, 2)}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: -1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!dq = tensor<?x!quant.uniform<i8:f32, 0.07:-20>>

func.func @norm_dynamic_row(%arg0: !dq) {
  // expected-error @+1 {{the size of a row must be static, and not zero}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 0>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !dq):
    stablehlo.return %a : !dq
  }) : (!dq) -> !dq
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>

func.func @norm_negative_epsilon(%arg0: !x) {
  // expected-error @+1 {{epsilon and floor must be finite, and not negative}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = -1.0 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %r = stablehlo.uniform_quantize %a : (!x) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_other_count(%arg0: !x) {
  // expected-error @+1 {{its region must sum rows of 2 elements, not of [4]}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 0>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>
!f = tensor<4x4xf32>
!s = tensor<f32>
!v = tensor<4xf32>

func.func @norm_other_dimension(%arg0: !w) {
  // expected-error @+1 {{its region must sum along [0]}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 0>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !w):
    %x = stablehlo.uniform_dequantize %a : (!w) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !w
    stablehlo.return %r : !w
  }) : (!w) -> !w
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_factor_count(%arg0: !x) {
  // expected-error @+1 {{the epilogue has 2 factors for 1 term}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64,
      epilogue = {factors = [dense<1.0> : tensor<f64>, dense<1.0> : tensor<f64>]}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_other_limit(%arg0: !x) {
  // expected-error @+1 {{the epilogue's low is not that of its region}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64,
      epilogue = {factors = [dense<1.0> : tensor<f64>], low = dense<-1.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %zeros = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %z, %zeros : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_clamp_left_out(%arg0: !x) {
  // expected-error @+1 {{the epilogue's low is not that of its region}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %zeros = stablehlo.constant dense<0.0> : !f
    %relu = stablehlo.maximum %z, %zeros : !f
    %r = stablehlo.uniform_quantize %relu : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_without_a_clamp(%arg0: !x) {
  // expected-error @+1 {{the epilogue's high is not that of its region}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64,
      epilogue = {factors = [dense<1.0> : tensor<f64>], high = dense<6.0> : tensor<f64>}}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %r = stablehlo.uniform_quantize %z : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_reciprocal(%arg0: !x) {
  // expected-error @+1 {{its region does not end in factors, a bias and a clamp}}
  %0 = "qdq.norm"(%arg0) <{centered = false, dimensions = array<i64: 1>, epsilon = 0.125 : f64, floor = 0.0 : f64}> ({
  ^bb0(%a: !x):
    %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
    %z = stablehlo.multiply %x, %inverses : !f
    %one = stablehlo.constant dense<1.0> : !f
    %reciprocal = stablehlo.divide %one, %z : !f
    %r = stablehlo.uniform_quantize %reciprocal : (!f) -> !r
    stablehlo.return %r : !r
  }) : (!x) -> !r
  return
}
