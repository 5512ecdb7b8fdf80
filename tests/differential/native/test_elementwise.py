"""Each op that a kernel can compute, behind a product, against the interpreter."""

import jax
import numpy as np
import pytest
from jax import lax
from jax import numpy as jnp

import qdq
from qdq.native.planning.functions import erfc_arguments
from qdq_dialect import stablehlo as hlo
from qdq_dialect.interpreter.custom_calls import using_references
from qdq_dialect.ir import ops_of
from qdq_passes.rewriting import Builder
from support.native import PROCESSORS, guarded, interpreted, layer, text_of

SPECIAL = [-1, 1, 0, -0.0, 0.5, 1.5, -2.5, 127.5, -128.5, 255.5, 3e9, -3e9, 88.7, 88.8, -86.9, -104, 1e-30, 3e38]
REALS = np.float32([*SPECIAL, np.inf, -np.inf, np.nan, *np.linspace(-12, 12, 2000), *np.geomspace(1e-6, 90, 500)])
INTEGERS = np.random.default_rng(0).integers(-(2**31), 2**31, 75) >> np.arange(75) % 32
INTEGERS = np.int32([-(2**31), 2**31 - 1, 0, 1, -1, 7, 8, 31, 32, 33, *INTEGERS])


def behind_a_product(function):
    """Kernels take only what follows from a product, or leads to one."""

    def whole(one, *operands):
        product = layer(lambda a, b: jnp.dot(a, b, preferred_element_type=np.int32))(one, one)
        return function(*(jnp.where(product == 1, x, jnp.zeros_like(x)) for x in operands))

    return whole


def both(function, processor, *operands):
    arguments = [np.int8([1]), *operands]
    text = text_of(behind_a_product(function), *arguments)
    leaves_nothing = "stablehlo.fma" not in text  # outside a quantized model, that of a newer JAX stays with XLA
    with np.errstate(all="ignore"):
        return zip(guarded(text, arguments, processor, leaves_nothing), interpreted(text, arguments), strict=True)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_exact_ops_of_floats(processor):
    def function(x, y):
        unary = (lax.abs, lax.neg, lax.floor, lax.ceil, lax.sqrt, jnp.rint, lambda x: lax.clamp(-1.0, x, 6.0))
        binary = (lax.add, lax.sub, lax.div, lax.max, lax.min, lax.eq, lax.ne, lax.lt, lax.ge)
        converts = [lax.convert_element_type(x, type) for type in (bool, np.int8, np.uint8, np.int32, np.uint32)]
        limits = ((-128.0, 127.0, np.int8), (0.0, 255.0, np.uint8), (-7.0, 7.0, np.int16), (-0.5, 2.5, np.int8))
        quantized = [jnp.rint(lax.clamp(low, x, high)).astype(type) for low, high, type in limits]
        return [*(f(x) for f in unary), *(f(x, y) for f in binary), lax.clamp(y, x, x * 0.5), *converts, *quantized]

    reals = np.delete(REALS[:40], [16, 17])
    x, y = (each.ravel() for each in np.meshgrid(reals, reals))
    for got, want in both(function, processor, x, y):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("type", [np.int8, np.uint16, np.int32])
def test_ops_of_integers(processor, type):
    def function(x, y):
        shifts = (lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
        binary = (lax.add, lax.sub, lax.mul, lax.max, lax.min, lax.lt, lax.bitwise_xor, lax.bitwise_or, *shifts)
        converts = [lax.convert_element_type(x, other) for other in (np.uint8, np.int16, np.uint32, np.float32)]
        return [*(f(x, y) for f in binary), ~x, jnp.abs(x), ~(x < y) & (x > 1), (x < y).astype(np.float32), *converts]

    x, y = (each.ravel().astype(type) for each in np.meshgrid(INTEGERS, INTEGERS))
    for got, want in both(function, processor, x, y):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_functions_are_within_a_few_places(processor):
    def function(x):
        unary = (lax.erfc, lax.erf, jnp.exp, jnp.expm1, jnp.log, jnp.log1p, jnp.tanh, lax.logistic, lax.rsqrt)
        return *(f(x) for f in unary), jnp.square(x) + jnp.abs(x) ** 3.0

    for index, (got, want) in enumerate(both(function, processor, REALS)):
        # erfc is that steep: a last place of its operand moves it so far.
        slack = 1 + np.nan_to_num(REALS).clip(0, 10) ** 2 if index == 0 else 1
        is_close = np.isclose(got, want, rtol=2.0**-21 * slack, atol=3e-38, equal_nan=True)
        assert is_close.all(), (index, REALS[~is_close], got[~is_close], want[~is_close])


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("columns", [3, 37])
def test_a_nan_anywhere_in_a_row_or_a_column_is_its_extreme(processor, columns):
    x = np.random.default_rng(0).normal(size=(columns + 2, columns)).astype(np.float32)
    x[np.arange(columns), np.arange(columns)], x[-1] = np.nan, -np.inf
    for got, want in both(lambda x: (x.max(1), x.min(1), x.max(0), x[-2:].max(0)), processor, x):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("function", "count"),
    [
        (lax.erfc, 1),
        (lambda x: jax.nn.gelu(x, approximate=False), 1),
        (lambda x: jnp.where(lax.abs(x - 1.2345) < 1e-5, 0.0, lax.erfc(x)), 1),  # the inner one alone
        (lambda x: jnp.exp(-lax.abs(x) * 1.13 - x * x), 0),
    ],
)
def test_erfc_is_told_by_its_values(function, count):
    module = qdq.lower(jax.export.export(jax.jit(function))(REALS)).module
    assert len(erfc_arguments(ops_of(module.main.block))) == count


def test_erfc_with_an_op_of_xlas_among_its_own():
    module = qdq.load(jax.export.export(jax.jit(behind_a_product(lax.erfc)))(np.int8([1]), REALS[30:]))
    size = next(op for op in ops_of(module.main.block) if op.mnemonic == "abs")
    Builder(size.next_op).op(hlo.CustomCallOp, [size.output], (), call_target_name="seen", has_side_effect=True)
    with using_references({"seen": lambda x: []}):
        (got,) = guarded(module, [np.int8([1]), REALS[30:]], "plain")
    np.testing.assert_allclose(got, lax.erfc(REALS[30:]), rtol=1e-5, atol=1e-37)


@pytest.mark.parametrize("shape", [(1, 1 << 20), (1 << 17, 8)])
def test_a_long_sum_does_not_drift(shape):
    x, axis = np.full(shape, 0.1, np.float32), np.argmax(shape)
    ((got, _),) = both(lambda x: x.sum(axis), next(iter(PROCESSORS)), x)
    np.testing.assert_allclose(got, np.float32(0.1) * max(shape), rtol=2.0**-21)


def test_a_kernel_that_reads_only_constants_runs_before_its_reader():
    def scaled(x):
        lhs = (x * lax.erf(np.float32(0.5)) + lax.sqrt(np.float32(200))).astype(np.int8)
        return layer(lambda a, b: jnp.dot(a, b, preferred_element_type=np.int32))(lhs, np.int8([[1], [2]]))

    x = np.float32([[10, 20], [30, -40]])
    (got,) = guarded(text_of(scaled, x), [x], "plain")
    np.testing.assert_array_equal(got, [[19 + 2 * 24], [29 + 2 * -6]])
