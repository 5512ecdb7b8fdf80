module @jit_block attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32, qdq.prepared} {
  func.func public @main(%arg0: tensor<12x8xf32>) -> (tensor<12x4xf32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<[0.99962759, 1.15619838, 1.23749638, 1.006290e+00, 1.00491428, 0.881239355, 0.687593579, 1.14105773]> : tensor<8xf32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %1 = stablehlo.multiply %arg0, %0 : tensor<12x8xf32>
    %2 = stablehlo.uniform_quantize %1 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.02210610918700695:4>>
    %3 = stablehlo.uniform_dequantize %2 : (tensor<12x8x!quant.uniform<i8:f32, 0.02210610918700695:4>>) -> tensor<12x8xf32>
    %cst_0 = stablehlo.constant dense<[[-0.00667687273, 4.379340e-03, -0.0597880296, 0.452904612, -0.364707321, -0.629544914, -3.97301102, -3.46121287], [-5.87602663E-5, 0.0205974467, -0.0439358465, -0.0358673371, -0.733667076, -1.14967167, 10.2725315, 10.4124317], [-0.00781424064, -0.0358782969, -7.021130e-02, -4.187850e-03, 0.0179871712, -1.03428578, -4.79582691, 14.2237854], [0.00451685442, -0.0100485208, -0.0158806704, -0.102236331, -1.52071726, 0.160711601, -3.99055457, -10.0268431], [-0.00640262431, 0.0196454283, -0.08424142, -0.276916414, 0.331409752, 1.04819214, -3.57451534, 5.62397623], [-0.00291632419, 0.00808275212, -9.074950e-02, 0.160806745, 6.232250e-01, 0.885210335, 2.0812645, -37.7227516], [0.00260629714, -0.00068262039, -0.0105826547, -0.121745549, 0.0286761466, 0.572635293, -0.983295143, -4.63324118], [0.0122975381, -0.0296536367, 0.0741387904, 0.0341371447, -0.416588098, -0.402928561, -3.4293623, 6.75064516]]> : tensor<8x8xf32>
    %cst_1 = stablehlo.constant() <{value = dense<[[6, -9, 53, 8, -34, 42, 88, 54], [-30, -73, -45, 3, -127, -22, -73, -36], [-21, -17, 28, 61, -7, 127, -36, 16], [44, 6, -61, -66, -29, 25, -68, -12], [-8, 36, 18, 26, -41, -15, 53, 85], [-69, 114, 127, 64, 19, -41, 112, 127], [127, 127, 43, -127, 0, 110, -127, 33], [18, 41, -86, -42, -24, -118, 103, -25]]> : tensor<8x8xi8>}> : () -> tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.0008206829661503434,0.0015990205574780703,0.0033952873200178146,0.005741400178521872,0.0064700692892074585,0.005168206058442593,0.010993441566824913,0.01955975964665413}>>
    %4 = stablehlo.uniform_dequantize %cst_1 : (tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.0008206829661503434,0.0015990205574780703,0.0033952873200178146,0.005741400178521872,0.0064700692892074585,0.005168206058442593,0.010993441566824913,0.01955975964665413}>>) -> tensor<8x8xf32>
    %5 = stablehlo.dot_general %3, %4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.smoothing = dense<[1.00037253, 0.86490345, 0.808083177, 0.99374938, 0.995109797, 1.13476551, 1.45434749, 0.876379848]> : tensor<8xf32>} : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<12x8xf32>
    %6 = stablehlo.maximum %5, %cst_3 : tensor<12x8xf32>
    %7 = stablehlo.uniform_quantize %6 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.05065669119358063:-128>>
    %8 = stablehlo.uniform_dequantize %7 : (tensor<12x8x!quant.uniform<i8:f32, 0.05065669119358063:-128>>) -> tensor<12x8xf32>
    %cst_4 = stablehlo.constant() <{value = dense<[[111, -127, 127, 127, 127, -127, 81, 116], [127, -114, 55, -48, -50, 20, 29, 127], [9, -44, -4, -15, -36, 5, 127, 31], [-24, 80, -2, 15, -8, -4, 37, 17], [5, -28, -10, -13, 10, 6, -25, -18], [20, -42, -4, 4, -30, 1, -60, 1], [-1, 5, 3, -4, 15, 2, 70, 11], [9, 15, 0, -5, -1, -2, -79, 2]]> : tensor<8x8xi8>}> : () -> tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.008272585459053516,0.005687114782631397,0.034827329218387604,0.029040377587080002,0.013930129818618298,0.048464592546224594,0.0018008790211752057,0.0164995975792408}>>
    %9 = stablehlo.uniform_dequantize %cst_4 : (tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.008272585459053516,0.005687114782631397,0.034827329218387604,0.029040377587080002,0.013930129818618298,0.048464592546224594,0.0018008790211752057,0.0164995975792408}>>) -> tensor<8x8xf32>
    %10 = stablehlo.dot_general %8, %9, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.smoothing = dense<[0.25139451, 0.252663106, 0.254902184, 0.465310037, 1.26756251, 2.33758664, 5.00261497, 8.95472431]> : tensor<8xf32>} : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_5 = stablehlo.constant dense<[-0.00139853661, 0.00131360407, -0.0100231757, -0.00296458555, -0.00344132329, 0.0417737253, -1.6639764E-5, -0.0170635395]> : tensor<8xf32>
    %11 = stablehlo.broadcast_in_dim %cst_5, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %12 = stablehlo.add %10, %11 : tensor<12x8xf32>
    %13 = stablehlo.uniform_quantize %12 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.029506655409932137:3>>
    %14 = stablehlo.uniform_dequantize %13 : (tensor<12x8x!quant.uniform<i8:f32, 0.029506655409932137:3>>) -> tensor<12x8xf32>
    %cst_6 = stablehlo.constant() <{value = dense<[[-127, -127, -127, 74, 127, 127, -13, 127], [117, 53, -108, 127, 45, 15, 127, 17], [10, -6, -33, -4, -40, 15, -37, 1], [-18, -6, 0, -39, 10, -1, -104, -28], [11, -4, -6, -6, 63, 0, 8, -18], [25, 8, 9, 1, 22, 2, 37, -1], [-18, 7, -13, -4, -4, -5, 30, -1], [-3, 2, -2, 14, 4, -2, -63, -6]]> : tensor<8x8xi8>}> : () -> tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.012504830956459045,0.022649798542261124,0.022940047085285187,0.010124282911419868,0.007888727821409702,0.029086489230394363,0.0030588924419134855,0.022914504632353783}>>
    %15 = stablehlo.uniform_dequantize %cst_6 : (tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.012504830956459045,0.022649798542261124,0.022940047085285187,0.010124282911419868,0.007888727821409702,0.029086489230394363,0.0030588924419134855,0.022914504632353783}>>) -> tensor<8x8xf32>
    %16 = stablehlo.dot_general %8, %15, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.smoothing = dense<[0.25139451, 0.252663106, 0.254902184, 0.465310037, 1.26756251, 2.33758664, 5.00261497, 8.95472431]> : tensor<8xf32>} : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_7 = stablehlo.constant dense<[-0.00171450689, 0.00520678749, 0.00726249302, -0.00428377884, -0.000127299296, -0.00313082081, -0.00104723021, 0.00153242506]> : tensor<8xf32>
    %17 = stablehlo.broadcast_in_dim %cst_7, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %18 = stablehlo.add %16, %17 : tensor<12x8xf32>
    %19 = stablehlo.uniform_quantize %18 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.036362603306770325:50>>
    %20 = stablehlo.uniform_dequantize %19 : (tensor<12x8x!quant.uniform<i8:f32, 0.036362603306770325:50>>) -> tensor<12x8xf32>
    %21 = stablehlo.transpose %20, dims = [1, 0] : (tensor<12x8xf32>) -> tensor<8x12xf32>
    %22 = stablehlo.uniform_quantize %21 : (tensor<8x12xf32>) -> tensor<8x12x!quant.uniform<i8:f32, 0.036362603306770325:50>>
    %23 = stablehlo.uniform_dequantize %22 : (tensor<8x12x!quant.uniform<i8:f32, 0.036362603306770325:50>>) -> tensor<8x12xf32>
    %24 = stablehlo.dot_general %14, %23, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<12x8xf32>, tensor<8x12xf32>) -> tensor<12x12xf32>
    %cst_8 = stablehlo.constant dense<3.000000e+00> : tensor<12x12xf32>
    %25 = stablehlo.divide %24, %cst_8 : tensor<12x12xf32>
    %cst_9 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %26 = stablehlo.reduce(%25 init: %cst_9) applies stablehlo.maximum across dimensions = [1] : (tensor<12x12xf32>, tensor<f32>) -> tensor<12xf32>
    %cst_10 = stablehlo.constant dense<0xFF800000> : tensor<12xf32>
    %27 = stablehlo.maximum %cst_10, %26 : tensor<12xf32>
    %28 = stablehlo.broadcast_in_dim %27, dims = [0] : (tensor<12xf32>) -> tensor<12x12xf32>
    %29 = stablehlo.subtract %25, %28 : tensor<12x12xf32>
    %30 = stablehlo.exponential %29 : tensor<12x12xf32>
    %31 = stablehlo.uniform_quantize %30 : (tensor<12x12xf32>) -> tensor<12x12x!quant.uniform<i8:f32, 0.003921568859368563:-128>>
    %32 = stablehlo.uniform_dequantize %31 : (tensor<12x12x!quant.uniform<i8:f32, 0.003921568859368563:-128>>) -> tensor<12x12xf32>
    %33 = stablehlo.reduce(%30 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<12x12xf32>, tensor<f32>) -> tensor<12xf32>
    %cst_11 = stablehlo.constant() <{value = dense<[[127, -28, -60, 127, -127, -127, -127, 127], [-29, -127, -127, 21, 30, -39, 16, -105], [-8, 107, 4, 25, -11, 18, -7, 17], [0, -30, -18, 23, -1, -42, -17, 14], [-6, 73, 21, -1, -5, -21, -18, -31], [9, 59, -18, -6, -12, -14, -56, -17], [8, -10, 10, -2, 9, 2, -5, 30], [-1, -24, 2, 0, 4, -7, 8, 7]]> : tensor<8x8xi8>}> : () -> tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.023904049769043922,0.005054527893662453,0.013226338662207127,0.036142125725746155,0.02821093611419201,0.012881116941571236,0.010394221171736717,0.012896060943603516}>>
    %34 = stablehlo.uniform_dequantize %cst_11 : (tensor<8x8x!quant.uniform<i8<-127:127>:f32:1, {0.023904049769043922,0.005054527893662453,0.013226338662207127,0.036142125725746155,0.02821093611419201,0.012881116941571236,0.010394221171736717,0.012896060943603516}>>) -> tensor<8x8xf32>
    %35 = stablehlo.dot_general %8, %34, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.smoothing = dense<[0.25139451, 0.252663106, 0.254902184, 0.465310037, 1.26756251, 2.33758664, 5.00261497, 8.95472431]> : tensor<8xf32>} : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %cst_12 = stablehlo.constant dense<[-0.00723952847, -7.26182407E-5, -0.00616601156, -1.830000e-02, 0.0134464372, 0.00441591768, -0.00323432265, -0.00909901224]> : tensor<8xf32>
    %36 = stablehlo.broadcast_in_dim %cst_12, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %37 = stablehlo.add %35, %36 : tensor<12x8xf32>
    %38 = stablehlo.uniform_quantize %37 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.022861411795020103:-29>>
    %39 = stablehlo.uniform_dequantize %38 : (tensor<12x8x!quant.uniform<i8:f32, 0.022861411795020103:-29>>) -> tensor<12x8xf32>
    %40 = stablehlo.dot_general %32, %39, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.divides_after} : (tensor<12x12xf32>, tensor<12x8xf32>) -> tensor<12x8xf32>
    %41 = stablehlo.broadcast_in_dim %33, dims = [0] : (tensor<12xf32>) -> tensor<12x8xf32>
    %42 = stablehlo.divide %40, %41 : tensor<12x8xf32>
    %43 = stablehlo.dot_general %42, %cst_0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.keep_float} : (tensor<12x8xf32>, tensor<8x8xf32>) -> tensor<12x8xf32>
    %44 = stablehlo.maximum %43, %cst_3 : tensor<12x8xf32>
    %cst_13 = stablehlo.constant dense<[6.45898104, 6.51741552, 4.78198862, 1.15404153, 1.38135076, 0.435527265, 0.127405033, 0.0561596975]> : tensor<8xf32>
    %45 = stablehlo.broadcast_in_dim %cst_13, dims = [1] : (tensor<8xf32>) -> tensor<12x8xf32>
    %46 = stablehlo.multiply %44, %45 : tensor<12x8xf32>
    %47 = stablehlo.uniform_quantize %46 : (tensor<12x8xf32>) -> tensor<12x8x!quant.uniform<i8:f32, 0.0046068294905126095:-128>>
    %48 = stablehlo.uniform_dequantize %47 : (tensor<12x8x!quant.uniform<i8:f32, 0.0046068294905126095:-128>>) -> tensor<12x8xf32>
    %cst_14 = stablehlo.constant() <{value = dense<[[125, -127, -127, 127], [127, -10, 18, -58], [5, -12, 6, -119], [67, -15, 12, -42], [10, -22, 12, -65], [-40, 6, 18, 12], [-12, -44, -3, -1], [70, 16, -20, 98]]> : tensor<8x4xi8>}> : () -> tensor<8x4x!quant.uniform<i8<-127:127>:f32:1, {0.0047906432300806046,0.007541991770267487,0.014929914847016335,0.004086845554411411}>>
    %49 = stablehlo.uniform_dequantize %cst_14 : (tensor<8x4x!quant.uniform<i8<-127:127>:f32:1, {0.0047906432300806046,0.007541991770267487,0.014929914847016335,0.004086845554411411}>>) -> tensor<8x4xf32>
    %50 = stablehlo.dot_general %48, %49, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] {qdq.smoothing = dense<[0.154823184, 0.153435051, 0.209118024, 8.665200e-01, 0.723929107, 2.29606748, 7.84898329, 17.8063641]> : tensor<8xf32>} : (tensor<12x8xf32>, tensor<8x4xf32>) -> tensor<12x4xf32>
    %cst_15 = stablehlo.constant dense<[-0.0010715879, 0.000817083579, -0.00170714455, 0.000143447396]> : tensor<4xf32>
    %51 = stablehlo.broadcast_in_dim %cst_15, dims = [1] : (tensor<4xf32>) -> tensor<12x4xf32>
    %52 = stablehlo.add %50, %51 : tensor<12x4xf32>
    return %52 : tensor<12x4xf32>
  }
}
