// RUN: qdq-opt %s -p qdq-lower --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t
// RUN: qdq-opt %s -p 'qdq-lower{target=xla-native}' --explain -o %t 2>&1 | filecheck %s --check-prefix=NATIVE
// RUN: qdq-opt %s -p qdq-group --explain -o %t 2>&1 | filecheck %s --check-prefix=GROUP
// RUN: qdq-opt %t -p stablehlo-legalize-quant-to-math | not grep '"qdq'

!x = tensor<3x4xf32>
!q = tensor<3x4xi8>
!s = tensor<3x2xf32>
!w = tensor<2x4xf32>
!y = tensor<3x2xf32>

func.func private @weights() -> !w {
  %packed = stablehlo.constant dense<[[33, 67], [-17, 8]]> : tensor<2x2xi8>
  %scales = stablehlo.constant dense<[[0.5, -2.0], [1.0, 4.0]]> : tensor<2x2xbf16>
  %w = "qdq.block_dequantize"(%packed, %scales) <{block_shape = array<i64: 1, 2>, packed = true}> : (tensor<2x2xi8>, tensor<2x2xbf16>) -> !w
  return %w : !w
}

// CHECK-LABEL: @integers_on_both_sides
// CHECK:       stablehlo.optimization_barrier
// CHECK:       stablehlo.dot_general {{.*}} (tensor<2x3x2xi8>, tensor<2x2x2xi8>) -> tensor<2x3x2xi32>
// CHECK:       stablehlo.reduce{{.*}} across dimensions = [0]
func.func @integers_on_both_sides(%x: !x, %s: !s) -> !y {
  %w = call @weights() : () -> !w
  // WHY: :[[# @LINE + 1]]:{{.*}}: block-arithmetic
  %q = "qdq.block_quantize"(%x, %s) <{block_shape = array<i64: 1, 2>, limits = array<i64: -127, 127>}> : (!x, !s) -> !q
  %r = "qdq.block_dequantize"(%q, %s) <{block_shape = array<i64: 1, 2>}> : (!q, !s) -> !x
  // GROUP: :[[# @LINE + 3]]:{{.*}}: block-contraction
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-block-product (integer)
  // NATIVE: :[[# @LINE + 1]]:{{.*}}: native-block-kernel (integer)
  %y = stablehlo.dot_general %r, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  return %y : !y
}

// CHECK-LABEL: @float_activations
// CHECK:       stablehlo.dot_general %arg0, {{.*}} (tensor<3x4xf32>, tensor<2x4xf32>)
func.func @float_activations(%x: !x) -> !y {
  %w = call @weights() : () -> !w
  // WHY: :[[# @LINE + 4]]:{{.*}}: dequantized-block-product (weight-only)
  // WHY-NEXT: integer-block-product declined: an operand is a float
  // NATIVE: :[[# @LINE + 2]]:{{.*}}: native-weight-only-block-kernel (weight-only)
  // NATIVE-NEXT: native-block-kernel declined: the activations are not bytes
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  return %y : !y
}

func.func @other_integers(%q: !q, %u: tensor<3x4xui8>, %s: !s, %each: !x) -> (!y, !y, !y, tensor<3x3xf32>, tensor<3xf32>) {
  %w = call @weights() : () -> !w
  %a = "qdq.block_dequantize"(%q, %s, %s) <{block_shape = array<i64: 1, 2>}> : (!q, !s, !s) -> !x
  // WHY: integer-block-product declined: the sum of a run may not fit i32, or a zero point is no integer
  %0 = stablehlo.dot_general %a, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  %b = "qdq.block_dequantize"(%u, %s) <{block_shape = array<i64: 1, 2>}> : (tensor<3x4xui8>, !s) -> !x
  // WHY: integer-block-product declined: an operand is unsigned, and has no zero point
  %1 = stablehlo.dot_general %b, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  %c = "qdq.block_dequantize"(%q, %each) <{block_shape = array<i64: 1, 1>}> : (!q, !x) -> !x
  // WHY: integer-block-product declined: no two neighbouring terms have the same scales
  %2 = stablehlo.dot_general %c, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  // NATIVE: :[[# @LINE + 2]]:{{.*}}: float-block-product (weight-only)
  // NATIVE-NEXT: native-block-kernel declined: the weights are not constants that a signed byte holds
  %3 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [1] : (!x, !x) -> tensor<3x3xf32>
  // NATIVE: native-block-kernel declined: it is a convolution, or has batch dimensions
  %4 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (!x, !x) -> tensor<3xf32>
  return %0, %1, %2, %3, %4 : !y, !y, !y, tensor<3x3xf32>, tensor<3xf32>
}

func.func @other_products(%q: tensor<?xi8>, %s: tensor<1xf32>, %i: tensor<1x2x2xi8>, %t: tensor<1x1x1xf32>, %x: !x)
    -> (tensor<f32>, tensor<1x1x2xf32>, tensor<3x2xf64>, tensor<3x2xi32>, tensor<3x3xf32>) {
  %a = "qdq.block_dequantize"(%q, %s) <{block_shape = array<i64: 1>}> : (tensor<?xi8>, tensor<1xf32>) -> tensor<?xf32>
  // WHY: integer-block-product declined: a summed size is dynamic or zero
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0] : (tensor<?xf32>, tensor<?xf32>) -> tensor<f32>
  %b = "qdq.block_dequantize"(%i, %t) <{block_shape = array<i64: 1, 1, 1>}> : (tensor<1x2x2xi8>, tensor<1x1x1xf32>) -> tensor<1x2x2xf32>
  // WHY: integer-block-product declined: it is a convolution
  %1 = stablehlo.convolution(%b, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> tensor<1x1x2xf32>
  %w = call @weights() : () -> !w
  // NATIVE: native-block-kernel declined: it needs f64
  %2 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (!x, !w) -> tensor<3x2xf64>
  // WHY: block-contraction declined: not all its types are floats
  %3 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (!x, !w) -> tensor<3x2xi32>
  // WHY: block-contraction declined: neither operand is quantized in blocks
  %4 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!x, !x) -> tensor<3x3xf32>
  return %0, %1, %2, %3, %4 : tensor<f32>, tensor<1x1x2xf32>, tensor<3x2xf64>, tensor<3x2xi32>, tensor<3x3xf32>
}

!channels = tensor<2x4x!quant.uniform<i8:f32:0, {0.5, 0.25}>>

func.func @weights_of_a_quantized_type(%x: !x) -> !y {
  %q = stablehlo.constant() <{value = dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi8>}> : () -> !channels
  %w = stablehlo.uniform_dequantize %q : (!channels) -> !w
  // NATIVE: :[[# @LINE + 1]]:{{.*}}: native-weight-only-kernel (weight-only)
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (!x, !w) -> !y
  return %y : !y
}
