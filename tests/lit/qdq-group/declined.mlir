// RUN: qdq-opt %s -p 'qdq-group{integer-only}' --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: qdq-opt %t -p 'stablehlo-legalize-quant-to-math' --split-input-file -o %t.lowered
// RUN: not grep -E '"qdq|!quant' %t.lowered

// Layers that no rule takes, or not the one that is meant for them. Those that stay in float need a target with floats.

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!k = tensor<4x4xf32>

func.func @float_weights(%a: !x) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %k = stablehlo.constant dense<0.3> : !k
  // WHY: :[[# @LINE + 5]]:{{.*}}: left as it is
  // WHY-NEXT: keep-accumulator declined: there is no integer accumulator
  // WHY-NEXT: integer-contraction declined: the rhs is a float constant
  // WHY-NEXT: weight-only-contraction declined: the weights are not quantized
  // WHY: quantized-op declined: a contraction has rules of its own
  %product = stablehlo.dot_general %x, %k, contracting_dims = [1] x [0] : (!f, !k) -> !f
  %r = stablehlo.uniform_quantize %product : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!k = tensor<4x4xf32>
!summed = tensor<4x4x!quant.uniform<i8:f32:0, {0.01, 0.02, 0.03, 0.04}>>

func.func @scales_along_the_sum(%a: !x, %w: !summed) -> !f {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %k = stablehlo.uniform_dequantize %w : (!summed) -> !k
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: integer-contraction declined: the scale of the rhs varies along dimension 0, which is summed over
  %product = stablehlo.dot_general %x, %k, contracting_dims = [1] x [0] : (!f, !k) -> !f
  return %product : !f
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>

func.func @bare_quantized_dot(%a: !x, %w: !w) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: integer-contraction declined: it is a quantized op, and nothing after it can be taken in
  %r = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!x, !w) -> !r
  return %r : !r
}

// -----

!x32 = tensor<2x4x!quant.uniform<i32:f32, 1.0e-6>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.01>>
!f = tensor<2x4xf32>
!k = tensor<4x4xf32>

func.func @wide_accumulator(%a: !x32, %w: !w) -> !f {
  %x = stablehlo.uniform_dequantize %a : (!x32) -> !f
  %k = stablehlo.uniform_dequantize %w : (!w) -> !k
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-contraction
  // WHY-NEXT: keep-accumulator declined: no quantized type of 32 bits holds the accumulator
  %product = stablehlo.dot_general %x, %k, contracting_dims = [1] x [0] : (!f, !k) -> !f
  %abs = stablehlo.abs %product : !f
  return %abs : !f
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @float_argument(%a: !x, %y: !f) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  // WHY: :[[# @LINE + 3]]:{{.*}}: left as it is
  // WHY: {{ }}function-table declined: it reads an argument, which no quantized type holds
  // WHY: mixed-types declined: it reads an argument, which no quantized type holds
  %product = stablehlo.multiply %x, %y : !f
  %r = stablehlo.uniform_quantize %product : (!f) -> !r
  return %r : !r
}

// -----

!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @infinite_bias(%a: !y) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!y) -> !f
  %infinity = stablehlo.constant dense<0x7F800000> : !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: function-table
  // WHY: sum declined: it is no sum of tensors with finite factors
  %sum = stablehlo.add %x, %infinity : !f
  %r = stablehlo.uniform_quantize %sum : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!y = tensor<2x4x!quant.uniform<ui8:f32, 0.03:120>>
!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>

func.func @three_inputs(%a: !x, %b: !y, %c: !r) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %y = stablehlo.uniform_dequantize %b : (!y) -> !f
  %z = stablehlo.uniform_dequantize %c : (!r) -> !f
  %angle = stablehlo.atan2 %x, %y : !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: any-function-table declined: it depends on 3 values
  %product = stablehlo.multiply %angle, %z : !f
  %r = stablehlo.uniform_quantize %product : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>

func.func @scalar_limits(%a: !x, %limit: tensor<!quant.uniform<i8:f32, 0.01>>) -> !rows {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %low = stablehlo.uniform_dequantize %limit : (tensor<!quant.uniform<i8:f32, 0.01>>) -> !s
  %high = stablehlo.constant dense<2.0> : !s
  // WHY: :[[# @LINE + 3]]:{{.*}}: left as it is
  // WHY: any-function-table declined: it is no elementwise function of quantized values
  // WHY: hoist-above-choice declined: its result is converted, or quantized per axis
  %clamped = stablehlo.clamp %low, %x, %high : (!s, !f, !s) -> !f
  %r = stablehlo.uniform_quantize %clamped : (!f) -> !rows
  return %r : !rows
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @sum_from_one(%a: !x) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wide-pool declined: it does not add to zero or multiply by one
  %sums = stablehlo.reduce(%x init: %one) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %sums : (!v) -> !rv
  return %r : !rv
}

// -----

!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @product_per_axis(%a: !rows) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!rows) -> !f
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wide-pool declined: its data is quantized per axis
  %products = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %products : (!v) -> !rv
  return %r : !rv
}

// -----

!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>

func.func @product_of_floats(%x: !f) -> !rv {
  %one = stablehlo.constant dense<1.0> : !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wide-pool declined: it reads an argument, which no quantized type holds
  %products = stablehlo.reduce(%x init: %one) applies stablehlo.multiply across dimensions = [1] : (!f, !s) -> !v
  %r = stablehlo.uniform_quantize %products : (!v) -> !rv
  return %r : !rv
}

// -----

!s = tensor<f32>
!v = tensor<2xf32>
!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>
!huge = tensor<2x8589934592x!quant.uniform<i32:f32, 1.0e-6>>
!real = tensor<2x8589934592xf32>

func.func @sum_past_64_bits(%a: !huge) -> !rv {
  %x = stablehlo.uniform_dequantize %a : (!huge) -> !real
  %zero = stablehlo.constant dense<0.0> : !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: wide-pool declined: the sum may not fit i64
  %sums = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (!real, !s) -> !v
  %r = stablehlo.uniform_quantize %sums : (!v) -> !rv
  return %r : !rv
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>

func.func @sort_per_axis(%a: !rows) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!rows) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: quantized-op declined: the op takes no such per-axis type
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64}> ({
  ^bb0(%u: !s, %v: !s):
    %less = stablehlo.compare LT, %u, %v : (!s, !s) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (!f) -> !f
  %r = stablehlo.uniform_quantize %sorted : (!f) -> !r
  return %r : !r
}

// -----

!x = tensor<2x4x!quant.uniform<i8:f32, 0.05:3>>
!f = tensor<2x4xf32>
!s = tensor<f32>

// A comparator by magnitude would not give the same order on stored integers.
func.func @sort_by_magnitude(%a: !x) -> !x {
  %x = stablehlo.uniform_dequantize %a : (!x) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: quantized-op declined: its body does more than add, or than compare and choose
  %sorted = "stablehlo.sort"(%x) <{dimension = 1 : i64, is_stable = true}> ({
  ^bb0(%u: !s, %v: !s):
    %0 = stablehlo.abs %u : !s
    %1 = stablehlo.abs %v : !s
    %less = stablehlo.compare LT, %0, %1 : (!s, !s) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (!f) -> !f
  %r = stablehlo.uniform_quantize %sorted : (!f) -> !x
  return %r : !x
}

// -----

!rv = tensor<2x!quant.uniform<i8:f32, 0.11:-20>>
!df = tensor<?xf32>
!dq = tensor<?x!quant.uniform<i8:f32, 0.07:-20>>

// A sum takes terms in the shape of its result, and here only the result's is static.
func.func @requantize_to_a_static_shape(%a: !dq) -> !rv {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: requantize-constant declined: it is not a constant
  %x = stablehlo.uniform_dequantize %a : (!dq) -> !df
  %r = stablehlo.uniform_quantize %x : (!df) -> !rv
  return %r : !rv
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_per_axis(%a: !rows) -> !p {
  %x = stablehlo.uniform_dequantize %a : (!rows) -> !f
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %x, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: masked-softmax declined: its data is quantized per axis
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @softmax_of_floats(%x: !f) -> !p {
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %x, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: masked-softmax declined: it reads an argument, which no quantized type holds
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!p = tensor<2x4x!quant.uniform<ui8:f32, 0.00390625>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>
!b = tensor<2x4xi1>

func.func @softmax_of_a_mask_alone(%mask: !b) -> !p {
  %x = stablehlo.convert %mask : (!b) -> !f
  %least = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0.0> : !s
  %max = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (!f, !s) -> !v
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (!v) -> !f
  %shifted = stablehlo.subtract %x, %maxes : !f
  %exp = stablehlo.exponential %shifted : !f
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: masked-softmax declined: its logits are not scores with a scale and masks
  %shares = stablehlo.divide %exp, %totals : !f
  %r = stablehlo.uniform_quantize %shares : (!f) -> !p
  return %r : !p
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!rows = tensor<2x4x!quant.uniform<i8:f32:0, {0.05, 0.0213}>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_per_axis(%a: !rows) -> !r {
  %x = stablehlo.uniform_dequantize %a : (!rows) -> !f
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: normalization declined: its data is quantized per axis
  %normalized = stablehlo.multiply %x, %inverses : !f
  %r = stablehlo.uniform_quantize %normalized : (!f) -> !r
  return %r : !r
}

// -----

!r = tensor<2x4x!quant.uniform<i8:f32, 0.07:-20>>
!f = tensor<2x4xf32>
!s = tensor<f32>
!v = tensor<2xf32>

func.func @norm_of_floats(%x: !f) -> !r {
  %zero = stablehlo.constant dense<0.0> : !s
  %squares = stablehlo.multiply %x, %x : !f
  %total = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (!f, !s) -> !v
  %count = stablehlo.constant dense<4.0> : !v
  %mean = stablehlo.divide %total, %count : !v
  %epsilon = stablehlo.constant dense<0.125> : !v
  %spread = stablehlo.add %mean, %epsilon : !v
  %inverse = stablehlo.rsqrt %spread : !v
  %inverses = stablehlo.broadcast_in_dim %inverse, dims = [0] : (!v) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: normalization declined: it reads an argument, which no quantized type holds
  %normalized = stablehlo.multiply %x, %inverses : !f
  %r = stablehlo.uniform_quantize %normalized : (!f) -> !r
  return %r : !r
}
