// RUN: python %S/Inputs/channels_last_opt.py %s --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!nhwc = tensor<1x4x5x3xi32>
!nchw = tensor<1x3x4x5xi32>

// CHECK-LABEL: @sink_transpose
// CHECK-NEXT:    %[[BIAS:.*]] = stablehlo.broadcast_in_dim %arg1, dims = [3]
// CHECK-NEXT:    %[[SUM:.*]] = stablehlo.add %arg0, %[[BIAS]] : tensor<1x4x5x3xi32>
// CHECK-NEXT:    %[[CUT:.*]] = stablehlo.slice %[[SUM]] [0:1, 0:4, 0:5, 1:3]
// CHECK-NEXT:    return %[[CUT]]
func.func @sink_transpose(%x: !nhwc, %bias: tensor<3xi32>) -> tensor<1x4x5x2xi32> {
  %0 = stablehlo.transpose %x, dims = [0, 3, 1, 2] : (!nhwc) -> !nchw
  %1 = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<3xi32>) -> !nchw
  // WHY: :[[# @LINE + 1]]:{{.*}}: sink-transpose
  %2 = stablehlo.add %0, %1 : !nchw
  // WHY: :[[# @LINE + 1]]:{{.*}}: sink-transpose
  %3 = stablehlo.slice %2 [0:1, 1:3, 0:4, 0:5] : (!nchw) -> tensor<1x2x4x5xi32>
  %4 = stablehlo.transpose %3, dims = [0, 2, 3, 1] : (tensor<1x2x4x5xi32>) -> tensor<1x4x5x2xi32>
  return %4 : tensor<1x4x5x2xi32>
}

// CHECK-LABEL: @ops_that_keep_channels_first
func.func @ops_that_keep_channels_first(%x: !nhwc, %y: !nchw) -> (!nchw, !nchw, !nchw) {
  %t = stablehlo.transpose %x, dims = [0, 3, 1, 2] : (!nhwc) -> !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose declined: no operand comes from channels last
  %0 = stablehlo.abs %y : !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose declined: an operand has its channels first
  %1 = stablehlo.add %t, %y : !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose declined: it has attributes, several results or dynamic sizes, which are tied to its layout
  %2 = stablehlo.abs %t {mhlo.sharding = "{devices=[1,3,1,1]<=[3]}"} : !nchw
  return %0, %1, %2 : !nchw, !nchw, !nchw
}

// -----

!nhwc = tensor<1x4x5x3xi32>
!nchw = tensor<1x3x4x5xi32>
!indices = tensor<1x3x4x5x1xi32>
!table = tensor<256xi32>
#lookup = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 4>

// CHECK-LABEL: @sink_transpose_below_lookup
// CHECK-NEXT:    "stablehlo.gather"(%arg0, %arg1){{.*}} -> tensor<1x4x5x3xi32>
// CHECK-NEXT:    stablehlo.transpose {{.*}} dims = [0, 3, 1, 2]
// CHECK-NEXT:    return
func.func @sink_transpose_below_lookup(%table: !table, %x: !nhwc) -> !nchw {
  %t = stablehlo.transpose %x, dims = [0, 3, 1, 2] : (!nhwc) -> !nchw
  // WHY: :[[# @LINE + 1]]:{{.*}}: sink-transpose-below-lookup
  %0 = "stablehlo.gather"(%table, %t) <{dimension_numbers = #lookup, slice_sizes = array<i64: 1>}>
    : (!table, !nchw) -> !nchw
  return %0 : !nchw
}

// CHECK-LABEL: @gathers_that_keep_channels_first
func.func @gathers_that_keep_channels_first(%table: !table, %x: !nhwc, %y: !nchw, %z: !indices) -> (!nchw, !nchw, !nchw) {
  %t = stablehlo.transpose %x, dims = [0, 3, 1, 2] : (!nhwc) -> !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose-below-lookup declined: it is tied to its layout
  %0 = "stablehlo.gather"(%table, %t) <{
    dimension_numbers = #lookup, slice_sizes = array<i64: 1>, indices_are_sorted = true
  }> : (!table, !nchw) -> !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose-below-lookup declined: the indices do not come from channels last
  %1 = "stablehlo.gather"(%table, %y) <{dimension_numbers = #lookup, slice_sizes = array<i64: 1>}>
    : (!table, !nchw) -> !nchw
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: sink-transpose-below-lookup declined: it is not a lookup in a table
  %2 = "stablehlo.gather"(%table, %z) <{dimension_numbers = #lookup, slice_sizes = array<i64: 1>}>
    : (!table, !indices) -> !nchw
  return %0, %1, %2 : !nchw, !nchw, !nchw
}
