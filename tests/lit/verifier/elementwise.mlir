// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Elementwise ops. After each valid op come copies that break one constraint each.

func.func @abs(%a: tensor<2xcomplex<f32>>) {
  %0 = stablehlo.abs %a : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
  return
}

// -----

func.func @abs_c1(%a: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{abs (C1)}}
  %0 = stablehlo.abs %a : (tensor<2xcomplex<f32>>) -> tensor<3xf32>
  return
}

// -----

func.func @abs_c2(%a: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{abs (C2)}}
  %0 = stablehlo.abs %a : (tensor<2xcomplex<f32>>) -> tensor<2xf64>
  return
}

// -----

func.func @abs_operand_must_be(%a: tensor<2xui8>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.abs %a : (tensor<2xui8>) -> tensor<2xf32>
  return
}

// -----

func.func @abs(%a: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) {
  %0 = stablehlo.abs %a : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @abs_c2(%a: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) {
  // expected-error @+1 {{abs (C2)}}
  %0 = stablehlo.abs %a : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2x!quant.uniform<i16:f32, 0.25>>
  return
}

// -----

func.func @real(%a: tensor<?xcomplex<f64>>) {
  %0 = stablehlo.real %a : (tensor<?xcomplex<f64>>) -> tensor<3xf64>
  return
}

// -----

func.func @imag(%a: tensor<2xf32>) {
  %0 = stablehlo.imag %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @ceil(%a: tensor<2xbf16>) {
  %0 = stablehlo.ceil %a : (tensor<2xbf16>) -> tensor<2xbf16>
  return
}

// -----

func.func @ceil_operand_must_be(%a: tensor<2xi32>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.ceil %a : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @ceil_c1(%a: tensor<2xbf16>) {
  // expected-error @+1 {{ceil (C1)}}
  %0 = stablehlo.ceil %a : (tensor<2xbf16>) -> tensor<2xf32>
  return
}

// -----

func.func @tanh(%a: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) {
  %0 = stablehlo.tanh %a : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2x!quant.uniform<i8:f32, 0.0078125>>
  return
}

// -----

func.func @tanh_c1(%a: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) {
  // expected-error @+1 {{tanh (C1)}}
  %0 = stablehlo.tanh %a : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2xf32>
  return
}

// -----

func.func @tanh_c1(%a: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) {
  // expected-error @+1 {{tanh (C1)}}
  %0 = stablehlo.tanh %a : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2x!quant.uniform<i8<-127:127>:f32, 0.0078125>>
  return
}

// -----

func.func @tanh_operand_must_be(%a: tensor<2x!quant.uniform<i8:f32:0, {0.5, 0.5}>>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.tanh %a : (tensor<2x!quant.uniform<i8:f32:0, {0.5, 0.5}>>) -> tensor<2x!quant.uniform<i8:f32, 0.0078125>>
  return
}

// -----

func.func @exponential(%a: tensor<2xf32>) {
  %0 = stablehlo.exponential %a {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-5, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @exponential_result_accuracy_must_be(%a: tensor<2xf32>) {
  // expected-error @+1 {{result_accuracy must be}}
  %0 = stablehlo.exponential %a {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-5, ulps = 2, mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @exponential_result_accuracy_must_be(%a: tensor<2xf32>) {
  // expected-error @+1 {{result_accuracy must be}}
  %0 = stablehlo.exponential %a {result_accuracy = #stablehlo.result_accuracy<atol = -1.0, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @negate(%a: tensor<?xi32, #stablehlo.bounds<4>>) {
  %0 = stablehlo.negate %a : (tensor<?xi32, #stablehlo.bounds<4>>) -> tensor<4xi32>
  return
}

// -----

func.func @negate_c1(%a: tensor<?xi32, #stablehlo.bounds<4>>) {
  // expected-error @+1 {{negate (C1)}}
  %0 = stablehlo.negate %a : (tensor<?xi32, #stablehlo.bounds<4>>) -> tensor<5xi32>
  return
}

// -----

func.func @sign(%a: tensor<2xi4>) {
  %0 = stablehlo.sign %a : (tensor<2xi4>) -> tensor<2xi4>
  return
}

// -----

func.func @sign_operand_must_be(%a: tensor<2xi3>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.sign %a : (tensor<2xi3>) -> tensor<2xi3>
  return
}

// -----

func.func @not(%a: tensor<2xi1>) {
  %0 = stablehlo.not %a : (tensor<2xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @not_operand_must_be(%a: tensor<2xf32>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.not %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @popcnt(%a: tensor<2xui16>) {
  %0 = stablehlo.popcnt %a : (tensor<2xui16>) -> tensor<2xui16>
  return
}

// -----

func.func @is_finite(%a: tensor<2xf16>) {
  %0 = stablehlo.is_finite %a : (tensor<2xf16>) -> tensor<2xi1>
  return
}

// -----

func.func @is_finite_c1(%a: tensor<2xf16>) {
  // expected-error @+1 {{is_finite (C1)}}
  %0 = stablehlo.is_finite %a : (tensor<2xf16>) -> tensor<2x1xi1>
  return
}

// -----

func.func @reduce_precision(%a: tensor<2xf32>) {
  %0 = stablehlo.reduce_precision %a, format = e5m10 : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_precision_exponent_bits_must_be(%a: tensor<2xf32>) {
  // expected-error @+1 {{exponent_bits must be}}
  %0 = stablehlo.reduce_precision %a, format = e0m10 : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @add(%a: tensor<2x?xf32>, %b: tensor<?x3xf32>) {
  %0 = stablehlo.add %a, %b : (tensor<2x?xf32>, tensor<?x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @add_c1(%a: tensor<2x?xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{add (C1)}}
  %0 = stablehlo.add %a, %b : (tensor<2x?xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @add_c1(%a: tensor<2x?xf32>, %b: tensor<?x3xf64>) {
  // expected-error @+1 {{add (C1)}}
  %0 = stablehlo.add %a, %b : (tensor<2x?xf32>, tensor<?x3xf64>) -> tensor<2x3xf32>
  return
}

// -----

func.func @add(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) {
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @add_c2(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{add (C2)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2xf32>) -> tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @add_c3(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i4:f32, 0.5:1>>) {
  // expected-error @+1 {{add (C3)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i4:f32, 0.5:1>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @add_c4(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i8:f16, 0.5:1>>) {
  // expected-error @+1 {{add (C4)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i8:f16, 0.5:1>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @add_c5(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) {
  // expected-error @+1 {{add (C5)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) -> tensor<2x2x!quant.uniform<i8:f32, 1.0>>
  return
}

// -----

func.func @add_c6(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) {
  // expected-error @+1 {{add (C6)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i8:f32, 0.5:1>>) -> tensor<2x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
  return
}

// -----

func.func @add_c7(%a: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, %b: tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.5}>>) {
  // expected-error @+1 {{add (C7)}}
  %0 = stablehlo.add %a, %b : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.5}>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @maximum(%a: tensor<2x!quant.uniform<u8:f32, 0.5:128>>, %b: tensor<2x!quant.uniform<u8:f32, 0.25:3>>) {
  %0 = stablehlo.maximum %a, %b : (tensor<2x!quant.uniform<u8:f32, 0.5:128>>, tensor<2x!quant.uniform<u8:f32, 0.25:3>>) -> tensor<2x!quant.uniform<u8:f32, 1.0>>
  return
}

// -----

func.func @maximum_c1(%a: tensor<2x!quant.uniform<u8:f32, 0.5:128>>, %b: tensor<2x!quant.uniform<ui8:f32, 0.25:3>>) {
  // expected-error @+1 {{maximum (C1)}}
  %0 = stablehlo.maximum %a, %b : (tensor<2x!quant.uniform<u8:f32, 0.5:128>>, tensor<2x!quant.uniform<ui8:f32, 0.25:3>>) -> tensor<2x!quant.uniform<u8:f32, 1.0>>
  return
}

// -----

func.func @subtract(%a: tensor<2xi8>, %b: tensor<2xi8>) {
  %0 = stablehlo.subtract %a, %b : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>
  return
}

// -----

func.func @subtract_lhs_must_be(%a: tensor<2xi1>, %b: tensor<2xi1>) {
  // expected-error @+1 {{lhs must be}}
  %0 = stablehlo.subtract %a, %b : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @atan2(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  %0 = stablehlo.atan2 %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @xor(%a: tensor<2xi1>, %b: tensor<2xi1>) {
  %0 = stablehlo.xor %a, %b : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @shift_left(%a: tensor<2xi64>, %b: tensor<2xi64>) {
  %0 = stablehlo.shift_left %a, %b : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  return
}

// -----

func.func @shift_left_lhs_must_be(%a: tensor<2xi1>, %b: tensor<2xi1>) {
  // expected-error @+1 {{lhs must be}}
  %0 = stablehlo.shift_left %a, %b : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @complex(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  %0 = stablehlo.complex %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xcomplex<f32>>
  return
}

// -----

func.func @complex_c1(%a: tensor<2xf32>, %b: tensor<2xf64>) {
  // expected-error @+1 {{complex (C1)}}
  %0 = stablehlo.complex %a, %b : (tensor<2xf32>, tensor<2xf64>) -> tensor<2xcomplex<f32>>
  return
}

// -----

func.func @complex_c2(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{complex (C2)}}
  %0 = stablehlo.complex %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<3xcomplex<f32>>
  return
}

// -----

func.func @complex_c3(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{complex (C3)}}
  %0 = stablehlo.complex %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xcomplex<f64>>
  return
}

// -----

func.func @compare(%a: tensor<2x!quant.uniform<i8:f32, 0.5>>, %b: tensor<2x!quant.uniform<i8:f32, 0.25:1>>) {
  %0 = stablehlo.compare LT, %a, %b, FLOAT : (tensor<2x!quant.uniform<i8:f32, 0.5>>, tensor<2x!quant.uniform<i8:f32, 0.25:1>>) -> tensor<2xi1>
  return
}

// -----

func.func @compare_c1(%a: tensor<2xf32>, %b: tensor<2x!quant.uniform<i8:f32, 0.25:1>>) {
  // expected-error @+1 {{compare (C1)}}
  %0 = stablehlo.compare LT, %a, %b, FLOAT : (tensor<2xf32>, tensor<2x!quant.uniform<i8:f32, 0.25:1>>) -> tensor<2xi1>
  return
}

// -----

func.func @compare_c2(%a: tensor<2x!quant.uniform<i8:f32, 0.5>>, %b: tensor<2x!quant.uniform<i8:f32, 0.25:1>>) {
  // expected-error @+1 {{compare (C2)}}
  %0 = stablehlo.compare LT, %a, %b, FLOAT : (tensor<2x!quant.uniform<i8:f32, 0.5>>, tensor<2x!quant.uniform<i8:f32, 0.25:1>>) -> tensor<3xi1>
  return
}

// -----

func.func @select(%a: tensor<i1>, %b: tensor<2x!quant.uniform<i8:f32, 0.5>>, %c: tensor<?x!quant.uniform<i8:f32, 0.5>>) {
  %0 = stablehlo.select %a, %b, %c : (tensor<i1>, tensor<2x!quant.uniform<i8:f32, 0.5>>, tensor<?x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @select_c1(%a: tensor<3xi1>, %b: tensor<2x!quant.uniform<i8:f32, 0.5>>, %c: tensor<?x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{select (C1)}}
  %0 = stablehlo.select %a, %b, %c : (tensor<3xi1>, tensor<2x!quant.uniform<i8:f32, 0.5>>, tensor<?x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @select_c2(%a: tensor<i1>, %b: tensor<2x!quant.uniform<i8:f32, 0.5>>, %c: tensor<?x!quant.uniform<i8:f32, 0.25>>) {
  // expected-error @+1 {{select (C2)}}
  %0 = stablehlo.select %a, %b, %c : (tensor<i1>, tensor<2x!quant.uniform<i8:f32, 0.5>>, tensor<?x!quant.uniform<i8:f32, 0.25>>) -> tensor<2x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @clamp(%a: tensor<i32>, %b: tensor<2xi32>, %c: tensor<?xi32>) {
  %0 = stablehlo.clamp %a, %b, %c : (tensor<i32>, tensor<2xi32>, tensor<?xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @clamp_c1(%a: tensor<3xi32>, %b: tensor<2xi32>, %c: tensor<?xi32>) {
  // expected-error @+1 {{clamp (C1)}}
  %0 = stablehlo.clamp %a, %b, %c : (tensor<3xi32>, tensor<2xi32>, tensor<?xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @clamp_c2(%a: tensor<i32>, %b: tensor<2xi32>, %c: tensor<2x2xi32>) {
  // expected-error @+1 {{clamp (C2)}}
  %0 = stablehlo.clamp %a, %b, %c : (tensor<i32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @clamp_c3(%a: tensor<i64>, %b: tensor<2xi32>, %c: tensor<?xi32>) {
  // expected-error @+1 {{clamp (C3)}}
  %0 = stablehlo.clamp %a, %b, %c : (tensor<i64>, tensor<2xi32>, tensor<?xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @clamp_c4(%a: tensor<i32>, %b: tensor<2xi32>, %c: tensor<?xi32>) {
  // expected-error @+1 {{clamp (C4)}}
  %0 = stablehlo.clamp %a, %b, %c : (tensor<i32>, tensor<2xi32>, tensor<?xi32>) -> tensor<1xi32>
  return
}
