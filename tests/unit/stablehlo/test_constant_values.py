import numpy as np

from qdq_dialect.ir import terminator
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.syntax import parse


def test_a_constant_is_found_behind_views_and_stays_compact():
    module = parse("""func.func @main(%sizes: tensor<3xi32>) -> (tensor<?x5x3xf32>, tensor<3xi32>) {
      %0 = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi8>
      %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<3xi8>) -> tensor<3x5xi8>
      %2 = stablehlo.convert %1 : (tensor<3x5xi8>) -> tensor<3x5xf32>
      %3 = stablehlo.reshape %2 : (tensor<3x5xf32>) -> tensor<3x1x5xf32>
      %4 = stablehlo.dynamic_broadcast_in_dim %3, %sizes, dims = [2, 0, 1]
        : (tensor<3x1x5xf32>, tensor<3xi32>) -> tensor<?x5x3xf32>
      return %4, %sizes : tensor<?x5x3xf32>, tensor<3xi32>
    }""")
    constant, argument = terminator(module.main.block).inputs
    np.testing.assert_array_equal(constant_array(constant), np.array([[[1, 2, 3]]], np.float32), strict=True)
    assert constant_number(constant) is None and constant_array(argument) is None
