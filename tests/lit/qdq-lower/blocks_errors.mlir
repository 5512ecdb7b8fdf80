// RUN: qdq-opt %s --split-input-file --verify-diagnostics -p qdq-lower -o %t

func.func @damaged(%q: tensor<4xi8>, %s: tensor<2xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{its scales are tensor<2xf32>, and it has [4] blocks}}
  %0 = stablehlo.composite "qdq.block_dequantize" %q, %s {decomposition = @body, version = 1 : i32,
    composite_attributes = {block_shape = dense<1> : tensor<1xi64>}} : (tensor<4xi8>, tensor<2xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func private @body(tensor<4xi8>, tensor<2xf32>) -> tensor<4xf32>

// -----

!q = tensor<2x2x!quant.uniform<i8:f32:{0:1}, {{1.0}, {2.0}}>>

func.func @sub_channel_types_elsewhere(%q: !q) {
  // expected-error @+1 {{test.use has a sub-channel type, which only quant's casts and functions may}}
  "test.use"(%q) : (!q) -> ()
  return
}

// -----

!q = tensor<4x2x!quant.uniform<i8:f32:{0:1}, {{1.0}, {2.0}}>>

func.func @too_few_scales(%q: !q) {
  // expected-error @+1 {{scales of shape [2, 1] do not fit the blocks of the tensor}}
  %0 = quant.dcast %q : !q to tensor<4x2xf32>
  return
}

// -----

!q = tensor<2x!quant.uniform<i3:f32:{0:1}, {1.0, 2.0}>>

func.func @three_bits(%x: !q) -> tensor<2xf32> {
  // expected-error @+1 {{its storage type is i3, and integers in blocks have 2, 4, 8 or 16 bits}}
  %0 = quant.dcast %x : !q to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

!q = tensor<2x!quant.uniform<u8<1:255>:f32:{0:1}, {1.0:5, 2.0:5}>>

func.func @range_without_zero(%x: tensor<2xf32>) -> !q {
  // expected-error @+1 {{its range, 1 to 255, does not hold 0}}
  %0 = quant.qcast %x : tensor<2xf32> to !q
  return %0 : !q
}

// -----

!q = tensor<?x!quant.uniform<i8:f32:{0:4611686018427387904}, {1.0, 2.0}>>

func.func @endless_blocks(%x: !q) -> tensor<?xf32> {
  // expected-error @+1 {{the size of dimension 0 does not fit in 64 bits}}
  %0 = quant.dcast %x : !q to tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @attribute_of_any_name(%q: tensor<4xi8>, %s: tensor<2xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{there is no property kind}}
  %0 = stablehlo.composite "qdq.block_dequantize" %q, %s {decomposition = @body, version = 1 : i32,
    composite_attributes = {block_shape = dense<2> : tensor<1xi64>, kind = 1}} : (tensor<4xi8>, tensor<2xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func private @body(tensor<4xi8>, tensor<2xf32>) -> tensor<4xf32>
