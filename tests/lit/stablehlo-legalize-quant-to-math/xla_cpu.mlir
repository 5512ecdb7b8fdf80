// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=xla-cpu}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.3:-1>>
// CHECK-LABEL: @a_function_of_a_byte_is_a_table
// CHECK:       "stablehlo.gather"{{.*}} : (tensor<256xi8>, tensor<4xi32>)
func.func @a_function_of_a_byte_is_a_table(%a: !a) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: small-table (table)
  %r = stablehlo.tanh %a : (!a) -> !r
  return %r : !r
}

// -----

!a = tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @a_table_at_the_limit_on_ranks
// CHECK:       "stablehlo.gather"
func.func @a_table_at_the_limit_on_ranks(%a: !a) -> !a {
  // WHY: :[[# @LINE + 1]]:{{.*}}: small-table (table)
  %r = stablehlo.tanh %a : (!a) -> !a
  return %r : !a
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<3x!quant.uniform<i8:f32, 0.5:3>>
// CHECK-LABEL: @max_pool_as_slices
// CHECK-COUNT-2: stablehlo.slice
// CHECK-NEXT:  stablehlo.maximum {{.*}} : tensor<3xi8>
// CHECK-NEXT:  return
func.func @max_pool_as_slices(%a: !a) -> !r {
  %i = "stablehlo.constant"() <{value = dense<-128> : tensor<i8>}> : () -> !s
  // WHY: :[[# @LINE + 1]]:{{.*}}: pool-by-slices (integer)
  %r = "stablehlo.reduce_window"(%a, %i) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.maximum %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !s) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<3x!quant.uniform<i8:f32, 0.5:3>>
func.func @a_pool_that_adds(%a: !a) -> !r {
  %i = "stablehlo.constant"() <{value = dense<-128> : tensor<i8>}> : () -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: wide-sum (integer)
  // WHY: pool-by-slices declined: the body is not one maximum or minimum
  %r = "stablehlo.reduce_window"(%a, %i) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.add %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !s) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i8:f32, 0.5:3>>
!w = tensor<!quant.uniform<i16:f32, 0.5:3>>
!r = tensor<3x!quant.uniform<i16:f32, 0.5:3>>
func.func @a_pool_into_a_wider_type(%a: !a) -> !r {
  %i = "stablehlo.constant"() <{value = dense<-128> : tensor<i8>}> : () -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: pool-by-slices declined: the types differ
  %r = "stablehlo.reduce_window"(%a, %i) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !w, %y: !w):
    %z = stablehlo.maximum %x, %y : (!w, !w) -> !w
    stablehlo.return %z : !w
  }) : (!a, !s) -> !r
  return %r : !r
}

// -----

!a = tensor<?x!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i8:f32, 0.5:3>>
func.func @a_pool_of_dynamic_size(%a: !a) -> !a {
  %i = "stablehlo.constant"() <{value = dense<-128> : tensor<i8>}> : () -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: pool-by-slices declined: a size is dynamic or zero
  %r = "stablehlo.reduce_window"(%a, %i) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.maximum %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !s) -> !a
  return %r : !a
}

// -----

!a = tensor<20x!quant.uniform<i8:f32, 0.5:3>>
!s = tensor<!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
func.func @a_wide_pool(%a: !a) -> !r {
  %i = "stablehlo.constant"() <{value = dense<-128> : tensor<i8>}> : () -> !s
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: pool-by-slices declined: the window would be too many slices
  %r = "stablehlo.reduce_window"(%a, %i) <{window_dimensions = array<i64: 17>}> ({
  ^bb0(%x: !s, %y: !s):
    %z = stablehlo.maximum %x, %y : (!s, !s) -> !s
    stablehlo.return %z : !s
  }) : (!a, !s) -> !r
  return %r : !r
}

// -----

!a = tensor<4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<!quant.uniform<i8:f32, 0.5:3>>
!r = tensor<3x!quant.uniform<i8:f32, 0.5:3>>
func.func @a_pool_from_an_argument(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: combine-stored (integer)
  // WHY: pool-by-slices declined: the initial value is not a constant
  %r = "stablehlo.reduce_window"(%a, %b) <{window_dimensions = array<i64: 2>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.maximum %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i8:f32, 0.5>>
!b = tensor<3x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x4x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @convolution_by_im2col
// CHECK:       stablehlo.concatenate
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<3x6xi8>, tensor<4x6xi8>)
func.func @convolution_by_im2col(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: patches-and-dot (integer)
  // WHY: product-of-bytes declined: the widest operand is not of 16 bits
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i8:f32, 0.5>>
!b = tensor<3x1x2x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x2x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @depthwise_by_shifts
// CHECK-NOT:   stablehlo.convolution
// CHECK-COUNT-3: stablehlo.multiply {{.*}} : tensor<1x3x2xi32>
func.func @depthwise_by_shifts(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: shifted-multiply-adds (integer)
  // WHY: patches-and-dot declined: it has groups
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x4x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<3x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x4x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @groups_of_two_channels
// CHECK:       stablehlo.convolution
func.func @groups_of_two_channels(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 4]]:{{.*}}: integer-product (integer)
  // WHY: shifted-multiply-adds declined: it is not depthwise
  // WHY: multiply-and-reduce declined: both operands are quantized
  // WHY: sums-by-vector declined: it is a convolution
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<2x5x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<3x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x4x!quant.uniform<i8:f32, 4.0>>
func.func @groups_in_the_batch(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-product (integer)
  // WHY: patches-and-dot declined: the batch is in groups
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 2 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x131x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<129x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3x4x!quant.uniform<i8:f32, 4.0>>
func.func @a_long_kernel(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-product (integer)
  // WHY: patches-and-dot declined: 129 taps would be too many slices
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<?x5x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<3x2x4x!quant.uniform<i8:f32, 0.25>>
!r = tensor<?x3x4x!quant.uniform<i8:f32, 4.0>>
func.func @a_dynamic_batch(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: integer-product (integer)
  // WHY: patches-and-dot declined: a size is dynamic or zero
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2x!quant.uniform<i16:f32, 0.5>>
!b = tensor<2x3x!quant.uniform<i16:f32, 0.25>>
!r = tensor<4x3x!quant.uniform<i16:f32, 4.0>>
// CHECK-LABEL: @sixteen_bits_as_two_bytes
// CHECK-COUNT-2: stablehlo.dot_general {{.*}} : (tensor<4x2xi8>, tensor<2x3xi8>)
func.func @sixteen_bits_as_two_bytes(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: product-of-bytes (integer)
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x2x!quant.uniform<i16:f32, 0.5:3>>
!b = tensor<3x1x2x!quant.uniform<i16:f32, 0.25>>
!r = tensor<1x3x2x!quant.uniform<i16:f32, 0.5:3>>
func.func @sixteen_bits_depthwise(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: shifted-multiply-adds (integer)
  // WHY: product-of-bytes declined: it is depthwise
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<2x3x4x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<2x3x2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<2x3x4x3x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @heads_join_the_batch
// CHECK-NOT:   optimization_barrier
// CHECK:       stablehlo.dot_general {{.*}} : (tensor<6x4x2xi8>, tensor<6x3x2xi8>)
// CHECK-NOT:   optimization_barrier
// CHECK:       return
func.func @heads_join_the_batch(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: one-batch-dimension (integer)
  %r = stablehlo.dot_general %a, %b, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<?x3x4x2x!quant.uniform<i8:f32, 0.5>>
!b = tensor<?x3x2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<?x3x4x3x!quant.uniform<i8:f32, 4.0>>
func.func @heads_of_a_dynamic_batch(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 3]]:{{.*}}: integer-product (integer)
  // WHY: one-batch-dimension declined: a size is dynamic
  // WHY: sums-by-vector declined: no activation is summed for a zero point
  %r = stablehlo.dot_general %a, %b, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2x!quant.uniform<i8:f32, 0.5:3>>
!b = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<4x3x!quant.uniform<i8:f32, 4.0>>
// CHECK-LABEL: @activations_are_summed_by_a_vector
// CHECK:       stablehlo.constant dense<1> : tensor<2xi8>
// CHECK-NOT:   optimization_barrier
// CHECK:       return
func.func @activations_are_summed_by_a_vector(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 3]]:{{.*}}: sums-by-vector (integer)
  // WHY: patches-and-dot declined: it is not a convolution
  // WHY: one-batch-dimension declined: it is not a dot with several batch dimensions
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x2xf32>
!b = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3xf32>
// CHECK-LABEL: @one_row_by_weights_that_are_an_argument
// CHECK-NOT:   stablehlo.dot_general
// CHECK:       stablehlo.reduce
func.func @one_row_by_weights_that_are_an_argument(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: multiply-and-reduce (weight-only)
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x2xf32>
!w = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<1x3xf32>
func.func @one_row_by_constant_weights(%a: !a) -> !r {
  %w = "stablehlo.constant"() <{value = dense<2> : tensor<2x3xi8>}> : () -> !w
  // WHY: :[[# @LINE + 2]]:{{.*}}: weight-only-product (weight-only)
  // WHY: multiply-and-reduce declined: the weights are constants
  %r = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xf32>
!b = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<4x3xf32>
func.func @several_rows(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: weight-only-product (weight-only)
  // WHY: multiply-and-reduce declined: the lhs has more than one row
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<?x2xf32>
!b = tensor<2x3x!quant.uniform<i8:f32, 0.25>>
!r = tensor<?x3xf32>
func.func @a_dynamic_number_of_rows(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: weight-only-product (weight-only)
  // WHY: multiply-and-reduce declined: it is not a dot of static shapes
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}
