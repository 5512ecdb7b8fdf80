// The network of tiny_cnn.mlir in float, for trying `qdq quantize` and `qdq report`.

func.func @main(%image: tensor<1x8x8x1xf32>) -> tensor<1x4xf32> {
  %filters = stablehlo.constant dense<[
    [[[-0.5], [-0.5], [-0.5]], [[1.0], [1.0], [1.0]], [[-0.5], [-0.5], [-0.5]]],
    [[[-0.5], [1.0], [-0.5]], [[-0.5], [1.0], [-0.5]], [[-0.5], [1.0], [-0.5]]],
    [[[1.05], [-0.52], [-0.52]], [[-0.52], [1.05], [-0.52]], [[-0.52], [-0.52], [1.05]]],
    [[[-0.52], [-0.52], [1.05]], [[-0.52], [1.05], [-0.52]], [[1.05], [-0.52], [-0.52]]]]> : tensor<4x3x3x1xf32>
  %responses = stablehlo.convolution(%image, %filters) dim_numbers = [b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x1xf32>, tensor<4x3x3x1xf32>) -> tensor<1x6x6x4xf32> loc("lines")
  %bias = stablehlo.constant dense<[-0.25, -0.25, -0.3, -0.3]> : tensor<4xf32>
  %biases = stablehlo.broadcast_in_dim %bias, dims = [3] : (tensor<4xf32>) -> tensor<1x6x6x4xf32>
  %biased = stablehlo.add %responses, %biases : tensor<1x6x6x4xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<1x6x6x4xf32>
  %features = stablehlo.maximum %biased, %zeros : tensor<1x6x6x4xf32>

  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %strongest = stablehlo.reduce(%features init: %least) applies stablehlo.maximum across dimensions = [1, 2]
    : (tensor<1x6x6x4xf32>, tensor<f32>) -> tensor<1x4xf32>

  %weights = stablehlo.constant dense<[
    [0.51, -0.17, -0.16, -0.16], [-0.17, 0.51, -0.16, -0.16], [-0.17, -0.17, 0.48, -0.16], [-0.17, -0.17, -0.16, 0.48]]> : tensor<4x4xf32>
  %scores = stablehlo.dot_general %strongest, %weights, contracting_dims = [1] x [0] : (tensor<1x4xf32>, tensor<4x4xf32>) -> tensor<1x4xf32> loc("scores")
  return %scores : tensor<1x4xf32>
}
