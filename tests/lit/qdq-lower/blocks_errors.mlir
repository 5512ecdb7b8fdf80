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
