import numpy as np
import pytest

import qdq
from support import xla

CONVOLVE = (
    "dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 0]]} "
    "{batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
)
# Scales are powers of two, so there is one right answer.
NETWORK = f"""
!q = !quant.uniform<i8:f32, 0.125:3>
!w = !quant.uniform<i8:f32, 0.03125>
func.func @main(%x: tensor<2x3x6x5x!q>, %v: tensor<4x3x3x2x!w>, %w: tensor<2x8x3x2x!w>) -> tensor<2x2x3x3x!q> {{
  %a = stablehlo.convolution(%x, %v) {CONVOLVE} : (tensor<2x3x6x5x!q>, tensor<4x3x3x2x!w>) -> tensor<2x4x6x5x!q>
  %b = stablehlo.floor %a : tensor<2x4x6x5x!q>
  %c = stablehlo.concatenate %a, %b, dim = 1 : (tensor<2x4x6x5x!q>, tensor<2x4x6x5x!q>) -> tensor<2x8x6x5x!q>
  %least = "stablehlo.constant"() <{{value = dense<-128> : tensor<i8>}}> : () -> tensor<!q>
  %d = "stablehlo.reduce_window"(%c, %least) <{{
    window_dimensions = array<i64: 1, 1, 3, 2>, window_strides = array<i64: 1, 1, 2, 1>,
    padding = dense<[[0, 0], [0, 0], [1, 0], [0, 0]]> : tensor<4x2xi64>
  }}> ({{
  ^bb0(%p: tensor<!q>, %r: tensor<!q>):
    %m = stablehlo.maximum %p, %r : tensor<!q>
    stablehlo.return %m : tensor<!q>
  }}) : (tensor<2x8x6x5x!q>, tensor<!q>) -> tensor<2x8x3x4x!q>
  %e = stablehlo.slice %d [0:2, 0:8, 0:3, 1:4] : (tensor<2x8x3x4x!q>) -> tensor<2x8x3x3x!q>
  %y = stablehlo.convolution(%e, %w) {CONVOLVE} : (tensor<2x8x3x3x!q>, tensor<2x8x3x2x!w>) -> tensor<2x2x3x3x!q>
  return %y : tensor<2x2x3x3x!q>
}}"""


@pytest.mark.parametrize("target", ["portable", "xla-cpu", "iree-cpu"])
def test_only_the_ends_of_a_network_are_transposed(target):
    rng = np.random.default_rng(0)
    arguments = [rng.integers(-20, 20, shape, np.int8) for shape in ((2, 3, 6, 5), (4, 3, 3, 2), (2, 8, 3, 2))]
    lowered = str(qdq.lower(NETWORK, target=target))
    assert lowered.count("stablehlo.transpose") - lowered.count("stablehlo.transpose %arg") == 1
    np.testing.assert_array_equal(xla.run(lowered, *arguments)[0], qdq.run(NETWORK, [arguments])["result0"][0])
