// RUN: qdq-opt %s -p qdq-sink-dequantize --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!q = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!per_axis = tensor<4x!quant.uniform<i8:f32:0, {0.5, 0.25, 1.0, 2.0}>>
!f = tensor<4xf32>
!s = tensor<f32>

// The padding becomes the stored integer 1.0 / 0.5 + 3.
// CHECK-LABEL: @sink_below_movement
// CHECK-NEXT:    stablehlo.constant{{.*}}dense<5> : tensor<i8>
// CHECK-NEXT:    stablehlo.pad %arg0
// CHECK-NEXT:    stablehlo.uniform_dequantize
// CHECK-NEXT:    return
func.func @sink_below_movement(%q: !q) -> tensor<5xf32> {
  %fill = stablehlo.constant dense<1.0> : !s
  %x = stablehlo.uniform_dequantize %q : (!q) -> !f
  // WHY: :[[# @LINE + 1]]:{{.*}}: sink-below-movement
  %0 = stablehlo.pad %x, %fill, low = [1], high = [0], interior = [0] : (!f, !s) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @movements_that_stay
func.func @movements_that_stay(%real: !f, %q: !q, %p: !per_axis) -> (!f, !f, tensor<5xf32>) {
  %between_steps = stablehlo.constant dense<0.25> : !s
  %x = stablehlo.uniform_dequantize %q : (!q) -> !f
  %y = stablehlo.uniform_dequantize %p : (!per_axis) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-movement declined: the data does not come from a dequantize
  %0 = stablehlo.reverse %real, dims = [0] : !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-movement declined: the result would not be a valid per-axis type
  %1 = stablehlo.reverse %y, dims = [0] : !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-movement declined: the operands are not of one quantized type
  %2 = stablehlo.pad %x, %between_steps, low = [1], high = [0], interior = [0] : (!f, !s) -> tensor<5xf32>
  return %0, %1, %2 : !f, !f, tensor<5xf32>
}

// Each window holds an element, so the least integer can stand for minus infinity.
// CHECK-LABEL: @sink_below_max_pool
// CHECK-NEXT:    stablehlo.constant{{.*}}dense<-128> : tensor<i8>
// CHECK-NEXT:    stablehlo.reduce_window{{.*}}(%arg0,
// CHECK:         stablehlo.uniform_dequantize
// CHECK-NEXT:    return
func.func @sink_below_max_pool(%q: !q) -> tensor<4xf32> {
  %least = stablehlo.constant dense<0xFF800000> : !s
  %x = stablehlo.uniform_dequantize %q : (!q) -> tensor<4xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: sink-below-max-pool
  %0 = "stablehlo.reduce_window"(%x, %least) <{
    window_dimensions = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>
  }> ({
  ^bb0(%a: !s, %b: !s):
    %1 = stablehlo.maximum %a, %b : !s
    stablehlo.return %1 : !s
  }) : (tensor<4xf32>, !s) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @a_window_of_only_padding
func.func @a_window_of_only_padding(%q: !q) -> tensor<5xf32> {
  %least = stablehlo.constant dense<0xFF800000> : !s
  %x = stablehlo.uniform_dequantize %q : (!q) -> tensor<4xf32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-max-pool declined: the initial value could be a result, and the quantized type does not hold it
  %0 = "stablehlo.reduce_window"(%x, %least) <{
    window_dimensions = array<i64: 2>, padding = dense<[[2, 0]]> : tensor<1x2xi64>
  }> ({
  ^bb0(%a: !s, %b: !s):
    %1 = stablehlo.maximum %a, %b : !s
    stablehlo.return %1 : !s
  }) : (tensor<4xf32>, !s) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @reductions_that_stay
func.func @reductions_that_stay(%q: !q, %p: !per_axis, %initial: !s) -> (!s, !s, !s) {
  %zero = stablehlo.constant dense<0.0> : !s
  %x = stablehlo.uniform_dequantize %q : (!q) -> !f
  %y = stablehlo.uniform_dequantize %p : (!per_axis) -> !f
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-max-pool declined: it is not a max pooling
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (!f, !s) -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-max-pool declined: a quantized maximum of this type is not valid, or not exact
  %1 = stablehlo.reduce(%y init: %zero) applies stablehlo.maximum across dimensions = [0] : (!f, !s) -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-max-pool declined: the initial value is not a constant
  %2 = stablehlo.reduce(%x init: %initial) applies stablehlo.maximum across dimensions = [0] : (!f, !s) -> !s
  return %0, %1, %2 : !s, !s, !s
}

// CHECK-LABEL: @an_overflow_to_nan_stays_above_the_maximum
func.func @an_overflow_to_nan_stays_above_the_maximum(%q: tensor<4x!quant.uniform<i8:f32, 10.0>>) -> tensor<f8E4M3FN> {
  %zero = stablehlo.constant dense<0.0> : tensor<f8E4M3FN>
  %x = stablehlo.uniform_dequantize %q : (tensor<4x!quant.uniform<i8:f32, 10.0>>) -> !f
  %y = stablehlo.convert %x : (!f) -> tensor<4xf8E4M3FN>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-below-max-pool declined: a convert makes NaN of the least values, which would then be the maximum
  %0 = stablehlo.reduce(%y init: %zero) applies stablehlo.maximum across dimensions = [0]
    : (tensor<4xf8E4M3FN>, tensor<f8E4M3FN>) -> tensor<f8E4M3FN>
  return %0 : tensor<f8E4M3FN>
}

// CHECK-LABEL: @read_size_of_stored
// CHECK-NEXT:    stablehlo.get_dimension_size %arg0
// CHECK-NEXT:    return
func.func @read_size_of_stored(%q: !q) -> tensor<i32> {
  %x = stablehlo.uniform_dequantize %q : (!q) -> !f
  // WHY: :[[# @LINE + 1]]:{{.*}}: read-size-of-stored
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (!f) -> tensor<i32>
  return %0 : tensor<i32>
}
