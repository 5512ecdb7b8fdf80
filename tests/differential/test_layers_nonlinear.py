"""Tables, softmax and normalization in integers, against the float function on XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qdq_passes.rewriting import LoweringError
from support import xla
from support.layers import Layer, Operand, quant
from support.nonlinear import (
    CAUSAL,
    FUNCTIONS,
    LEAST,
    LOG_SOFTMAXES,
    NONE_KEPT,
    NORMS,
    SHARES,
    SLOPES,
    SOFTMAXES,
    every,
    mean,
    rows,
    softmax_layer,
)

ONE_ROUNDING = 0.505
NEARLY_ONE_ROUNDING = 0.6  # a whole step is allowed


@pytest.mark.parametrize(("name", "bits"), [("gelu-erfc", 16), ("hard-swish", 16), *((name, 8) for name in FUNCTIONS)])
def test_a_chain_is_one_table_that_is_right_for_every_input(name, bits):
    layer = Layer(
        FUNCTIONS[name], [every(quant(f"i{bits}", 9 / 2**bits, 5))], quant(f"ui{bits}", 6 / 2**bits, 2 ** (bits - 2))
    )
    assert layer.layers(integer_only=True) == ["chain"]
    assert layer.error(integer_only=True) < (ONE_ROUNDING if bits == 8 else 0.51)


@pytest.mark.parametrize(("target", "expected"), [("portable", []), ("xla-cpu", ["chain"]), ("iree-cpu", ["chain"])])
def test_cpu_targets_take_tables_of_8_bits(target, expected):
    layer = Layer(jax.nn.gelu, [every(quant("i8", 0.03))], quant("i8", 0.02, -100))
    assert layer.layers(target=target) == expected
    assert layer.error(target=target) < ONE_ROUNDING


A, B = (Operand.random((40, 5), quant("i8", 0.03, 4), seed) for seed in (0, 1))
TABLES = {
    "prelu": (lambda x: jnp.where(x > 0, x, x * SLOPES), [A]),
    "per-axis-input": (jax.nn.gelu, [Operand.random((40, 5), quant("i8", SLOPES / 20, axis=1))]),
    "two-inputs": (lambda a, b: jax.nn.silu(a) * b, [A, B]),
    "of-a-sum-of-a-row": (lambda a: jnp.tanh(a.mean(1)), [A]),
    "4-bit": (jax.nn.gelu, [Operand.random((40, 5), quant("i4", 0.5))]),
}


@pytest.mark.parametrize("name", TABLES)
def test_other_tables(name):
    layer = Layer(*TABLES[name], quant("i8", 0.03, -20))
    assert layer.layers(integer_only=True)[-1] == "chain"
    assert layer.error(integer_only=True) < ONE_ROUNDING


@pytest.mark.parametrize("function", [lambda x: jnp.sin(x) > 0.3, lambda x: x.argmax(1)], ids=["compare", "argmax"])
def test_discrete_results(function):
    assert Layer(function, [A], None).error(integer_only=True) == 0


def test_a_table_compares_in_the_float_type_of_the_source():
    """255 steps of this scale are 1 in f32, and a little more in f64."""
    layer = Layer(lambda x: x == 1, [every(quant("i8", 1 / 255, -128))], None)
    (is_one,) = xla.run(layer.lowered(integer_only=True), *layer.arguments)
    assert is_one.tolist() == [False] * 255 + [True]


def test_says_why_there_is_no_table():
    with pytest.raises(LoweringError, match=r"tanh computes in f32.*it depends on 32 bits"):
        Layer(lambda a, b: jnp.tanh(a @ b.T), [A, B], quant("i8", 0.01)).lowered(integer_only=True)


@pytest.mark.parametrize(("name", "bits"), [("plain", 8), ("added-least", 8), *((name, 16) for name in SOFTMAXES)])
def test_softmax(name, bits):
    layer = softmax_layer(name, bits)
    assert layer.layers(integer_only=True) == ["softmax"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize("name", ["plain", "added-least", "selected-infinity", "causal-constant"])
def test_softmax_of_a_dynamic_batch(name):
    assert softmax_layer(name, 16, dynamic=True).error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 3.0])
def test_softmax_of_a_long_row_at_any_scale(scale):
    scores = Operand.random((2, 30000), quant("i16", scale))
    layer = Layer(jax.nn.softmax, [scores], None)
    result = quant("ui16", layer.expected().max() / 65535 + 2**-28)
    assert Layer(jax.nn.softmax, [scores], result).error(integer_only=True) < 1


@pytest.mark.parametrize(("name", "dynamic"), [("masked", True), *((name, False) for name in LOG_SOFTMAXES)])
def test_log_softmax(name, dynamic):
    function, masks = LOG_SOFTMAXES[name]
    scores = Operand.random((3, 12, 12), quant("i16", 14 / 2**16, -9))
    layer = Layer(function, [scores, *masks], quant("ui16", 70 / 2**16, 65535), dynamic=dynamic)
    assert layer.layers(integer_only=True) == ["softmax"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_log_softmax_counts_the_many_small_terms_of_a_vocabulary():
    scores = Operand.random((2, 50000), quant("i16", 1e-4))
    scores.data[:] -= np.where(scores.data > 0, 32000, 0)
    scores.data[:, 0] = 32767
    layer = Layer(lambda x: jax.nn.log_softmax(x * 3), [scores], quant("i16", 1e-3))
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_soft_capped_logits():
    scores = Operand.random((3, 12, 12), quant("i16", 4e-3))
    layer = Layer(lambda x: jax.nn.softmax(jnp.where(CAUSAL, 30 * jnp.tanh(x / 30), LEAST)), [scores], SHARES)
    assert layer.layers(integer_only=True) == ["chain", "softmax"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_row_that_is_masked_throughout_gives_zeros_as_in_pytorch(dynamic):
    def guarded(x, mask):
        logits = x + jnp.where(mask[:, None] > 0, 0, -jnp.inf)
        return jnp.where((logits == -jnp.inf).all(-1, keepdims=True), 0, jax.nn.softmax(logits))

    layer = Layer(guarded, [Operand.random((3, 12, 12), quant("i16", 2e-4)), NONE_KEPT], SHARES, dynamic=dynamic)
    assert layer.layers(integer_only=True) == ["softmax"]
    assert not layer.expected()[1].any()
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_softmax_straight_after_an_integer_dot():
    layer = Layer(lambda a, b: jax.nn.softmax(a @ b.T / 8**0.5), [A, B], quant("ui16", 2**-16))
    assert layer.layers(integer_only=True) == ["contract", "softmax"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize(("name", "storage"), [("layer", "i8"), ("rms", "ui8"), *((name, "i16") for name in NORMS)])
def test_normalization(name, storage):
    steps = 2 ** int(storage.lstrip("ui"))
    layer = Layer(NORMS[name], [rows(quant(storage, 7 / steps, 21))], quant(storage, 16 / steps, 100))
    assert layer.layers(integer_only=True) == ["norm"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize("name", ["layer", "moments", "rms"])
def test_normalization_of_a_dynamic_batch(name):
    layer = Layer(NORMS[name], [rows(quant("i16", 1e-4))], quant("i16", 3e-4), dynamic=True)
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_normalization_where_epsilon_outweighs_the_data():
    layer = Layer(NORMS["var-and-sqrt"], [rows(quant("i16", 1e-10))], quant("i16", 4e-8))
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


@pytest.mark.parametrize("name", ["layer", "rms"])
def test_normalization_of_the_exact_sums_of_a_pooling(name):
    layer = Layer(lambda x: NORMS[name](x.sum(1)), [rows(quant("ui16", 1e-4, 41225))], quant("i16", 3e-4))
    assert layer.layers(integer_only=True) == ["pool", "norm"]
    assert layer.error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_normalization_of_a_long_row():
    x = Operand(np.where(np.arange(2 * 16384).reshape(2, -1) % 3, 65535, 0), quant("ui16", 1e-3))
    assert Layer(jax.nn.standardize, [x], quant("i16", 1e-4)).error(integer_only=True) < NEARLY_ONE_ROUNDING


def test_softmax_and_normalization_stay_in_float_otherwise():
    layer = Layer(lambda x: jax.nn.softmax(jax.nn.standardize(x)), [A], quant("ui8", 1 / 255))
    assert layer.layers() == []
    assert layer.error() < ONE_ROUNDING


SQUARE = Operand.random((6, 6), quant("i8", 0.03))
LOOKALIKES = {
    "sums-of-the-other-axis": lambda x: jnp.exp(x) / jnp.exp(x).sum(0)[:, None],
    "maximum-of-the-other-axis": lambda x: (e := jnp.exp(x - x.max(0))) / e.sum(1, keepdims=True),
    "sum-of-other-powers": lambda x: jnp.exp(x) / jnp.exp(2 * x).sum(1, keepdims=True),
    "statistics-transposed": lambda x: x * jax.lax.rsqrt((x * x).mean(1) + 1e-5),
    "groups-tiled-not-repeated": lambda x: x * jnp.tile(jax.lax.rsqrt((x * x).reshape(6, 2, 3).mean(-1) + 1e-5), 3),
    "log-of-the-other-axis": lambda x: x - jax.nn.logsumexp(x, 0)[:, None],
    "log-without-its-maximum": lambda x: x - jnp.log(jnp.exp(x - x.max(1, keepdims=True)).sum(1, keepdims=True)),
    "half-the-mean": lambda x: (x - 0.5 * mean(x)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_lookalike_is_refused(name):
    with pytest.raises(LoweringError, match="integer-only forbids"):
        Layer(LOOKALIKES[name], [SQUARE], quant("i8", 0.02)).lowered(integer_only=True)
