"""Attention is found by what it computes, and keeps its accuracy on long sequences in each spelling."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq_dialect.ir import walk
from qdq_passes.layers.attention import attention_dots
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.inline import Inline
from support.trials import decibels, export, normal

LENGTH = 512
KEEP = np.arange(LENGTH) % 3 > 0
NOTHING_IN_ONE_ROW = KEEP & (np.arange(LENGTH)[:, None] != 5)


def as_pytorch(scores, values):
    """Heads are folded into the batch for the dot, and a row that is masked throughout gives zeros."""
    logits = scores + np.where(NOTHING_IN_ONE_ROW, 0, -np.inf).astype(np.float32)
    weights = jnp.where((logits == -jnp.inf).all(-1, keepdims=True), 0, jax.nn.softmax(logits))
    return (weights.reshape(2, LENGTH, LENGTH) @ values.reshape(2, LENGTH, 4)).reshape(values.shape)


def by_reciprocal(scores, values):
    powers = jnp.exp(scores - scores.max(-1, keepdims=True))
    return (powers * (1 / powers.sum(-1, keepdims=True))) @ values


def transposed(scores, values):
    return (values.swapaxes(2, 3) @ jax.nn.softmax(scores).swapaxes(2, 3)).swapaxes(2, 3)


SPELLINGS = {
    "jax": lambda scores, values: jax.nn.softmax(scores) @ values,
    "pytorch": as_pytorch,
    "reciprocal": by_reciprocal,
    "transposed": transposed,
    "where": lambda scores, values: jax.nn.softmax(scores, where=KEEP) @ values,
    "soft-capped": lambda scores, values: jax.nn.softmax(5 * jnp.tanh(scores / 5)) @ values,
}
LOOKALIKES = {
    "softmax-along-the-queries": lambda scores, values: jax.nn.softmax(scores, 2) @ values,
    "weights-dropped-after": lambda scores, values: jnp.where(KEEP, jax.nn.softmax(scores), 0) @ values,
    "rows-cut-anew": lambda scores, values: (
        jax.nn.softmax(scores.reshape(1, 2, 256, -1)).reshape(scores.shape) @ values
    ),
}


def model_and_samples(spelling):
    def model(query, key, values):
        return spelling(query @ key.swapaxes(2, 3) / 2, values)

    samples = [
        tuple(normal(seed, 3, 1, 2, LENGTH, 4) + np.float32([0, 0, 1]).reshape(3, 1, 1, 1, 1)) for seed in (0, 1)
    ]
    for query, _, _ in samples:
        query /= 4
        query[0, 0, 0] = 8  # one weight near one, which sets the range of them all
    return model, samples


def with_arith_constants(text):
    """torch-mlir writes its numbers so."""
    return re.sub(r"stablehlo.constant (dense<[^\[\"]*> : tensor<f32>)", r"arith.constant \1", text)


@pytest.mark.parametrize("name", SPELLINGS)
def test_both_dots_are_found(name):
    model, samples = model_and_samples(SPELLINGS[name])
    module = qdq.load(export(model, *samples[0]))
    Inline().run(module)
    Fold().run(module)
    assert [dot.mnemonic for dot in attention_dots(walk(module))] == ["dot_general"] * 2


@pytest.mark.parametrize("name", SPELLINGS)
def test_small_probabilities_are_not_rounded_away(name):
    model, samples = model_and_samples(SPELLINGS[name])
    quantized = qdq.quantize(with_arith_constants(export(model, *samples[0]).mlir_module()), samples)
    assert decibels(model(*samples[0]), qdq.run(qdq.lower(quantized), samples)["result0"][0]) > 30


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_lookalike_keeps_its_division(name):
    model, samples = model_and_samples(LOOKALIKES[name])
    quantized = qdq.quantize(export(model, *samples[0]), samples, scheme="w8a16")
    assert decibels(model(*samples[0]), qdq.run(quantized, samples)["result0"][0]) > 30
