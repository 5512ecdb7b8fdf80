"""Inputs that have broken other quantizers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import quantized
from support.trials import attention, convolve, decibels, draws, export, normal, ops, read_type, trial, weights

LEAST = float(np.finfo(np.float32).min)
both_modes = pytest.mark.parametrize("integer_only", [False, True])


def with_masks(samples, length):
    return [(x, np.arange(length)[None] < 3 + index % (length - 2)) for index, (x,) in enumerate(samples)]


@both_modes
def test_tiny_weights_beside_a_large_bias(integer_only):
    kernel, bias = weights(0, 16, 4) * np.array([1e-12, 1e-7, 1, 1], np.float32), np.array([90, -70, 3, 0], np.float32)
    found = trial(lambda x: x @ kernel + bias, draws(4, 16), integer_only=integer_only)
    np.testing.assert_allclose(*found.results(), atol=0.06)


@both_modes
def test_a_bias_that_is_huge_both_ways_is_no_mask(integer_only):
    bias = np.array([1e6, -1e6, 0, 0], np.float32)
    assert trial(lambda x: x @ weights(0, 16, 4) + bias, draws(4, 16), integer_only=integer_only).sqnr() > 60


@pytest.mark.parametrize("huge", [1e6, -1e6])
def test_a_huge_bias_is_no_mask(huge):
    bias = np.array([huge, 0, 0, 0], np.float32)
    found = trial(lambda x: (x @ weights(0, 16, 4) + bias) @ weights(1, 4, 4), draws(4, 16))
    assert found.sqnr() > 35


def test_a_huge_input_channel_is_no_mask():
    samples = [(x * np.array([1e6] + [1] * 7, np.float32),) for (x,) in draws(4, 8)]
    kernel = weights(0, 8, 8) / np.array([1e6] + [1] * 7, np.float32)[:, None]
    assert trial(lambda x: (x + 0.5) @ kernel, samples).sqnr() > 28


@both_modes
def test_zero_channels_and_zero_tensors(integer_only):
    kernel = weights(0, 8, 8) * (np.arange(8) % 2).astype(np.float32)

    def model(x):
        dead = jax.nn.relu(x @ weights(1, 8, 8) - 100)
        return x @ kernel + dead @ weights(2, 8, 8) + x @ np.zeros((8, 8), np.float32)

    found = trial(model, draws(4, 8), integer_only=integer_only)
    want, got = found.results()
    assert decibels(want, got) > 30
    assert not got[:, ::2].any()


@both_modes
def test_a_single_sample(integer_only):
    def model(x):
        return jnp.tanh(convolve(x, normal(0, 3, 3, 2, 4, scale=0.2))).reshape(1, -1) @ weights(1, 36, 8)

    assert trial(model, draws(1, 3, 3, 2, count=1), integer_only=integer_only).sqnr() > 30


def test_samples_of_zeros():
    found = trial(lambda x: x @ weights(0, 8, 4) + 1, [(np.zeros((1, 8), np.float32),)] * 3)
    np.testing.assert_allclose(*found.results())


@pytest.mark.parametrize("scheme", ["w8a8", "w8", "w4"])
def test_f16_weights_whose_scale_would_underflow(scheme):
    kernel = normal(0, 32, 4, scale=1e-6).astype(np.float16)
    samples = [((x * 1000).astype(np.float16),) for (x,) in draws(4, 32)]
    found = trial(lambda x: x @ kernel, samples, scheme=scheme)
    assert found.call(*samples[0]).dtype == np.float16
    assert found.sqnr() > (18 if scheme == "w4" else 35)


@both_modes
@pytest.mark.parametrize(("fill", "is_added"), [(-1e4, True), (-np.inf, True), (LEAST, False)])
def test_an_attention_mask_enters_no_range(fill, is_added, integer_only):
    def model(x, mask):
        def hide(scores):
            kept = mask[:, None, None]
            return scores + jnp.where(kept, 0, fill) if is_added else jnp.where(kept, scores, fill)

        return attention(x, hide)

    found = trial(model, with_masks(draws(1, 8, 8, count=8), 8), integer_only=integer_only)
    assert max(quantized(op.output).scale for op in ops(found.quantized, hlo.UniformQuantizeOp)) < 0.1
    assert found.sqnr() > 28


@pytest.mark.parametrize(
    ("fill", "is_added"), [(-1e4, True), (LEAST, True), (-np.inf, True), (-1e4, False), (1e30, False), (np.nan, False)]
)
def test_a_fill_that_goes_through_layers_enters_no_range(fill, is_added):
    def model(x, mask):
        kept = mask[..., None]
        x = x + jnp.where(kept, 0, fill) if is_added else jnp.where(kept, x, fill)
        return jnp.where(kept, jax.nn.relu(x @ weights(0, 8, 16)) @ weights(1, 16, 4), 0)

    assert trial(model, with_masks(draws(1, 8, 8), 8)).sqnr() > 30


def test_a_mask_that_is_an_argument_enters_no_range():
    def model(x, penalty):
        return jnp.where(penalty == 0, (x + penalty) @ weights(0, 8, 4), 0)

    masked = with_masks(draws(1, 8, 8), 8)
    assert trial(model, [(x, np.where(m, 0, -1e9)[..., None].astype(np.float32)) for x, m in masked]).sqnr() > 30


@both_modes
def test_max_pooling_over_a_mask(integer_only):
    def model(x, mask):
        return jnp.where(mask[..., None], x @ weights(0, 8, 8), -1e9).max(1) @ weights(1, 8, 4)

    assert trial(model, with_masks(draws(1, 8, 8), 8), integer_only=integer_only).sqnr() > 30


@pytest.mark.parametrize("fill", [-1e9, -np.inf])
def test_an_added_mask_still_hides_without_floats(fill):
    def model(x, mask):
        scores = x @ weights(0, 8, 8) + jnp.where(mask, 0, fill)
        return jnp.concatenate([scores.max(1), jax.nn.logsumexp(scores, 1)])

    assert trial(model, with_masks(draws(1, 8), 8), integer_only=True).sqnr() > 35


def test_a_branch_that_no_sample_reaches_stays_float():
    def model(x):
        return jax.lax.cond(x.sum() > 1000, lambda: x @ weights(0, 8, 4), lambda: x @ weights(1, 8, 4))

    with pytest.warns(qdq.QdqWarning, match="no sample reaches this dot_general"):
        found = trial(model, draws(1, 8))
    assert sorted(found.schemes) == ["float", "w8a8"]
    assert found.sqnr() > 30
    assert found.sqnr([(np.full((1, 8), 500, np.float32),)]) > 100


@both_modes
def test_samples_of_differing_shapes(integer_only):
    def model(x):
        x = x * np.array([30] + [1] * 7, np.float32)
        x = jax.nn.gelu(x @ weights(4, 8, 8) * 0.1)
        return attention(x) @ weights(5, 8, 4) + normal(6, 4)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, length, 8"), np.float32)
    samples = [(normal(n, 1 + n % 3, n, 8),) for n in range(3, 12)]
    found = trial(model, samples, [spec], integer_only=integer_only)
    assert found.runs_in_integers
    assert found.sqnr([(normal(0, 2, 14, 8),)]) > 28


@both_modes
def test_images_of_differing_sizes(integer_only):
    def model(x):
        x = jax.nn.relu(convolve(x, normal(0, 3, 3, 3, 8)) * normal(2, 8) + normal(3, 8))
        return convolve(x, normal(1, 3, 3, 8, 4), window_strides=(2, 2))

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("1, h, w, 3"), np.float32)
    found = trial(model, [(normal(n, 1, n, n + 1, 3) + 1,) for n in range(5, 12)], [spec], integer_only=integer_only)
    assert found.runs_in_integers
    assert found.sqnr([(normal(0, 1, 9, 6, 3) + 1,)]) > 28


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_sample_that_is_not_finite_is_named(value, word, tmp_path):
    samples = draws(1, 8, count=4)
    samples[2][0][0, 5] = value
    exported = export(lambda x: x @ weights(0, 8, 4), *samples[0])
    with pytest.raises(qdq.Error, match=f"arg0 of sample 2 holds .*{word}"):
        qdq.quantize(exported, iter(samples))
    for name, (x,) in zip(["a", "b", "broken", "d"], samples, strict=True):
        np.savez(tmp_path / name, arg0=x)
    with pytest.raises(qdq.Error, match=r"broken\.npz"):
        qdq.quantize(exported, tmp_path)


def test_a_weight_and_a_bias_shared_by_layers_that_fold_other_factors():
    kernel, bias = jnp.asarray(weights(0, 8, 8)), jnp.asarray(normal(1, 8))

    def model(x):
        first = jnp.tanh((x @ kernel + bias) * normal(2, 8))
        return (first * 1000) @ kernel.T / 1000 + bias + (x @ kernel + bias)

    assert trial(model, draws(4, 8)).sqnr() > 30


def test_shared_weights_stay_shared_when_they_are_smoothed():
    sizes = np.array([100] + [1] * 15, np.float32)
    kernel = jnp.asarray(weights(0, 16, 16) / sizes[:, None])
    found = trial(lambda x: (jnp.tanh((x * sizes) @ kernel) * sizes) @ kernel, draws(8, 16))
    assert read_type(found.products[0], 1) is read_type(found.products[1], 1)
    assert len([op for op in ops(found.quantized, hlo.ConstantOp) if quantized(op.output)]) == 1
    assert found.sqnr() > 28


def test_weights_that_are_not_finite_stay_float():
    kernel = weights(0, 8, 4)
    kernel[0, 0] = np.inf
    with pytest.warns(qdq.QdqWarning, match="not all finite"):
        found = trial(lambda x: jnp.tanh(x @ kernel) @ weights(1, 4, 4), draws(4, 8))
    assert found.schemes == ["float", "w8a8"]
    assert found.sqnr() > 30


@both_modes
def test_a_fill_inside_a_selected_constant_enters_no_range(integer_only):
    shown = np.tril(np.ones((8, 8), bool))
    fills = np.where(shown, 0, -1e9).astype(np.float32)

    def model(x):
        return jnp.where(shown, x @ weights(0, 8, 8), fills).max(0) @ weights(1, 8, 4)

    assert trial(model, draws(8, 8), integer_only=integer_only).sqnr() > 30


def test_a_huge_splat_is_refused_before_it_is_expanded():
    text = """
    !row = tensor<1x1000000xf32>
    !square = tensor<1000000x1000000xf32>
    func.func @main(%x: !row) -> !row {
      %w = stablehlo.constant dense<1.0> : !square
      %y = stablehlo.dot %x, %w : (!row, !square) -> !row
      return %y : !row
    }"""
    with pytest.raises(qdq.Error, match="1,000,000,000,000 weights are over the limit"):
        qdq.quantize(text, scheme="w8")
