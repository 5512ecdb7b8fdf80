// RUN: qdq-opt %s --split-input-file --verify-diagnostics --explain -p qdq-import -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

// Each spelling of blocks becomes the composites that a saved program has.

// CHECK-LABEL: @main
// CHECK:       %[[W:.*]] = stablehlo.constant dense<{{.*}}[33, 67], [-17, 8]]> : tensor<2x2xi8>
// CHECK:       stablehlo.composite "qdq.block_dequantize" %[[W]], {{.*}}block_shape = dense<[1, 2]> : tensor<2xi64>, packed = true{{.*}}version = 1
// CHECK:       func.func private @qdq.block_dequantize
// CHECK:       stablehlo.shift_right_arithmetic
func.func @main() -> tensor<2x4xf32> {
  %w = stablehlo.constant dense<[[0.5, 1.0, 6.0, 8.0], [-1.0, -2.0, -99.0, 0.0]]> : tensor<2x4xf32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: import-blockwise-call
  // WHY: :[[# @LINE + 1]]:{{.*}}: store-block-weights
  %y = stablehlo.composite "quant.fake_quant" %w {decomposition = @same, composite_attributes = {dtype = "i4",
    block_shape = dense<[1, 2]> : tensor<2xi64>, scale = dense<[[0.5, 2.0], [1.0, 1.0]]> : tensor<2x2xf32>}
  } : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
func.func private @same(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  return %x : tensor<2x4xf32>
}

// -----

!rows = tensor<4x2x!quant.uniform<i4:f32:0, {0.5, 0.25, 2.0, 4.0}>>

// CHECK-LABEL: @a_group_to_a_row
// CHECK:       %[[Y:.*]] = stablehlo.composite "qdq.block_dequantize" {{.*}}block_shape = dense<[2, 1]>{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT:  return %[[Y]]
func.func @a_group_to_a_row() -> tensor<4x2xf32> {
  %q = stablehlo.constant() <{value = dense<[[1, 2], [3, 4], [5, 6], [7, -8]]> : tensor<4x2xi4>}> : () -> !rows
  %0 = stablehlo.uniform_dequantize %q : (!rows) -> tensor<4x2xf32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: import-group-rows
  // WHY: :[[# @LINE + 1]]:{{.*}}: lift-view-above-blocks
  %1 = stablehlo.reshape %0 : (tensor<4x2xf32>) -> tensor<2x4xf32>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %2 : tensor<4x2xf32>
}

// -----

!f = tensor<2x4xf32>

// CHECK-LABEL: @views_that_stay
// CHECK:       stablehlo.transpose
// CHECK:       stablehlo.reshape
func.func @views_that_stay(%p: tensor<2x2xi8>, %q: tensor<2x4xi8>, %s: tensor<1x2xf32>) -> (tensor<4x2xf32>, tensor<8xf32>) {
  %0 = "qdq.block_dequantize"(%p, %s) <{block_shape = array<i64: 1, 2>, packed = true}> : (tensor<2x2xi8>, tensor<1x2xf32>) -> !f
  // WHY: lift-view-above-blocks declined: the packed integers are not a constant that can be written out
  %1 = stablehlo.transpose %0, dims = [1, 0] : (!f) -> tensor<4x2xf32>
  %2 = "qdq.block_dequantize"(%q, %s) <{block_shape = array<i64: 1, 2>}> : (tensor<2x4xi8>, tensor<1x2xf32>) -> !f
  // WHY: lift-view-above-blocks declined: the blocks do not survive the reshape
  %3 = stablehlo.reshape %2 : (!f) -> tensor<8xf32>
  return %1, %3 : tensor<4x2xf32>, tensor<8xf32>
}

// -----

!f = tensor<4xf32>

// CHECK-LABEL: @versions
// CHECK:       decomposition = @qdq.block_dequantize
// CHECK:       decomposition = @body, version = 2
func.func @versions(%q: tensor<4xi8>, %s: tensor<2xf32>) -> (!f, !f) {
  // WHY: :[[# @LINE + 1]]:{{.*}}: import-block-composite
  %0 = stablehlo.composite "qdq.block_dequantize" %q, %s {decomposition = @body, version = 1 : i32,
    composite_attributes = {block_shape = dense<2> : tensor<1xi64>}} : (tensor<4xi8>, tensor<2xf32>) -> !f
  // expected-warning @+1 {{it has version 2, and this qdq reads 1}}
  %1 = stablehlo.composite "qdq.block_dequantize" %q, %s {decomposition = @body, version = 2 : i32} : (tensor<4xi8>, tensor<2xf32>) -> !f
  return %0, %1 : !f, !f
}
func.func private @body(tensor<4xi8>, tensor<2xf32>) -> !f

// -----

!f = tensor<4xf32>

func.func @calls_that_stay(%x: !f) -> (!f, !f, !f, !f, !f, !f) {
  // expected-warning @+1 {{it must take a float tensor, and give one of the same type}}
  %0 = stablehlo.composite "quant.fake_quant" {decomposition = @made, composite_attributes = {block_shape = [2]}} : () -> !f
  // expected-warning @+1 {{its scale is computed at run time}}
  %1 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [2]}} : (!f) -> !f
  // expected-warning @+1 {{its blocks do not tile tensor<4xf32>}}
  %2 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [3], scale = 1.0}} : (!f) -> !f
  // expected-warning @+1 {{its scale of shape [3] has no entry for each block}}
  %3 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [2], scale = [1.0, 2.0, 3.0]}} : (!f) -> !f
  // expected-warning @+1 {{a scale is not finite}}
  %4 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [2], scale = 0x7F800000 : f32}} : (!f) -> !f
  // expected-warning @+1 {{its range, 1 to 127, does not hold 0 or does not lie within i8}}
  %5 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [2], scale = 1.0, storage_min = 1}} : (!f) -> !f
  return %0, %1, %2, %3, %4, %5 : !f, !f, !f, !f, !f, !f
}
func.func private @made() -> !f
func.func private @f(!f) -> !f

// -----

!rows = tensor<2x2x!quant.uniform<i4:f32:0, {0.5, 0.25}>>

// CHECK-LABEL: @rows_of_a_dynamic_type
// CHECK: stablehlo.uniform_dequantize
func.func @rows_of_a_dynamic_type() -> tensor<4xf32> {
  %q = stablehlo.constant() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi4>}> : () -> !rows
  %0 = stablehlo.uniform_dequantize %q : (!rows) -> tensor<2x?xf32>
  %1 = stablehlo.reshape %0 : (tensor<2x?xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

!f = tensor<4xf32>

func.func @calls_past_a_limit(%x: !f) -> (!f, !f, !f) {
  // expected-warning @+1 {{its storage type is i32, and integers in blocks have at most 16 bits}}
  %0 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i32", block_shape = [2], scale = 1.0}} : (!f) -> !f
  // expected-warning @+1 {{its blocks do not tile tensor<4xf32>}}
  %1 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [0x7F800000 : f32], scale = 1.0}} : (!f) -> !f
  // expected-warning @+1 {{its scale repeats one number more than 67,108,864 times}}
  %2 = stablehlo.composite "quant.fake_quant" %x {decomposition = @f, composite_attributes = {dtype = "i8", block_shape = [2],
    scale = dense<1.0> : tensor<1099511627776xf32>}} : (!f) -> !f
  return %0, %1, %2 : !f, !f, !f
}
func.func private @f(!f) -> !f

// -----

!q = tensor<1099511627776xi4>
!f = tensor<1099511627776xf32>

// CHECK-LABEL: @a_huge_splat_is_not_packed
// CHECK:       stablehlo.constant dense<3> : tensor<1099511627776xi4>
func.func @a_huge_splat_is_not_packed(%s: tensor<1xf32>) -> !f {
  %q = stablehlo.constant dense<3> : !q
  %0 = "qdq.block_dequantize"(%q, %s) <{block_shape = array<i64: 2>}> : (!q, tensor<1xf32>) -> !f
  return %0 : !f
}
