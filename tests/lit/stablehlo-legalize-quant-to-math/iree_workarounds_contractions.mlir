// RUN: qdq-opt %s --split-input-file --verify-each --explain -o %t \
// RUN:   -p 'stablehlo-legalize-quant-to-math{target=iree-cpu}' 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!a = tensor<2x4x2xi8>
!b = tensor<2x2x3xi8>
!r = tensor<2x4x3xi32>
// CHECK-LABEL: @a_batched_dot_is_isolated
// CHECK-COUNT-2: stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.dot_general
// CHECK-NEXT:  stablehlo.optimization_barrier
func.func @a_batched_dot_is_isolated(%a: !a, %b: !b) -> !r {
  %x = stablehlo.abs %a : !a
  %y = stablehlo.abs %b : !b
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-batched-dot
  %r = stablehlo.dot_general %x, %y, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<2x4x2xi8>
!b = tensor<2x2x3xi8>
!r = tensor<2x4x3xi32>
func.func @but_only_once(%a: !a, %b: !b) -> !r {
  %x = stablehlo.optimization_barrier %a : !a
  %y = stablehlo.optimization_barrier %b : !b
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-batched-dot declined: it has its barrier
  %r = stablehlo.dot_general %x, %y, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xf32>
!b = tensor<2x3xf32>
!r = tensor<4x3xf32>
func.func @a_float_dot(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-batched-dot declined: it is not in integers
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xi8>
!b = tensor<2x3xi8>
!r = tensor<4x3xi32>
func.func @a_matmul(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 3]]:{{.*}}: left as it is
  // WHY: isolate-batched-dot declined: it is not a batched dot of two computed operands
  // WHY: isolate-row-dot declined: the rhs is neither a vector nor ones
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xi8>
!b = tensor<2xi8>
!r = tensor<4xi32>
// CHECK-LABEL: @a_dot_with_a_vector
// CHECK-NEXT:  stablehlo.dot_general
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  return
func.func @a_dot_with_a_vector(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-row-dot
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xi8>
!w = tensor<2x2xi8>
!r = tensor<4x2xi32>
// CHECK-LABEL: @a_dot_with_ones
// CHECK:       stablehlo.dot_general
// CHECK-NEXT:  stablehlo.optimization_barrier
func.func @a_dot_with_ones(%a: !a) -> !r {
  %w = stablehlo.constant dense<1> : !w
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-row-dot
  %r = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !r
  return %r : !r
}

// -----

!a = tensor<4x2xi8>
!b = tensor<i32>
!w = tensor<4x2xi32>
!r = tensor<2xi32>
// CHECK-LABEL: @the_sum_of_an_operand_of_a_dot
// CHECK:       stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.reduce
// CHECK-NEXT:  stablehlo.optimization_barrier
func.func @the_sum_of_an_operand_of_a_dot(%a: !a, %b: !b) -> !r {
  %d = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!a, !a) -> tensor<4x4xi32>
  %w = stablehlo.convert %a : (!a) -> !w
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-row-sum
  %r = "stablehlo.reduce"(%w, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.add %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!w, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<4xi32>
!b = tensor<i32>
func.func @any_other_sum(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-row-sum declined: no dot takes what it sums
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.add %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<4xi32>
!b = tensor<i32>
func.func @a_maximum(%a: !a, %b: !b) -> !b {
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: isolate-row-sum declined: it is not a sum of integers
  %r = "stablehlo.reduce"(%a, %b) <{dimensions = array<i64: 0>}> ({
  ^bb0(%x: !b, %y: !b):
    %z = stablehlo.maximum %x, %y : (!b, !b) -> !b
    stablehlo.return %z : !b
  }) : (!a, !b) -> !b
  return %r : !b
}

// -----

!a = tensor<1x5x2xi8>
!b = tensor<3x1x2xi8>
!r = tensor<1x3x2xi32>
// CHECK-LABEL: @depthwise_operands_are_widened_behind_barriers
// CHECK-NEXT:  stablehlo.convert %arg0
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.convert %arg1
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.convolution{{.*}} : (tensor<1x5x2xi32>, tensor<3x1x2xi32>)
func.func @depthwise_operands_are_widened_behind_barriers(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-depthwise-convolution
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x3x2xi8>
!b = tensor<3x2x4xi8>
!c = tensor<i8>
!p = tensor<1x5x2xi8>
!r = tensor<1x3x4xi32>
// CHECK-LABEL: @a_pad_is_kept_out_of_the_convolution
// CHECK-NEXT:  stablehlo.pad
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.convolution
func.func @a_pad_is_kept_out_of_the_convolution(%a: !a, %b: !b, %c: !c) -> !r {
  %p = stablehlo.pad %a, %c, low = [0, 1, 0], high = [0, 1, 0], interior = [0, 0, 0] : (!a, !c) -> !p
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-padded-convolution
  %r = stablehlo.convolution(%p, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!p, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<1x5x2xi8>
!b = tensor<3x2x4xi8>
!r = tensor<1x3x4xi32>
func.func @any_other_convolution(%a: !a, %b: !b) -> !r {
  // WHY: :[[# @LINE + 4]]:{{.*}}: left as it is
  // WHY: isolate-depthwise-convolution declined: it is not depthwise
  // WHY: isolate-padded-convolution declined: the lhs does not come from a pad
  // WHY: isolate-unsigned-operands declined: no operand is widened from unsigned integers
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!a, !b) -> !r
  return %r : !r
}

// -----

!a = tensor<2x4xi16>
!b = tensor<4x3xi16>
!r = tensor<2x3xi32>
// CHECK-LABEL: @an_unsigned_operand_is_widened_behind_a_barrier
// CHECK-NEXT:  stablehlo.convert
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.optimization_barrier
// CHECK-NEXT:  stablehlo.dot_general
func.func @an_unsigned_operand_is_widened_behind_a_barrier(%u: tensor<2x4xui8>, %b: !b) -> !r {
  %a = stablehlo.convert %u : (tensor<2x4xui8>) -> !a
  // WHY: :[[# @LINE + 1]]:{{.*}}: isolate-unsigned-operands
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r
  return %r : !r
}
