module @jit_block attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32, qdq.prepared} {
  func.func public @main(%arg0: tensor<12x8xf32>) -> (tensor<12x4xf32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant() <{value = dense<[[1, -3, -2, 4, -1, -5, 7, 2], [-1, -6, -1, 0, 3, 7, 6, 3], [3, -3, 2, -4, 1, 7, 2, -6], [1, 0, 7, -6, 2, 5, -8, -4], [-2, -8, 0, -2, -2, 1, 0, -2], [2, -1, 7, 1, -1, -2, 3, -6], [5, -5, -3, -4, 3, 6, -5, 7], [3, -3, 1, -1, 5, 7, 1, -2]]> : tensor<8x8xi4>}> : () -> tensor<8x8x!quant.uniform<i4:f32:0, {0.002402179641649127,0.005801995284855366,0.013837245292961597,0.029161224141716957,0.15053047239780426,0.2712421119213104,0.926236629486084,2.8003690242767334}>>
    %0 = stablehlo.uniform_dequantize %cst : (tensor<8x8x!quant.uniform<i4:f32:0, {0.002402179641649127,0.005801995284855366,0.013837245292961597,0.029161224141716957,0.15053047239780426,0.2712421119213104,0.926236629486084,2.8003690242767334}>>) -> tensor<8x8xf32>
    %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %2 = stablehlo.dot_general %arg0, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<12x8xf32>
    %3 = stablehlo.maximum %2, %cst_1 : tensor<12x8xf32>
    %cst_2 = stablehlo.constant() <{value = dense<[[6, 7, 0, -1, 0, 0, 0, 0], [-8, -7, -3, 3, 0, 0, 0, 0], [7, 3, 0, 0, 0, 0, 0, 0], [7, -3, -1, 0, 0, 0, 0, 0], [7, -3, -2, 0, 0, 0, 0, 0], [-7, 1, 0, 0, 0, 0, 0, 0], [5, 2, 7, 1, 0, 0, 0, 0], [7, 7, 2, 1, 0, 0, 0, 0]]> : tensor<8x8xi4>}> : () -> tensor<8x8x!quant.uniform<i4:f32:0, {0.5940255522727966,0.35912856459617615,2.51344895362854,2.095811128616333,1.005321741104126,3.4976346492767334,0.11963367462158203,1.1057933568954468}>>
    %4 = stablehlo.uniform_dequantize %cst_2 : (tensor<8x8x!quant.uniform<i4:f32:0, {0.5940255522727966,0.35912856459617615,2.51344895362854,2.095811128616333,1.005321741104126,3.4976346492767334,0.11963367462158203,1.1057933568954468}>>) -> tensor<8x8xf32>
    %5 = stablehlo.transpose %4, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %6 = stablehlo.dot_general %3, %5, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_3 = stablehlo.constant dense<[0.200717717, -0.0309614297, -0.149388224, -0.166175604, 0.00512118917, 0.112037301, -1.271670e-01, -0.011830979]> : tensor<8xf32>
    %7 = stablehlo.broadcast_in_dim %cst_3, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %8 = stablehlo.add %6, %7 : tensor<12x8xf32>
    %cst_4 = stablehlo.constant() <{value = dense<[[-8, 7, 1, -1, 0, 0, 0, 0], [-7, 3, 0, 0, 0, 0, 0, 0], [-8, -7, -2, 0, 0, 0, 0, 0], [4, 7, 0, -1, 0, 0, 0, 0], [7, 2, -2, 0, 1, 0, 0, 0], [7, 1, 1, 0, 0, 0, 0, 0], [-1, 7, -2, -3, 0, 0, 0, 0], [7, 1, 0, -1, 0, 0, 0, 0]]> : tensor<8x8xi4>}> : () -> tensor<8x8x!quant.uniform<i4:f32:0, {0.7896520495414734,1.6346102952957153,1.4486125707626343,0.7269894480705261,0.569320559501648,2.0991389751434326,0.21964840590953827,1.6537139415740967}>>
    %9 = stablehlo.uniform_dequantize %cst_4 : (tensor<8x8x!quant.uniform<i4:f32:0, {0.7896520495414734,1.6346102952957153,1.4486125707626343,0.7269894480705261,0.569320559501648,2.0991389751434326,0.21964840590953827,1.6537139415740967}>>) -> tensor<8x8xf32>
    %10 = stablehlo.transpose %9, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %11 = stablehlo.dot_general %3, %10, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_5 = stablehlo.constant dense<[-0.017181972, 0.129955068, -0.240131512, 0.0934606567, 0.0287536625, -0.193159461, -0.119469121, -0.286166221]> : tensor<8xf32>
    %12 = stablehlo.broadcast_in_dim %cst_5, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %13 = stablehlo.add %11, %12 : tensor<12x8xf32>
    %14 = stablehlo.transpose %13, dims = [1, 0] : (tensor<12x8xf32>) -> tensor<8x12xf32>
    %15 = stablehlo.dot_general %8, %14, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x12xf32>) -> tensor<12x12xf32>
    %cst_6 = stablehlo.constant dense<3.000000e+00> : tensor<12x12xf32>
    %16 = stablehlo.divide %15, %cst_6 : tensor<12x12xf32>
    %cst_7 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %17 = stablehlo.reduce(%16 init: %cst_7) applies stablehlo.maximum across dimensions = [1] : (tensor<12x12xf32>, tensor<f32>) -> tensor<12xf32>
    %cst_8 = stablehlo.constant dense<0xFF800000> : tensor<12xf32>
    %18 = stablehlo.maximum %cst_8, %17 : tensor<12xf32>
    %19 = stablehlo.broadcast_in_dim %18, dims = [0] : (tensor<12xf32>) -> tensor<12x12xf32>
    %20 = stablehlo.subtract %16, %19 : tensor<12x12xf32>
    %21 = stablehlo.exponential %20 : tensor<12x12xf32>
    %22 = stablehlo.reduce(%21 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<12x12xf32>, tensor<f32>) -> tensor<12xf32>
    %23 = stablehlo.broadcast_in_dim %22, dims = [0] : (tensor<12xf32>) -> tensor<12x12xf32>
    %24 = stablehlo.divide %21, %23 : tensor<12x12xf32>
    %cst_9 = stablehlo.constant() <{value = dense<[[7, -2, 0, 0, 0, 0, 0, 0], [-2, -8, 7, -1, 1, 0, 0, 0], [-4, -8, 0, -1, 0, 0, 0, 0], [7, 1, 1, 1, 0, 0, 0, 0], [-8, 2, -1, 0, 0, 0, 0, 0], [-7, -2, 1, -1, 0, 0, 0, 0], [-8, 1, 0, -1, 0, 0, 0, 0], [7, -6, 1, 0, 0, 0, 0, 0]]> : tensor<8x8xi4>}> : () -> tensor<8x8x!quant.uniform<i4:f32:0, {1.725128173828125,0.3175795376300812,0.8310201168060303,2.6083359718322754,1.7814574241638184,0.9296155571937561,0.6563717722892761,0.9306941032409668}>>
    %25 = stablehlo.uniform_dequantize %cst_9 : (tensor<8x8x!quant.uniform<i4:f32:0, {1.725128173828125,0.3175795376300812,0.8310201168060303,2.6083359718322754,1.7814574241638184,0.9296155571937561,0.6563717722892761,0.9306941032409668}>>) -> tensor<8x8xf32>
    %26 = stablehlo.transpose %25, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %27 = stablehlo.dot_general %3, %26, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_10 = stablehlo.constant dense<[0.113543272, -0.0938644707, 0.192870885, -0.21339561, 0.177358449, -0.29509446, -0.204942927, 0.224226058]> : tensor<8xf32>
    %28 = stablehlo.broadcast_in_dim %cst_10, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %29 = stablehlo.add %27, %28 : tensor<12x8xf32>
    %30 = stablehlo.dot_general %24, %29, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x12xf32>, tensor<12x8xf32>) -> tensor<12x8xf32>
    %cst_11 = stablehlo.constant() <{value = dense<[[-4, 0, -5, 3, -4, -2, 2, 7], [1, 4, -7, -2, 4, 2, 0, -6], [-5, -4, -6, -1, -7, -8, -1, 6], [7, -1, 0, -2, -5, 3, -2, 1], [-2, -4, 0, -8, 2, 3, 0, -2], [-4, -8, -7, 1, 7, 6, 4, -3], [-3, 7, -3, -3, -2, 1, -1, -2], [-1, 2, 3, -2, 1, -8, -1, 1]]> : tensor<8x8xi4>}> : () -> tensor<8x8x!quant.uniform<i4:f32:0, {0.0016396717401221395,0.0051254709251224995,0.012099933810532093,0.06038727983832359,0.1900896579027176,0.1437089592218399,1.4675045013427734,4.715343952178955}>>
    %31 = stablehlo.uniform_dequantize %cst_11 : (tensor<8x8x!quant.uniform<i4:f32:0, {0.0016396717401221395,0.0051254709251224995,0.012099933810532093,0.06038727983832359,0.1900896579027176,0.1437089592218399,1.4675045013427734,4.715343952178955}>>) -> tensor<8x8xf32>
    %32 = stablehlo.transpose %31, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %33 = stablehlo.dot_general %30, %32, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_12 = stablehlo.constant dense<[-0.000116876414, 0.0014416948, -0.00507782074, 0.0222494286, -0.0371930599, -0.00130973838, -0.168028429, 0.180289432]> : tensor<8xf32>
    %34 = stablehlo.broadcast_in_dim %cst_12, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %35 = stablehlo.add %33, %34 : tensor<12x8xf32>
    %36 = stablehlo.maximum %35, %cst_1 : tensor<12x8xf32>
    %cst_13 = stablehlo.constant() <{value = dense<[[7, 7, 0, 1, 0, 0, 0, 0], [-8, -1, -1, 0, 0, 0, 0, 0], [-7, 1, 0, 0, 0, 0, 0, 0], [7, -3, -5, 0, -1, 0, 0, 0]]> : tensor<4x8xi4>}> : () -> tensor<4x8x!quant.uniform<i4:f32:0, {0.5664674043655396,0.7733280658721924,1.7495527267456055,0.47891443967819214}>>
    %37 = stablehlo.uniform_dequantize %cst_13 : (tensor<4x8x!quant.uniform<i4:f32:0, {0.5664674043655396,0.7733280658721924,1.7495527267456055,0.47891443967819214}>>) -> tensor<4x8xf32>
    %38 = stablehlo.transpose %37, dims = [1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
    %39 = stablehlo.dot_general %36, %38, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x4xf32>) -> tensor<12x4xf32>
    %cst_14 = stablehlo.constant dense<[0.24570626, 0.101187028, -0.196306437, 0.293167681]> : tensor<4xf32>
    %40 = stablehlo.broadcast_in_dim %cst_14, dims = [1] : (tensor<4xf32>) -> tensor<12x4xf32>
    %41 = stablehlo.add %39, %40 : tensor<12x4xf32>
    return %41 : tensor<12x4xf32>
  }
}
