"""Ranges, smoothing, bias correction and rounding each have to earn their place."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq.quantizer.algorithms import smoothquant as smoothing
from qdq.quantizer.algorithms.ranges import RangeHistogram, RangeRule
from qdq.quantizer.edits import Editor
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import f32
from qdq_dialect.interpreter import Interpreter
from qdq_passes.layers.contractions import float_contractions
from support.memory import most_held
from support.trials import convolve, decibels, draws, export, layer_norm, normal, ops, read_type, trial, weights

OUTLIERS = np.where(np.arange(32) % 16 == 3, 100, 1).astype(np.float32)
LAST = weights(1, 32, 8) / OUTLIERS[:, None]


def pool(x):
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def grouped(x):
    features = pool(jax.nn.relu(convolve(x.reshape(1, 8, 8, 8), normal(0, 1, 1, 8, 32) * OUTLIERS)))
    kernel = normal(1, 3, 3, 8, 4) / OUTLIERS.reshape(4, 8).T
    return convolve(features, kernel, feature_group_count=4)


# Each with the multiplies that smoothing has to add.
WITH_OUTLIERS = {
    "norm": (lambda x: layer_norm(x, OUTLIERS, normal(2, 32)) @ LAST, 0),
    "relu": (lambda x: jax.nn.relu(x @ (weights(0, 32, 32) * OUTLIERS) + normal(2, 32)) @ LAST, 0),
    "gate": (lambda x: (jnp.tanh(x) * (x @ (weights(0, 32, 32) * OUTLIERS))) @ LAST, 0),
    "pooled groups": (grouped, 0),
    "gelu": (lambda x: jax.nn.gelu(x @ (weights(0, 32, 32) * OUTLIERS)) @ LAST, 1),
    "residual": (lambda x: (y := layer_norm(x, OUTLIERS)) @ LAST + y[:, 4:12], 1),
}


@pytest.mark.parametrize("name", WITH_OUTLIERS)
def test_smoothing_moves_outliers_into_the_weights(name):
    function, added = WITH_OUTLIERS[name]
    smoothed, plain = (trial(function, draws(16, 32), smoothing=flag, min_sqnr=0) for flag in (True, False))
    unseen = draws(16, 32, seed=1)
    assert smoothed.sqnr(unseen) > max(plain.sqnr(unseen) + 8, 28)
    assert len(ops(smoothed.quantized, hlo.MultiplyOp)) == len(ops(plain.quantized, hlo.MultiplyOp)) + added


@pytest.mark.parametrize("name", WITH_OUTLIERS)
def test_smoothing_keeps_the_float_values(name):
    function, x = WITH_OUTLIERS[name][0], normal(0, 16, 32)
    module = qdq.load(export(function, x))
    Editor(module).prepare()
    smoothing.apply_factors({float_contractions(module)[-1].op: np.exp(normal(1, 32))})
    np.testing.assert_allclose(Interpreter(module).run("main", [x])[0], function(x), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["norm", "gelu"])
def test_sixteen_bits_beat_eight_on_outliers(name):
    narrow, wide = (trial(WITH_OUTLIERS[name][0], draws(16, 32), scheme=scheme) for scheme in ("w8a8", "w8a16"))
    assert wide.sqnr() > narrow.sqnr() + 2


def test_a_layer_without_outliers_is_not_smoothed():
    text = str(trial(lambda x: x @ weights(0, 32, 8), draws(16, 32)).quantized)
    assert "qdq.edits" in text and 'kind = "smooth"' not in text


@pytest.mark.parametrize("bias", [0, normal(1, 8)], ids=["without a bias", "with one"])
def test_bias_correction_removes_the_mean_error(bias):
    def mean_error(flag):
        samples = [(x + 20,) for (x,) in draws(32, 64)]
        want, got = trial(lambda x: x @ weights(0, 64, 8) + bias, samples, bias_correction=flag).results()
        return np.abs((want - got).mean(0)).mean()

    assert mean_error(True) < mean_error(False) / 20


def test_the_rounding_errors_of_a_kernel_cancel_on_smooth_images():
    kernel = normal(0, 3, 3, 4, 16)
    images = [(jax.image.resize(x, (1, 24, 24, 4), "bilinear"),) for (x,) in draws(1, 3, 3, 4)]
    calibrated, nearest = (trial(lambda x: convolve(x, kernel), images, scheme=s) for s in ("w8a16", "w8"))
    assert calibrated.sqnr() > nearest.sqnr() + 5


@pytest.mark.parametrize("order", ["bhqk,bkhd->bqhd", "bkhd,bhqk->bqhd"])
def test_attention_holds_at_lengths_far_beyond_the_samples(order):
    def model(x):
        value = x.reshape(*x.shape[:2], 2, 4) + 1
        shares = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", value, value) / 8)
        return jnp.einsum(order, *((shares, value) if order.startswith("bh") else (value, shares)))

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, length, 8"), np.float32)
    found = trial(model, [(normal(n, 3, n, 8),) for n in range(1, 9)], [spec])
    assert found.runs_in_integers
    assert found.sqnr([(normal(0, 1, 700, 8),)]) > 35


def test_the_three_kinds_of_range():
    histogram = RangeHistogram()
    for values in normal(0, 64, 50_000):
        histogram.add(values)
    histogram.add(np.array([40], np.float32))
    highs = {}
    for method in ("min-max", "percentile", "least-error"):
        type = RangeRule(method, False).type_for(histogram, 8, f32)
        highs[method] = (127 - type.zero_point) * type.scale
    assert highs["min-max"] == pytest.approx(40, rel=0.01)
    assert highs["percentile"] == pytest.approx(3.72, rel=0.03)
    assert highs["percentile"] < highs["least-error"] < 36


def test_a_histogram_does_not_depend_on_the_order_of_samples():
    samples = [normal(seed, 100, scale=3.0**seed) for seed in range(6)]
    rising, falling = RangeHistogram(), RangeHistogram()
    for first, second in zip(samples, samples[::-1], strict=True):
        rising.add(first)
        falling.add(second)
    np.testing.assert_array_equal(rising.points(), falling.points())


def test_bounded_data_gets_no_headroom():
    samples = [(x.clip(0, 1),) for (x,) in draws(16, 32)]
    (dot,) = trial(lambda x: x @ weights(0, 32, 8), samples, smoothing=False).products
    assert (read_type(dot, 0).scale, read_type(dot, 0).zero_point) == (pytest.approx(1 / 255), -128)


def test_memory_does_not_grow_with_the_samples():
    def model(x):
        scores = jnp.where(np.arange(16) < 12, x @ weights(0, 16, 16), -1e4)
        return jax.nn.softmax(scores) @ weights(1, 16, 8)

    text = str(qdq.load(export(model, normal(0, 256, 16))))

    def held(count):
        return most_held(lambda: qdq.quantize(text, ((normal(n, 256, 16),) for n in range(count)), min_sqnr=10))

    held(1)  # which fills the caches
    few, many = held(5), held(9)
    assert many.arguments == few.arguments
    assert 0 < many.array_bytes < few.array_bytes + 256 * 16  # a mask of one sample is that large


def test_the_same_input_gives_the_same_output():
    exported, samples = export(WITH_OUTLIERS["gelu"][0], normal(0, 16, 32)), draws(16, 32, count=20)
    assert str(qdq.quantize(exported, samples)) == str(qdq.quantize(exported, iter(samples)))


def normalized(y):
    return y / jnp.maximum(jnp.linalg.norm(y, axis=-1, keepdims=True), 1e-12)


@pytest.mark.parametrize("scheme", ["w8a8", "w8a16", "w8", "w4"])
@pytest.mark.parametrize("bias", [None, np.zeros(8, np.float32)], ids=["no bias", "zeros"])
def test_bias_correction_leaves_rows_of_padding_zero(bias, scheme):
    def model(x):
        y = x @ weights(0, 32, 8)
        return normalized(y if bias is None else y + bias)

    is_data = (np.arange(32) < 24)[:, None]
    samples = [((x + 3) * is_data,) for (x,) in draws(32, 32)]
    want, got = trial(model, samples, scheme=scheme).results()
    assert not got[want == 0].any()
    assert decibels(want, got) > (15 if scheme == "w4" else 30)


def test_bias_correction_still_serves_the_channels_that_are_never_zero():
    bias = np.float32([0, 1] * 4)
    samples = [((x + 3) * (np.arange(32) < 31)[:, None],) for (x,) in draws(32, 32)]
    errors = []
    for flag in (True, False):
        want, got = trial(lambda x: x @ weights(0, 32, 8) + bias, samples, scheme="w8", bias_correction=flag).results()
        assert not got[want == 0].any()
        errors.append(np.abs((got - want)[:, 1::2].mean(0)).max())
    assert errors[0] < errors[1] / 5


@pytest.mark.parametrize(("scheme", "least"), [("w8", 42), ("w4", 19)])
@pytest.mark.parametrize("layer", ["dot", "wide dot", "convolution", "grouped convolution"])
def test_small_weights_that_meet_large_activations_are_protected(layer, scheme, least):
    sizes = np.float32([1000, 1] * 16)
    function = {
        "dot": lambda x: x @ (weights(0, 32, 8) / sizes[:, None]),
        "wide dot": lambda x: x @ (weights(0, 32, 200) / sizes[:, None]),
        "convolution": lambda x: convolve(x, normal(0, 3, 3, 32, 8) / sizes[:, None]),
        "grouped convolution": lambda x: convolve(x, normal(0, 3, 3, 16, 8) / sizes[:16, None], feature_group_count=2),
    }[layer]
    samples, fresh = ([(x * sizes,) for (x,) in draws(1, 4, 4, 32, seed=seed)] for seed in (1, 2))
    assert trial(function, samples, scheme=scheme, min_sqnr=0).sqnr(fresh) > least
    assert trial(function, samples, scheme=scheme, smoothing=False, min_sqnr=0).sqnr(fresh) < 10


def test_ordinary_weights_gain_where_a_few_activations_are_large():
    samples, fresh = ([(x * np.float32([30] + [1] * 31),) for (x,) in draws(8, 32, seed=seed)] for seed in (1, 2))
    smoothed, plain = (
        trial(lambda x: x @ weights(0, 32, 64), samples, scheme="w4", smoothing=flag).sqnr(fresh)
        for flag in (True, False)
    )
    assert smoothed > plain + 2


@pytest.mark.parametrize("scheme", ["w8", "w4"])
def test_even_activations_are_not_smoothed_for_the_weights(scheme):
    found = trial(lambda x: x @ weights(0, 64, 64), draws(8, 64), scheme=scheme)
    assert not any(isinstance(op, hlo.MultiplyOp) for op in found.quantized.module.main.block.ops)
