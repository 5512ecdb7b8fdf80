// RUN: not qdq-opt %s -p 'qdq-lower{integer-only}' --split-input-file 2>&1 | filecheck %s --check-prefix=WHY

// Layers that are grouped, and that the integer patterns then decline.

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!fine = tensor<2x4x!quant.uniform<i32:f32, 1.0e-9>>

func.func @fine_shares(%a: !x) -> !fine {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %x, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: cannot be lowered;{{.*}} integer-softmax: the steps of the result are too fine
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !fine
  return %r : !fine
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f64, 0.00390625>>
!f = tensor<2x4xf64>
!s = tensor<f64>
!v = tensor<2xf64>
!tiny = tensor<2x4x!quant.uniform<i8:f64, 1.0e-30>>

// The product of the two factors is too small for f64.
func.func @vanishing_scale(%a: !tiny) -> !p {
  %x = stablehlo.uniform_dequantize %a : (!tiny) -> !f
  %factor = stablehlo.constant dense<1.0e-300> : !f
  %logits = stablehlo.multiply %x, %factor : !f
  %exp = stablehlo.exponential %logits : !f
  %zero = stablehlo.constant dense<0.0> : !s
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: cannot be lowered;{{.*}} integer-softmax: the scale of the scores is zero
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!vast = tensor<2x4x!quant.uniform<i32:f32, 1.0e6>>

func.func @vast_scores_and_bias(%a: !vast, %b: !vast) -> !p {
  %x = stablehlo.uniform_dequantize %a : (!vast) -> !f
  %y = stablehlo.uniform_dequantize %b : (!vast) -> !f
  %three = stablehlo.constant dense<3.0> : !f
  %bias = stablehlo.multiply %y, %three : !f
  %logits = stablehlo.add %x, %bias : !f
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%logits init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %logits, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: cannot be lowered;{{.*}} integer-softmax: the scores and their masks do not fit i64
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!x32 = tensor<2x4x!quant.uniform<i32:f32, 1.0e-6>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @wide_norm(%a: !x32) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x32) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
  // WHY: cannot be lowered;{{.*}} integer-norm: the sum of squares may not fit i64
  %normalized = stablehlo.multiply %x, %inverses : !f
  %r = stablehlo.uniform_quantize %normalized : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!fine = tensor<2x4x!quant.uniform<i32:f32, 1.0e-9>>

func.func @fine_norm(%a: !x) -> !fine {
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
  // WHY: cannot be lowered;{{.*}} integer-norm: the steps of the result are too fine
  %normalized = stablehlo.multiply %x, %inverses : !f
  %r = stablehlo.uniform_quantize %normalized : (!f) -> !fine
  return %r : !fine
}

// -----

!x32 = tensor<2x4x!quant.uniform<i32:f32, 1.0e-6>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @wide_factors(%a: !x32) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!x32) -> !f
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: cannot be lowered;{{.*}} product-by-logarithms: a type has more than 16 bits, or is quantized per axis
  %products = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %products : (!v) -> !rv
  return %r : !rv
}

// -----

!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>
!long = tensor<2x1000000x!quant.uniform<i8:f32, 0.05>>
!real = tensor<2x1000000xf32>

func.func @many_factors(%a: !long) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!long) -> !real
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: cannot be lowered;{{.*}} product-by-logarithms: there are too many factors for their logarithms to add up in i64
  %products = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [1] : (!real, !s) -> !v
  %r = stablehlo.uniform_quantize %products : (!v) -> !rv
  return %r : !rv
}
