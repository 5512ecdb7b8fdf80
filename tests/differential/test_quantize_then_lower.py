"""Whatever `quantize` accepts without a warning, `lower` takes with the same options, and keeps its values."""

import os
import warnings

import jax
import numpy as np
import pytest

import qdq
from support import float_models
from support.trials import decibels, draws, weights

FIRST_SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", 0)), int(os.environ.get("QDQ_TEST_COUNT", 30))
TARGETS = ("portable", "xla-cpu", "iree-cpu")


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + COUNT))
def test_a_generated_model(seed):
    integer_only, scheme = seed % 4 != 3, "w8a16" if seed % 7 == 6 else "w8a8"
    check(float_models.model(seed), float_models.samples(seed), TARGETS[seed % 3], scheme, integer_only)


W = weights(0, 8, 8)
RARE_MODELS = {
    "a norm with an f16 result": lambda x: jax.nn.standardize(x @ W).astype(np.float16),
    "a scatter that subtracts": lambda x: (x @ W).at[np.array([3, 0, 3])].subtract(x[:3]),
    "an offset that cancels": lambda x: (x @ W + (1 - (x > x.min(1, keepdims=True))) * -1e30).max(1),
}


@pytest.mark.parametrize("name", RARE_MODELS)
def test_a_rare_model(name):
    check(jax.jit(RARE_MODELS[name]), draws(6, 8, count=4), "portable", "w8a8", integer_only=True)


def check(model, samples, target, scheme, integer_only):
    exported = jax.export.export(model)(*samples[0])
    with warnings.catch_warnings():
        warnings.simplefilter("error", qdq.QdqWarning)
        quantized = qdq.quantize(exported, samples, scheme=scheme, integer_only=integer_only)
    lowered = qdq.lower(str(quantized), target=target, integer_only=integer_only)

    floats, before, after = (qdq.run(program, samples) for program in (exported, quantized, lowered))
    for name, expected in floats.items():
        accuracy = decibels(expected, before[name])
        assert accuracy > 15
        # Ties may round either way, and spread; but by less than quantizing itself changed the result.
        assert np.array_equal(before[name], after[name]) or decibels(before[name], after[name]) > min(accuracy, 60)
