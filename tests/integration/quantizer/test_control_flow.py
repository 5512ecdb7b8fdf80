"""Layers inside loops and branches."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qdq_dialect import stablehlo as hlo
from support.trials import draws, normal, ops, read_type, trial, weights

# Each layer works at another size, so no one scale suits them all.
KERNELS = normal(0, 4, 16, 16, scale=0.25) * np.array([100, 1, 0.001, 10], np.float32)[:, None, None]
BIASES = normal(1, 4, 16, scale=0.01)
both_modes = pytest.mark.parametrize("integer_only", [False, True])


def layer(x, parameters):
    return jax.nn.leaky_relu(x @ parameters[0] + parameters[1], 0.5), None


def unrolled(x):
    for parameters in zip(KERNELS, BIASES, strict=True):
        x, _ = layer(x, parameters)
    return x


STACKED = {
    "scan": lambda x: jax.lax.scan(layer, x, (KERNELS, BIASES))[0],
    "reversed": lambda x: jax.lax.scan(layer, x, (KERNELS[::-1], BIASES[::-1]), reverse=True)[0],
    "fori_loop": lambda x: jax.lax.fori_loop(
        0, 4, lambda i, x: layer(x, (jnp.asarray(KERNELS)[i], jnp.asarray(BIASES)[i]))[0], x
    ),
    "nested": lambda x: jax.lax.scan(
        lambda x, pair: jax.lax.scan(layer, x, pair), x, (KERNELS.reshape(2, 2, 16, 16), BIASES.reshape(2, 2, 16))
    )[0],
}


@pytest.mark.parametrize("form", STACKED)
def test_a_scan_over_layers_is_as_accurate_as_its_unrolled_twin(form):
    found, twin = (trial(function, draws(4, 16)) for function in (STACKED[form], unrolled))
    assert found.runs_in_integers
    assert found.sqnr() == pytest.approx(twin.sqnr(), abs=0.1)
    assert twin.sqnr() > 28


@both_modes
def test_a_recurrent_scan_stays_a_loop(integer_only):
    def model(xs):
        def step(state, x):
            state = jnp.tanh(x @ weights(0, 8, 16) + state @ (weights(1, 16, 16) / 2))
            return state, state

        return jax.lax.scan(step, jnp.zeros((2, 16)), xs)[1]

    found = trial(model, draws(6, 2, 8), integer_only=integer_only)
    assert len(ops(found.quantized, hlo.WhileOp)) == 1
    assert all(read_type(op, 1).is_per_axis for op in found.products)
    assert found.runs_in_integers
    assert found.sqnr() > 30


def test_weights_carried_through_a_while_of_unknown_length():
    def model(x, count):
        start = (0, x, jnp.asarray(weights(0, 8, 8)))
        return jax.lax.while_loop(lambda c: c[0] < count, lambda c: (c[0] + 1, jnp.tanh(c[1] @ c[2]), c[2]), start)[1]

    found = trial(model, [(x, np.int32(1 + index % 3)) for index, (x,) in enumerate(draws(4, 8))])
    assert read_type(*found.products, 1).is_per_axis
    assert found.runs_in_integers
    assert found.sqnr() > 28


def test_weights_that_are_picked_at_run_time_are_a_table():
    experts = jnp.asarray(normal(0, 3, 8, 4))
    found = trial(lambda x, i: x @ experts[i], [(x, np.int32(0)) for (x,) in draws(4, 8)])
    assert found.schemes == ["w8a8", "w8"]
    assert found.runs_in_integers
    assert found.sqnr([(x, np.int32(2)) for (x,) in draws(4, 8)]) > 30


@both_modes
def test_each_branch_that_is_reached_is_quantized(integer_only):
    def model(x, index):
        x = jnp.tanh(x @ weights(9, 8, 8))
        return jax.lax.switch(index, [lambda seed=seed: x @ weights(seed, 8, 4) for seed in range(3)])

    samples = [(x, np.int32(index % 3)) for index, (x,) in enumerate(draws(4, 8))]
    found = trial(model, samples, integer_only=integer_only)
    assert found.schemes == ["w8a8"] * 4
    assert found.runs_in_integers
    assert found.sqnr() > 30
