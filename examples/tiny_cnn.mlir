// A quantized network in QDQ form that tells which way a line runs across an 8x8 image. Its four scores stand for
// horizontal, vertical, falling and rising, and tiny_cnn.npz holds one noisy image of each.

!image = !quant.uniform<i8:f32, 0.004:-128>
!filters = !quant.uniform<i8<-127:127>:f32:0, {0.0079, 0.0079, 0.0083, 0.0083}>
!features = !quant.uniform<i8:f32, 0.011:-128>
!weights = !quant.uniform<i8<-127:127>:f32:1, {0.0040, 0.0040, 0.0038, 0.0038}>
!scores = !quant.uniform<i8:f32, 0.02:-60>

func.func @main(%image: tensor<1x8x8x1xf32>) -> tensor<1x4xf32> {
  %image_q = stablehlo.uniform_quantize %image : (tensor<1x8x8x1xf32>) -> tensor<1x8x8x1x!image>
  %pixels = stablehlo.uniform_dequantize %image_q : (tensor<1x8x8x1x!image>) -> tensor<1x8x8x1xf32>

  // A 3x3 filter for each direction, a bias and a ReLU.
  %filters_q = stablehlo.constant() {value = dense<[
    [[[-63], [-63], [-63]], [[127], [127], [127]], [[-63], [-63], [-63]]],
    [[[-63], [127], [-63]], [[-63], [127], [-63]], [[-63], [127], [-63]]],
    [[[127], [-63], [-63]], [[-63], [127], [-63]], [[-63], [-63], [127]]],
    [[[-63], [-63], [127]], [[-63], [127], [-63]], [[127], [-63], [-63]]]]> : tensor<4x3x3x1xi8>} : () -> tensor<4x3x3x1x!filters>
  %filters = stablehlo.uniform_dequantize %filters_q : (tensor<4x3x3x1x!filters>) -> tensor<4x3x3x1xf32>
  %responses = stablehlo.convolution(%pixels, %filters) dim_numbers = [b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x1xf32>, tensor<4x3x3x1xf32>) -> tensor<1x6x6x4xf32>
  %bias = stablehlo.constant dense<[-0.25, -0.25, -0.3, -0.3]> : tensor<4xf32>
  %biases = stablehlo.broadcast_in_dim %bias, dims = [3] : (tensor<4xf32>) -> tensor<1x6x6x4xf32>
  %biased = stablehlo.add %responses, %biases : tensor<1x6x6x4xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<1x6x6x4xf32>
  %rectified = stablehlo.maximum %biased, %zeros : tensor<1x6x6x4xf32>
  %features_q = stablehlo.uniform_quantize %rectified : (tensor<1x6x6x4xf32>) -> tensor<1x6x6x4x!features>
  %features = stablehlo.uniform_dequantize %features_q : (tensor<1x6x6x4x!features>) -> tensor<1x6x6x4xf32>

  // The strongest response of each filter.
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %pooled = stablehlo.reduce(%features init: %least) applies stablehlo.maximum across dimensions = [1, 2]
    : (tensor<1x6x6x4xf32>, tensor<f32>) -> tensor<1x4xf32>
  %strongest_q = stablehlo.uniform_quantize %pooled : (tensor<1x4xf32>) -> tensor<1x4x!features>
  %strongest = stablehlo.uniform_dequantize %strongest_q : (tensor<1x4x!features>) -> tensor<1x4xf32>

  // Each direction counts for itself and against the others.
  %weights_q = stablehlo.constant() {value = dense<[
    [127, -42, -42, -42], [-42, 127, -42, -42], [-42, -42, 127, -42], [-42, -42, -42, 127]]> : tensor<4x4xi8>} : () -> tensor<4x4x!weights>
  %weights = stablehlo.uniform_dequantize %weights_q : (tensor<4x4x!weights>) -> tensor<4x4xf32>
  %sums = stablehlo.dot_general %strongest, %weights, contracting_dims = [1] x [0] : (tensor<1x4xf32>, tensor<4x4xf32>) -> tensor<1x4xf32>
  %scores_q = stablehlo.uniform_quantize %sums : (tensor<1x4xf32>) -> tensor<1x4x!scores>
  %scores = stablehlo.uniform_dequantize %scores_q : (tensor<1x4x!scores>) -> tensor<1x4xf32>
  return %scores : tensor<1x4xf32>
}
