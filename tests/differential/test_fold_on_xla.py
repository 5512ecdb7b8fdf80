"""What the interpreter folds agrees with what XLA computes at run time."""

import numpy as np

from support import xla
from support.graph import count, floats, transform


def test_batch_norm_folds_on_its_small_constants():
    big, small = "tensor<2x3x500x4xf32>", "tensor<3xf32>"
    source = f"""func.func @main(%x: {big}) -> {big} {{
      %variance = stablehlo.constant dense<[4.0, 0.25, 9.0]> : {small}
      %epsilon = stablehlo.constant dense<1.0e-3> : tensor<f32>
      %0 = stablehlo.broadcast_in_dim %variance, dims = [1] : ({small}) -> {big}
      %1 = stablehlo.broadcast_in_dim %epsilon, dims = [] : (tensor<f32>) -> {big}
      %2 = stablehlo.add %0, %1 : {big}
      %3 = stablehlo.rsqrt %2 : {big}
      %4 = stablehlo.multiply %x, %3 : {big}
      return %4 : {big}
    }}"""
    output, x = transform(source, "qdq-fold"), floats(2, 3, 500, 4)
    assert count(output, "rsqrt") == 0 and count(output, "constant") == 1 and len(output) < 600
    np.testing.assert_allclose(xla.run(output, x), xla.run(source, x), rtol=1e-6)
