// This file is in the form that is printed, so it must come back as it is, also by way of the generic form.
// RUN: grep -v '^//' %s > %t
// RUN: qdq-opt %s | diff %t -
// RUN: qdq-opt %s --print-op-generic | qdq-opt | diff %t -
module {
  func.func @elementwise(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xi32>, %arg2: tensor<2x3xi1>, %arg3: tensor<?x3xf32>) {
    %0 = stablehlo.abs %arg0 : tensor<2x3xf32>
    %1 = stablehlo.add %arg0, %arg0 {mhlo.sharding = "{replicated}"} : tensor<2x3xf32>
    %2 = stablehlo.multiply %arg0, %arg3 : (tensor<2x3xf32>, tensor<?x3xf32>) -> tensor<2x3xf32>
    %3 = stablehlo.convert %arg1 : (tensor<2x3xi32>) -> tensor<2x3xf32>
    %4 = stablehlo.bitcast_convert %arg0 : (tensor<2x3xf32>) -> tensor<2x3xi32>
    %5 = stablehlo.compare LT, %arg0, %arg0 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %6 = stablehlo.compare GE, %arg1, %arg1, SIGNED : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi1>
    %7 = stablehlo.select %arg2, %arg0, %arg0 : tensor<2x3xi1>, tensor<2x3xf32>
    %8 = stablehlo.select %arg2, %arg0, %arg3 : (tensor<2x3xi1>, tensor<2x3xf32>, tensor<?x3xf32>) -> tensor<2x3xf32>
    %9 = stablehlo.clamp %arg0, %arg0, %arg0 : tensor<2x3xf32>
    %10 = stablehlo.complex %arg0, %arg0 : tensor<2x3xcomplex<f32>>
    %11 = stablehlo.complex %arg0, %arg3 : (tensor<2x3xf32>, tensor<?x3xf32>) -> tensor<2x3xcomplex<f32>>
    %12 = stablehlo.reduce_precision %arg0, format = e5m10 : tensor<2x3xf32>
    %13 = stablehlo.exponential %arg0 {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<2x3xf32>
    return
  }
  func.func @movement(%arg0: tensor<2x3xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<2xi32>) {
    %0 = stablehlo.broadcast %arg0, sizes = [4] : (tensor<2x3xf32>) -> tensor<4x2x3xf32>
    %1 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<2x3xf32>
    %2 = stablehlo.concatenate %arg0, %arg0, dim = 0 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
    %3 = stablehlo.pad %arg0, %arg1, low = [-1, 0], high = [1, 0], interior = [0, 1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x5xf32>
    %4 = stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<6xf32>
    %5 = stablehlo.reverse %arg0, dims = [1] : tensor<2x3xf32>
    %6 = stablehlo.slice %arg0 [0:1, 0:3:2] : (tensor<2x3xf32>) -> tensor<1x2xf32>
    %7 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %8 = stablehlo.dynamic_slice %arg0, %arg2, %arg2, sizes = [1, 1] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1xf32>
    %9 = stablehlo.dynamic_update_slice %arg0, %arg0, %arg2, %arg2 : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
    %10 = stablehlo.iota dim = 1 : tensor<2x3xi32>
    %11 = "stablehlo.gather"(%arg0, %arg3) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}> : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<2x3xf32>
    return
  }
  func.func @dynamism(%arg0: tensor<2x3xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<2xi32>) {
    %0 = stablehlo.dynamic_broadcast_in_dim %arg1, %arg3, dims = [] : (tensor<f32>, tensor<2xi32>) -> tensor<?x?xf32>
    %1 = stablehlo.dynamic_iota %arg3, dim = 0 : (tensor<2xi32>) -> tensor<?x?xf32>
    %2 = stablehlo.dynamic_reshape %arg0, %arg3 : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %3 = stablehlo.dynamic_pad %arg0, %arg1, %arg3, %arg3, %arg3 : (tensor<2x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %4 = stablehlo.real_dynamic_slice %arg0, %arg3, %arg3, %arg3 : (tensor<2x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    %5 = stablehlo.get_dimension_size %arg0, dim = 1 : (tensor<2x3xf32>) -> tensor<i32>
    %6 = stablehlo.set_dimension_size %arg0, %arg2, dim = 1 : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x?xf32, #stablehlo.bounds<?, 3>>
    return
  }
  func.func @contractions(%arg0: tensor<2x2xf32>, %arg1: tensor<1x4x4x1xf32>, %arg2: tensor<2x2x1x1xf32>) {
    %0 = stablehlo.dot %arg0, %arg0, precision = [DEFAULT, HIGHEST] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %1 = stablehlo.dot_general %arg0, %arg0, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2xf32>
    %2 = stablehlo.dot_general %arg0, %arg0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %3 = stablehlo.convolution(%arg1, %arg2) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, f, 1, 0], window = {stride = [2, 1], pad = [[0, 1], [-1, 0]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x4x1xf32>, tensor<2x2x1x1xf32>) -> tensor<1x1x2x2xf32>
    %4 = stablehlo.convolution(%arg0, %arg0) dim_numbers = [b, f]x[i, o]->[b, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %5 = stablehlo.einsum %arg0, %arg0, config = "ab,bc->ac" : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %6 = stablehlo.unary_einsum %arg0, config = "ab->ba" : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %7 = stablehlo.cholesky %arg0, lower = true : tensor<2x2xf32>
    %8 = stablehlo.fft %arg0, type = RFFT, length = [2] : (tensor<2x2xf32>) -> tensor<2x2xcomplex<f32>>
    return
  }
  func.func @regions(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xi32>, %arg2: tensor<f32>, %arg3: tensor<i32>, %arg4: tensor<i1>) {
    %0 = stablehlo.reduce(%arg0 init: %arg2) applies stablehlo.maximum across dimensions = [0, 1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
    %1 = stablehlo.reduce(%arg0 init: %arg2) across dimensions = [0, 1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
     reducer(%arg5: tensor<f32>, %arg6: tensor<f32>)  {
      %6 = stablehlo.add %arg6, %arg5 : tensor<f32>
      stablehlo.return %6 : tensor<f32>
    }
    %2:2 = stablehlo.reduce(%arg0 init: %arg2), (%arg1 init: %arg3) across dimensions = [0, 1] : (tensor<2x3xf32>, tensor<2x3xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
     reducer(%arg5: tensor<f32>, %arg7: tensor<f32>) (%arg6: tensor<i32>, %arg8: tensor<i32>)  {
      stablehlo.return %arg7, %arg6 : tensor<f32>, tensor<i32>
    }
    %3:2 = stablehlo.while(%iterArg = %2#0, %iterArg_0 = %2#1) : tensor<f32>, tensor<i32> attributes {note}
    cond {
      stablehlo.return %arg4 : tensor<i1>
    } do {
      %6 = func.call @"with space"(%iterArg) : (tensor<f32>) -> tensor<f32>
      stablehlo.return %6, %iterArg_0 : tensor<f32>, tensor<i32>
    }
    %4 = "stablehlo.if"(%arg4) ({
      stablehlo.return %arg2 : tensor<f32>
    }, {
      stablehlo.return %0 : tensor<f32>
    }) : (tensor<i1>) -> tensor<f32>
    %5 = "stablehlo.map"(%arg2) <{dimensions = array<i64>}> ({
    ^bb0(%arg5: tensor<f32>):
      stablehlo.return %arg5 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    return
  }
  func.func public @calls(%arg0: tensor<f32> {jax.arg_info = "s"}, %arg1: tensor<2xi32>) -> (tensor<f32> {jax.result_info = "r"}) attributes {no_inline} {
    %0 = stablehlo.composite "my.op" %arg0 {composite_attributes = {k = 1 : i64}, decomposition = @"with space", version = 1 : i32} : (tensor<f32>) -> tensor<f32>
    %1 = stablehlo.custom_call @"a-b"(%arg0) {backend_config = "", has_side_effect = true} : (tensor<f32>) -> tensor<f32>
    %2 = stablehlo.tuple %arg0, %arg1 : tuple<tensor<f32>, tensor<2xi32>>
    %3 = stablehlo.get_tuple_element %2[1] : (tuple<tensor<f32>, tensor<2xi32>>) -> tensor<2xi32>
    %4 = stablehlo.create_token : !stablehlo.token
    %5 = stablehlo.after_all %4, %4 : !stablehlo.token
    %6:2 = stablehlo.optimization_barrier %arg0, %arg1 : tensor<f32>, tensor<2xi32>
    stablehlo.optimization_barrier()
    %7 = stablehlo.replica_id : tensor<ui32>
    %8 = stablehlo.rng %arg0, %arg0, %arg1, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<2x3xf32>
    %9 = "stablehlo.send"(%arg0, %4) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<f32>, !stablehlo.token) -> !stablehlo.token
    %10 = call @"with space"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %10 : tensor<f32>
  }
  func.func private @"with space"(tensor<f32> {my.flag}) -> tensor<f32>
  func.func @constants() {
    %c = stablehlo.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>
    %c_0 = stablehlo.constant {note} dense<[true, false]> : tensor<2xi1>
    %cst = stablehlo.constant dense<[1.000000e+00, -0.000000e+00, 1.000000e-01, 0.333333343, 1.17549435E-38, 0xFF800000, 0x7FC00001]> : tensor<7xf32>
    %cst_1 = stablehlo.constant dense<(1.000000e+00,2.000000e+00)> : tensor<3xcomplex<f64>>
    %cst_2 = stablehlo.constant dense<> : tensor<0x2xbf16>
    %c_3 = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
    return
  }
}
