"""The translation to TOSA is exact, and Arm's tools agree with the interpreter on what it gives."""

import os

import jax
import numpy as np
import pytest
from jax import lax
from jax import numpy as jnp

import qdq
from qdq_passes.rewriting import LoweringError
from support import arm, integer_graphs
from support.chips import interpreted, stored
from support.native import text_of
from support.trials import attention, convolve, decibels, draws, export, layer_norm, weights

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "8"))


def assert_same(function, arguments, folder):
    text = text_of(function, *arguments)
    lowered, want = qdq.lower(text, target="tosa"), interpreted(text, arguments)
    judged = [
        interpreted(lowered, arguments),
        *([arm.on_reference_model(lowered, arguments, folder)] if arm.TOOLS else []),
    ]
    for results in judged:
        for got, expected in zip(results, want, strict=True):
            np.testing.assert_array_equal(got.astype(expected.dtype), expected)


@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT))
@pytest.mark.parametrize("kind", ["dot", "convolution", "depthwise", "graph"])
def test_a_graph_of_integers(kind, seed, tmp_path):
    function, arguments = integer_graphs.draw(kind, seed, has_halves=False)
    try:
        assert_same(function, arguments, tmp_path)
    except LoweringError as error:
        assert "up to 6 dimensions" in str(error)
    except qdq.Error as error:  # StableHLO wraps where TOSA leaves the result open
        assert "TOSA requires a result that fits i32" in str(error)


RNG = np.random.default_rng(0)
X, INDICES = RNG.integers(-128, 128, (4, 9, 7, 3)), RNG.integers(-2, 9, (4, 5)).astype(np.int32)


def window(kind, initial, sizes, strides, padding, **options):
    return lambda x, i: lax.reduce_window(x, x.dtype.type(initial), kind, sizes, strides, padding, **options)


BINS = np.array([[1, 2], [3, 4], [5, 7]])
EDGES = [(0, 0), (1, 2), (2, 0), (0, 0)]
FORMS = {
    "max pool": window(lax.max, 0, (1, 3, 2, 1), (1, 2, 3, 1), "SAME"),
    "max pool with windows of padding": window(lax.max, 5, (1, 2, 2, 1), (1, 1, 2, 1), EDGES),
    "max pool over channels": window(lax.max, 3, (1, 1, 1, 2), (1, 1, 1, 1), "VALID"),
    "dilated min pool": window(lax.min, 100, (1, 2, 2, 1), (1, 1, 1, 1), EDGES, window_dilation=(1, 2, 3, 1)),
    "pool with holes": window(lax.max, 0, (1, 2, 2, 1), (1, 2, 1, 1), EDGES, base_dilation=(1, 2, 1, 1)),
    "sum pool": lambda x, i: window(lax.add, 0, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")(x.astype(np.int32), i),
    "cumulative sum": lambda x, i: jnp.cumsum(x.astype(np.int32), 1),
    "rows": lambda x, i: jnp.take(x, i, 1, mode="clip"),
    "rows of each": lambda x, i: jax.vmap(lambda rows, picks: rows[picks])(x, i),
    "two indices": lambda x, i: x[i, :, i[::-1]],
    "along an axis": lambda x, i: jnp.take_along_axis(x, i[:, :, None, None], 1, mode="clip"),
    "booleans": lambda x, i: jnp.pad((x > 3)[:, i[0]] ^ (x < 90).all(1, keepdims=True), 1, constant_values=True),
    "bins": lambda x, i: x[None][:, :, BINS[:, :, None, None], BINS[None, None] - 1, 0][..., None].max(-1),
    "shifts": lambda x, i: x >> 2,
    "a table": lambda x, i: jnp.asarray(np.arange(0, 60000, 230).astype(np.uint16))[x.astype(np.uint8)],
    "strides": lambda x, i: lax.pad(
        x.transpose(3, 1, 0, 2)[:, ::4, 1::2], x.dtype.type(7), [(1, 0, 2), (-1, 2, 1), (0, 0, 0), (0, -2, 0)]
    ),
    "an update": lambda x, i: lax.dynamic_update_slice(x, x[:2, :3] // 2, (1, 8, 0, 0)),
    "many parts": lambda x, i: jnp.concatenate([x[:, k % 9] for k in range(70)] + [np.ones((4, 1, 3), x.dtype)], 1),
    "wrapping": lambda x, i: (x * x + 100, -x, lax.rem(x, x | 1), ~x, jnp.sign(x), jnp.clip(x, x[::-1], 50)),
    "results that are no work": lambda x, i: (x, x, np.arange(3, dtype=np.int32), i[0, 0]),
}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("name", FORMS)
def test_a_form_that_tosa_spells_otherwise(name, dtype, tmp_path):
    assert_same(FORMS[name], [X.astype(dtype), INDICES], tmp_path)


LEAST, GREATEST = np.int32(-(2**31)), np.int32(2**31 - 1)
PLANE, STEPS = (1, 2, 2, 1), (1, 1, 1, 1)
AT_THE_LIMITS = {
    "a clamp below all bytes": lambda x, i: jnp.minimum(x, -200).astype(np.int8),
    "a clamp above all bytes": lambda x, i: jnp.maximum(x, 300).astype(np.int8),
    "a clamp near the least": lambda x, i: jnp.minimum(x * 2 + 1000, LEAST + 5),
    "a clamp near the greatest": lambda x, i: jnp.maximum(x * 2 - 1000, GREATEST - 5),
    "numbers that add up beyond the greatest": lambda x, i: jnp.minimum(x, -1) - LEAST,
    "the least wrapped to an unsigned type": lambda x, i: (jnp.maximum(x, 0) + LEAST).astype(np.uint16),
    "a sum padded with the least": lambda x, i: lax.pad(x * 2 + 1, LEAST, [(1, 0, 0)] * 4),
    "a difference padded with the greatest": lambda x, i: lax.pad(x * 2 - 1, GREATEST, [(1, 0, 0)] * 4),
    "an update with a difference": lambda x, i: lax.dynamic_update_slice(x, x[:1, :2] * 2 - 1, (1, 1, 0, 0)),
    "max pool of a sum": lambda x, i: window(lax.max, LEAST, PLANE, STEPS, "SAME")(x * 2 + 1, i),
    "max pool with windows of padding": window(lax.max, LEAST, PLANE, STEPS, EDGES),
    "max pool with holes": window(lax.max, LEAST, PLANE, STEPS, [(0, 0)] * 4, base_dilation=(1, 2, 1, 1)),
}


@pytest.mark.parametrize("name", AT_THE_LIMITS)
def test_widened_bytes_meet_numbers_at_the_limits_of_their_type(name, tmp_path):
    assert_same(lambda x, i: AT_THE_LIMITS[name](x.astype(np.int32), i), [X.astype(np.int8), INDICES], tmp_path)


def cnn(x):
    x = jax.nn.relu(convolve(x, weights(0, 3, 3, 3, 16), window_strides=(2, 2)) + 0.1)
    x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    y = jax.nn.hard_swish(convolve(x, weights(1, 3, 3, 1, 16), feature_group_count=16, rhs_dilation=(2, 2)))
    x = x + y * jax.nn.sigmoid(y.mean((1, 2), keepdims=True) @ weights(2, 16, 16))
    x = lax.conv_transpose(x, weights(3, 3, 3, 16, 8) / 4, (2, 2), "SAME")
    x = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4
    return jax.nn.softmax(x.reshape(len(x), -1) @ weights(4, 288, 10))


def channels_first(x):
    numbers = {"dimension_numbers": ("NCHW", "OIHW", "NCHW")}
    x = jax.nn.relu(convolve(x, weights(0, 8, 3, 3, 3), **numbers))
    x = lax.reduce_window(x, -np.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    return jnp.tanh(x + convolve(x, weights(1, 8, 8, 3, 3) / 3, **numbers)).mean((2, 3))


def transformer_block(x):
    x = x + attention(layer_norm(x), lambda scores: jnp.where(np.tri(12, dtype=bool), scores, -1e9))
    return x + jax.nn.gelu(layer_norm(x, weights(5, 32) + 1, 0.1) @ weights(6, 32, 64)) @ weights(7, 64, 32)


NETWORKS = {cnn: (1, 24, 24, 3), channels_first: (2, 3, 16, 16), transformer_block: (1, 12, 32)}


def quantized_and_stored(network, **options):
    """The quantized network, its TOSA, a stored argument, and the result that that stands for."""
    samples = draws(*NETWORKS[network], count=8)
    quantized = qdq.quantize(export(network, *samples[0]), samples, target="tosa", **options)
    lowered = qdq.lower(quantized, target="tosa")
    taken, given = (type for _, type in lowered.journal.moved_parameters)
    want = qdq.run(quantized, samples[:1])["result0"][0] / given.scale + given.zero_point
    return lowered, [stored(samples[0][0], taken)], want


@pytest.mark.parametrize("scheme", ["w8a8", "w8a16"])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_network(network, scheme, tmp_path):
    lowered, arguments, want = quantized_and_stored(network, scheme=scheme)
    (got,) = interpreted(lowered, arguments)
    assert decibels(want, got) > 35
    if arm.TOOLS:
        np.testing.assert_array_equal(arm.on_reference_model(lowered, arguments, tmp_path)[0], got)
        assert arm.percent_on_npu(tmp_path) == 100


def test_the_channels_stay_last_between_convolutions():
    assert str(quantized_and_stored(channels_first)[0]).count("tosa.transpose") == 1
