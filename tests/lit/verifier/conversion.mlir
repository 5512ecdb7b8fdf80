// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Conversions, and the constraints on quantized types. After each valid op come copies that break one constraint each.

func.func @convert(%a: tensor<2xf32>) {
  %0 = stablehlo.convert %a : (tensor<2xf32>) -> tensor<2xi1>
  return
}

// -----

func.func @convert_c1(%a: tensor<2xf32>) {
  // expected-error @+1 {{convert (C1)}}
  %0 = stablehlo.convert %a : (tensor<2xf32>) -> tensor<3xi1>
  return
}

// -----

func.func @convert_result_must_be(%a: tensor<2xf32>) {
  // expected-error @+1 {{result must be}}
  %0 = stablehlo.convert %a : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @uniform_quantize(%a: tensor<2x3xf32>) {
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_c1(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{uniform_quantize (C1)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x4xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_c2(%a: tensor<2x3xf16>) {
  // expected-error @+1 {{uniform_quantize (C2)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf16>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c1(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C1)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i9:f32:0, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c7(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C7)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-128, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c8(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C8)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 0.25:128}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c12(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C12)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:2, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c13(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C13)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:1, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c3(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C3)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-129:127>:f32:0, {0.5:-127, 0.25:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c4(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C4)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 1.0e39:127}>>
  return
}

// -----

func.func @uniform_quantize_quantized_type_c5(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{quantized type (C5)}}
  %0 = stablehlo.uniform_quantize %a : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5:-127, 0.0:127}>>
  return
}

// -----

func.func @uniform_quantize(%a: tensor<?x!quant.uniform<u4:bf16, 0.5:8>>) {
  %0 = stablehlo.uniform_quantize %a : (tensor<?x!quant.uniform<u4:bf16, 0.5:8>>) -> tensor<?x!quant.uniform<i32:bf16:0, {0.5, 0.25}>>
  return
}

// -----

func.func @uniform_dequantize(%a: tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) {
  %0 = stablehlo.uniform_dequantize %a : (tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) -> tensor<2xf64>
  return
}

// -----

func.func @uniform_dequantize_c1(%a: tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) {
  // expected-error @+1 {{uniform_dequantize (C1)}}
  %0 = stablehlo.uniform_dequantize %a : (tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) -> tensor<1xf64>
  return
}

// -----

func.func @uniform_dequantize_c2(%a: tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) {
  // expected-error @+1 {{uniform_dequantize (C2)}}
  %0 = stablehlo.uniform_dequantize %a : (tensor<2x!quant.uniform<ui16:f64, 0.5:8>>) -> tensor<2xf32>
  return
}

// -----

func.func @uniform_dequantize_operand_must_be(%a: tensor<2xf64>) {
  // expected-error @+1 {{operand must be}}
  %0 = stablehlo.uniform_dequantize %a : (tensor<2xf64>) -> tensor<2xf64>
  return
}

// -----

func.func @bitcast_convert(%a: tensor<2x!quant.uniform<i32:f32, 0.5>>) {
  %0 = stablehlo.bitcast_convert %a : (tensor<2x!quant.uniform<i32:f32, 0.5>>) -> tensor<2x4xi8>
  return
}

// -----

func.func @bitcast_convert_c1(%a: tensor<2x!quant.uniform<i32:f32, 0.5>>) {
  // expected-error @+1 {{bitcast_convert (C1)}}
  %0 = stablehlo.bitcast_convert %a : (tensor<2x!quant.uniform<i32:f32, 0.5>>) -> tensor<2x2xi8>
  return
}

// -----

func.func @bitcast_convert_c1(%a: tensor<2x!quant.uniform<i32:f32, 0.5>>) {
  // expected-error @+1 {{bitcast_convert (C1)}}
  %0 = stablehlo.bitcast_convert %a : (tensor<2x!quant.uniform<i32:f32, 0.5>>) -> tensor<3x4xi8>
  return
}

// -----

func.func @bitcast_convert_c2(%a: tensor<2x!quant.uniform<i32:f32, 0.5>>) {
  // expected-error @+1 {{bitcast_convert (C2)}}
  %0 = stablehlo.bitcast_convert %a : (tensor<2x!quant.uniform<i32:f32, 0.5>>) -> tensor<complex<f32>>
  return
}
