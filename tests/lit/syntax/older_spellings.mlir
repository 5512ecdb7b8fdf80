// RUN: qdq-opt %s | filecheck %s

!matrix = tensor<2x3xf32>
#order = dense<[1, 0]> : tensor<2xi64>

// CHECK-LABEL: module {
// CHECK-NEXT: func.func @dense_arrays(%arg0: tensor<2x3xf32>)
func.func @dense_arrays(%x: !matrix) {
  // CHECK-NEXT: stablehlo.transpose %arg0, dims = [1, 0] :
  %0 = "stablehlo.transpose"(%x) {permutation = #order} : (!matrix) -> tensor<3x2xf32>
  // CHECK-NEXT: stablehlo.transpose %arg0, dims = [1, 0] :
  %1 = stablehlo.transpose %x, dims = dense<[1, 0]> : tensor<2xi64> : (!matrix) -> tensor<3x2xf32>
  // CHECK-NEXT: stablehlo.slice %arg0 [0:1, 0:2] :
  %2 = "stablehlo.slice"(%x) {
    start_indices = dense<0> : tensor<2xi64>,
    limit_indices = dense<[1, 2]> : tensor<2xi64>,  // a comment, with a > in it
    strides = dense<1> : tensor<2xi64>
  } : (!matrix) -> tensor<1x2xf32>
  // CHECK-NEXT: stablehlo.reverse %arg0, dims = [] :
  %3 = "stablehlo.reverse"(%x) {dimensions = dense<> : tensor<0xi64>} : (!matrix) -> !matrix
  func.return
}

// CHECK-LABEL: @convolution
func.func @convolution(%x: tensor<1x1x1xf32>) {
  // CHECK-NEXT: dim_numbers = [b, 0, f]x[0, i, o]->[f, 0, b], window = {stride = [2], reverse = [true]}
  %0 = "stablehlo.convolution"(%x, %x) {
    dimension_numbers = #stablehlo.conv<raw
      input_batch_dimension = 0, input_feature_dimension = 2, input_spatial_dimensions = [1],
      kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 2, kernel_spatial_dimensions = [0],
      output_batch_dimension = 2, output_feature_dimension = 0, output_spatial_dimensions = [1]>,
    window_strides = dense<2> : tensor<1xi64>, window_reversal = dense<true> : tensor<1xi1>,
    batch_group_count = 1, feature_group_count = 1
  } : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  // CHECK-NEXT: window = {stride = [1], reverse = [false]}
  %1 = stablehlo.convolution(%x, %x) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {reverse = [0], stride = [1]}
    {batch_group_count = 1, feature_group_count = 1} : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  return
}

// CHECK: @bounds(tensor<?xf32, #stablehlo.bounds<4>>)
func.func private @bounds(tensor<?xf32, #stablehlo.type_extensions<bounds = [4]>>)
