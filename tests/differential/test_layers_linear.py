"""Contractions, sums and poolings in QDQ form: which layers they become, and their values on XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.layers import Layer, Operand, quant

ONE_ROUNDING = 0.505
MODES = pytest.mark.parametrize("integer_only", [False, True], ids=["float-rescale", "integer-only"])
RANDOM = np.random.default_rng(0)
BIAS, GAIN = RANDOM.normal(0, 1, (2, 6)).astype(np.float32)

X = Operand.random((5, 8), quant("i8", 0.02, -7))
W = Operand.random((8, 6), quant("i8", RANDOM.uniform(0.004, 0.01, 6), axis=1), is_constant=True)
Y = Operand.random((5, 6), quant("i8", 0.013, 11))
IMAGE = Operand.random((2, 6, 6, 6), quant("ui8", 0.02, 100))
KERNEL = Operand.random((3, 3, 6, 6), quant("i8", RANDOM.uniform(0.001, 0.003, 6), axis=3), is_constant=True)
PER_CHANNEL = Operand.random((2, 6, 6, 6), quant("i8", np.linspace(0.01, 0.03, 6), np.arange(6) * 9, axis=3))
OUT = quant("i8", 0.05, 3)


def convolve(x, w):
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def pool(x, initial, reducer, padding="VALID"):
    return jax.lax.reduce_window(x, initial, reducer, (1, 3, 3, 1), (1, 2, 2, 1), padding)


def average(x, padding="VALID"):
    return pool(x, 0.0, jax.lax.add, padding) / 9


ONE_CONTRACT = {
    "bias-relu": (lambda x, w: jax.nn.relu(x @ w + BIAS), [X, W]),
    "relu6-then-negative-factor": (lambda x, w: 1 - 0.7 * jnp.clip(x @ w + BIAS, 0, 3), [X, W]),
    "batch-norm": (lambda x, w: jax.nn.relu((convolve(x, w) - BIAS) / 1.7 * GAIN + 0.3), [IMAGE, KERNEL]),
    "residual": (lambda x, w, y: jax.nn.relu(y + (x @ w + BIAS)), [X, W, Y]),
    "own-input-as-residual": (lambda x, w: x + convolve(x, w), [IMAGE, KERNEL]),
    "quantized-bias-argument": (lambda x, w, b: x @ w + b, [X, W, Operand.random((6,), quant("i16", 1e-4))]),
    "bias-behind-reshape": (lambda x, w: jax.nn.relu((x @ w).reshape(5, 2, 3) + BIAS.reshape(2, 3)).T, [X, W]),
    "bias-behind-flatten": (lambda x, w: (x @ w).T.reshape(30) * np.linspace(-1, 2, 30, dtype="f") + 1, [X, W]),
    "max-pool-before-quantize": (
        lambda x, w: pool(convolve(x, w) + BIAS, -np.inf, jax.lax.max, "SAME"),
        [IMAGE, KERNEL],
    ),
    "two-activations": (lambda x, y: x.T @ y / 1.3, [X, Y]),
    "same-activation-twice": (lambda x: jnp.einsum("ik,jk->ij", x, x) / 3, [X]),
    "16-by-8": (lambda x, w: x @ w + BIAS, [Operand.random((5, 8), quant("i16", 1e-4, 300)), W]),
    "weights-on-the-left": (lambda x, w: w.T @ x.T + BIAS[:, None], [X, W]),
}


@MODES
@pytest.mark.parametrize("name", ONE_CONTRACT)
def test_a_layer_is_one_contract_and_rounds_once(name, integer_only):
    layer = Layer(*ONE_CONTRACT[name], OUT)
    assert layer.layers(integer_only=integer_only) == ["contract"]
    assert layer.error(integer_only=integer_only) < ONE_ROUNDING


OTHERS = {
    "residual-relu": (lambda a, b: jax.nn.relu(a + b), [Y, Operand.random((5, 6), OUT, 1)], ["sum"]),
    "weighted-sum": (lambda a, b: 0.3 * a - b * GAIN + BIAS, [Y, Operand.random((5, 6), OUT, 1)], ["sum"]),
    "clamp-then-batch-norm": (lambda y: jnp.clip(y, -0.41, 0.93) * GAIN + BIAS, [Y], ["sum"]),
    "relu-then-residual": (lambda a, b: jax.nn.relu(a) + b, [Y, Operand.random((5, 6), OUT, 1)], ["sum", "sum"]),
    "mean": (lambda x: x.mean((1, 2)) * 4, [IMAGE], ["pool", "sum"]),
    "mean-per-axis": (lambda x: x.mean((1, 2)) * 4, [PER_CHANNEL], ["pool", "sum"]),
    "average-pool-per-axis": (average, [PER_CHANNEL], ["pool", "sum"]),
    "padded-average-pool": (lambda x: average(x, "SAME"), [IMAGE], ["pool", "sum"]),
    "pool-without-quantize": (lambda x, w: convolve(average(x), w), [IMAGE, KERNEL], ["pool", "sum", "contract"]),
    "scaled-query": (lambda x, w: (x * 0.35) @ w, [X, W], ["sum", "contract"]),
    "concatenate": (lambda x, y: jnp.concatenate([x, y], 1), [X, Y], ["sum", "sum"]),
    "pad": (lambda y: jnp.pad(y, 1, constant_values=0.77), [Y], ["sum"]),
    "pad-then-convolve": (
        lambda x, w: convolve(jnp.pad(x, [(0, 0), (1, 0), (0, 2), (0, 0)]), w),
        [IMAGE, KERNEL],
        ["contract"],
    ),
}


@pytest.mark.parametrize(
    ("name", "integer_only"),
    [*((name, False) for name in OTHERS), *((name, True) for name in ("weighted-sum", "mean", "concatenate", "pad"))],
)
def test_sums_and_movement_round_once(name, integer_only):
    function, operands, expected = OTHERS[name]
    layer = Layer(function, operands, OUT)
    assert layer.layers(integer_only=integer_only) == expected
    assert layer.error(integer_only=integer_only) < ONE_ROUNDING


MASK = Operand(RANDOM.integers(0, 2, (5, 6)).astype(bool))
WITHOUT_FLOATS = {
    "two-products-added": (lambda x, w, y: x @ w + (y[:, :5] @ y) * 0.4 - BIAS, [X, W, Y]),
    "relu-then-batch-norm": (lambda x, w: jax.nn.relu(x @ w + BIAS) * GAIN + BIAS, [X, W]),
    "product-used-twice": (lambda x, w: jnp.concatenate([(h := x @ w + BIAS)[:, :2], -h[:, 3:]], 1), [X, W]),
    "relu-after-max-pool": (
        lambda x, w: jax.nn.relu(pool(convolve(x, w) + BIAS, -np.inf, jax.lax.max)),
        [IMAGE, KERNEL],
    ),
    "integers": (lambda n: n.astype(float) * 0.3, [Operand(np.arange(-40, 40, dtype=np.int32))]),
    "booleans": (lambda m, y: m.astype(float) + y, [MASK, Y]),
    "masked-sum": (lambda m, y: (y * m).sum(1), [MASK, Y]),
    "where": (lambda m, y: jnp.where(m, y * 2, -1.03), [MASK, Y]),
    "take": (lambda y, i: jnp.take(y, i, axis=0), [Y, Operand(np.array([4, 0, 2], np.int32))]),
    "constants-alone": (lambda y: jnp.abs(jnp.linspace(-3, 3, 90)[:, None] - jnp.linspace(0, 2, 70)), [Y]),
    "multiply-add": (lambda a, b: a * b + a, [Y, Operand.random((5, 6), OUT, 1)]),
    "gate-by-broadcast": (lambda y, g: y * g, [Y, Operand.random((6,), quant("i16", 1e-4))]),
    "divide": (lambda a, b: a / b, [Y, Operand.random((5, 6), quant("ui16", 1e-5, 0), 1)]),
}


@pytest.mark.parametrize("name", WITHOUT_FLOATS)
def test_integer_only_keeps_exact_values_between_roundings(name):
    assert Layer(*WITHOUT_FLOATS[name], OUT).error(integer_only=True) < ONE_ROUNDING


@MODES
@pytest.mark.parametrize("name", ["residual", "batch-norm", "weighted-sum", "mean"])
def test_dynamic_batch(name, integer_only):
    function, operands, *_ = (ONE_CONTRACT | OTHERS)[name]
    layer = Layer(function, operands, OUT, dynamic=True)
    assert layer.layers(integer_only=integer_only) == Layer(function, operands, OUT).layers(integer_only=integer_only)
    assert layer.error(integer_only=integer_only) < ONE_ROUNDING


@MODES
def test_result_per_axis_behind_a_transpose(integer_only):
    layer = Layer(lambda x, w: (x @ w + BIAS).T, [X, W], quant("i8", np.linspace(0.03, 0.08, 6), 5, axis=0))
    assert layer.layers(integer_only=integer_only) == ["contract"]
    assert layer.error(integer_only=integer_only) < ONE_ROUNDING


@pytest.mark.parametrize("x", [X, Operand(X.real.astype(np.float32))], ids=["integer", "weight-only"])
def test_float_result(x):
    layer = Layer(lambda x, w: jax.nn.relu(x @ w * GAIN + BIAS), [x, W], None)
    assert layer.layers() == ["contract"]
    assert layer.error() < 1e-5


def test_a_second_user_gets_the_value_before_the_relu():
    layer = Layer(lambda x, w: jax.nn.relu(h := x @ w + BIAS) * jnp.tanh(h) + h, [X, W], None)
    assert layer.layers() == ["contract"]
    assert layer.error() < 1e-5


def test_operands_converted_to_bf16():
    def function(x, w):
        narrow = jnp.bfloat16 if x.dtype == np.float32 else x.dtype
        return jnp.dot(x.astype(narrow), w.astype(narrow), preferred_element_type=x.dtype)

    layer = Layer(function, [X, W], OUT)
    assert layer.layers() == ["contract"]
    assert layer.error() < ONE_ROUNDING
