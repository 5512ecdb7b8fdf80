"""The shape rules give the shapes that JAX computes."""

import jax
import numpy as np
import pytest
from jax import lax

from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.attributes import ConvDimensions, DotDimensions, GatherDimensions, Window


def jax_shape(function, *operands, dtypes=(np.float32, np.float32)):
    return jax.eval_shape(function, *map(jax.ShapeDtypeStruct, operands, dtypes)).shape


@pytest.mark.parametrize("seed", range(20))
def test_convolution(seed):
    random = np.random.default_rng(seed)
    strides, base, dilations, kernel = (tuple(random.integers(1, 4, 2).tolist()) for _ in range(4))
    padding = tuple(map(tuple, random.integers(-1, 4, (2, 2)).tolist()))
    feature_groups, batch_groups = [(1, 1), (2, 1), (1, 2)][seed % 3]
    lhs, rhs = (4, *random.integers(2, 9, 2).tolist(), 6), (8, 6 // feature_groups, *kernel)

    def convolve(x, w):
        layouts = ("NHWC", "OIHW", "CNWH")
        return lax.conv_general_dilated(x, w, strides, padding, base, dilations, layouts, feature_groups, batch_groups)

    numbers = ConvDimensions(0, 3, (1, 2), 1, 0, (2, 3), 1, 0, (3, 2))
    window = Window(strides, padding, base, dilations, (False, False))
    assert shapes.convolution(lhs, rhs, numbers, window, feature_groups, batch_groups) == jax_shape(convolve, lhs, rhs)


def test_dot_general():
    lhs, rhs = (2, 3, 4, 5), (5, 6, 3)
    expected = jax_shape(lambda a, b: lax.dot_general(a, b, (((3,), (0,)), ((1,), (2,)))), lhs, rhs)
    assert shapes.dot_general(lhs, rhs, DotDimensions((1,), (2,), (3,), (0,))) == expected


def test_gather():
    operand, indices, sizes = (2, 3, 4, 5), (6, 2, 2), (1, 1, 3, 4)
    numbers = lax.GatherDimensionNumbers((0, 2), (1,), (2, 1), (0,), (1,))
    expected = jax_shape(lambda a, i: lax.gather(a, i, numbers, sizes), operand, indices, dtypes=(np.float32, np.int32))
    assert shapes.gather(operand, indices, GatherDimensions((0, 2), (1,), (0,), (1,), (2, 1), 2), sizes) == expected


def test_pad_and_slice():
    padding = [(1, -2, 2), (2, 1, 3)]
    assert shapes.pad((4, 0), *zip(*padding, strict=True)) == jax_shape(lambda a: lax.pad(a, 0.0, padding), (4, 0))
    assert shapes.slice((9, 5), (1, 2), (8, 2), (3, 1)) == np.empty((9, 5))[1:8:3, 2:2].shape


def test_unknown_sizes_stay_unknown_unless_another_operand_gives_them():
    assert shapes.concatenate([(DYNAMIC, 2), (3, DYNAMIC)], 1) == (3, DYNAMIC)
    assert shapes.pad((DYNAMIC, 2), (1, 1), (1, 1), (0, 0)) == (DYNAMIC, 4)
    assert shapes.dot_general((DYNAMIC, DYNAMIC), (3,), DotDimensions((0,), (0,))) == (3, DYNAMIC)
    assert shapes.window((DYNAMIC,), (2,), Window((1,), ((0, 0),), (1,), (1,), (False,))) == (DYNAMIC,)
