"""Sorts, scatters, and cumulative sums and products in integers, against the float function on XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.layers import Layer, Operand, quant

ONE_ROUNDING = 0.505
NEARLY_ONE_ROUNDING = 0.6  # a whole step is allowed

X = Operand.random((5, 9), quant("i8", 0.021, 7))
UPDATES = Operand.random((5, 4), quant("ui16", 5e-5, 30000))
RESULT = quant("i16", 4e-4, -100)

EXACT = {
    "sort": lambda x, u: jnp.sort(x),
    "sort-descending": lambda x, u: jnp.sort(x, 0, descending=True),
    "top-k": lambda x, u: jax.lax.top_k(x, 3)[0],
    "sort-by-key": lambda x, u: jax.lax.sort((x[:, :4], u), num_keys=1)[1],
    "set": lambda x, u: x.at[:, jnp.array([7, 0, 2, 3])].set(u),
    "set-constants": lambda x, u: x.at[:, 1].set(np.float32([0.3, -9, 0, 1e3, 2])),
    "scatter-max": lambda x, u: x.at[:, jnp.array([2, 2, 8, 2])].max(u),
    "scatter-min": lambda x, u: x.at[:, jnp.array([2, 2, 8, 2])].min(u),
    "scatter-add": lambda x, u: x.at[:, jnp.array([2, 2, 8, 2])].add(u),
    "scatter-add-to-itself": lambda x, u: x.at[:, np.arange(9) // 2].add(x),
    "cumsum": lambda x, u: jnp.cumsum(x, 1),
    "cumsum-reversed": lambda x, u: jax.lax.cumsum(u, 1, reverse=True),
    "cummax": lambda x, u: jax.lax.cummax(x, 1),
    "cummin": lambda x, u: jax.lax.cummin(u, 1),
}


@pytest.mark.parametrize("name", EXACT)
def test_it_rounds_once(name):
    assert Layer(EXACT[name], [X, UPDATES], RESULT).error(integer_only=True) < ONE_ROUNDING


@pytest.mark.parametrize("name", ["sort", "set", "scatter-add", "cumsum"])
def test_a_dynamic_batch(name):
    assert Layer(EXACT[name], [X, UPDATES], RESULT, dynamic=True).error(integer_only=True) < ONE_ROUNDING


def test_argsort_gives_the_indices_of_the_float_sort():
    assert Layer(jnp.argsort, [X], None).error(integer_only=True) == 0


PRODUCTS = {
    "cumprod": lambda x, u: jnp.cumprod(x, 1),
    "prod": lambda x, u: u.prod(1),
    "scatter-multiply": lambda x, u: x.at[:, jnp.array([2, 2, 8, 2])].multiply(u),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_with_negative_factors_a_zero_and_saturation(name):
    x = Operand(X.data.copy(), X.element)
    x.data[0, 2], x.data[1] = X.element.zero_point, -128
    layer = Layer(PRODUCTS[name], [x, UPDATES], RESULT)
    assert layer.layers(integer_only=True) == ["pool"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_a_long_product_comes_back_from_values_that_the_result_cannot_hold():
    steps = np.concatenate([np.full((2, 200), 9000), np.full((2, 200), 11111)], 1) + np.arange(2)[:, None]
    layer = Layer(lambda x: jnp.cumprod(x, 1), [Operand(steps, quant("i16", 1e-4))], quant("i16", 4e-5))
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_a_sum_that_needs_64_bits():
    x = Operand(np.stack([np.full(70000, 65535), np.arange(70000) % 65536]), quant("ui16", 1e-3))
    assert Layer(lambda x: x.sum(1), [x], quant("ui16", 100.0)).error(integer_only=True) < ONE_ROUNDING


def test_64_bit_integers_are_quantized_without_floats():
    integers = Operand(np.array([-(2**62), -3, 0, 1, 100, 2**40]))
    with jax.enable_x64():
        layer = Layer(lambda n: n.astype(np.float32) * 0.5, [integers], quant("i8", 0.7))
    assert layer.error(integer_only=True) < ONE_ROUNDING
