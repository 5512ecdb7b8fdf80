"""The kernels of a language model: weights in blocks, attention with few rows, and a cache that is updated in place."""

import os
import re
from functools import cache

import jax
import numpy as np
import pytest
from jax import numpy as jnp

import qdq
from qdq.native import ffi
from support import language
from support.blocks import dense_layer
from support.native import PROCESSORS, guarded, interpreted, layer, text_of
from support.trials import decibels, draws, export, normal, weights

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "12"))
pytestmark = pytest.mark.skipif(
    jax.__version_info__ > (0, 12, 2) and ffi.version() not in ffi.KNOWN_VERSIONS, reason="a newer XLA than qdq knows"
)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT))
def test_weights_in_blocks(seed, processor):
    case = dense_layer(seed + 100 * list(PROCESSORS).index(processor), is_plain=True)
    case.assert_right(guarded(qdq.lower(case.text, target="xla-native"), case.arguments, processor)[0])


@pytest.mark.filterwarnings("ignore:no layer gets a kernel")
@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT))
def test_any_weights_under_xla(seed):
    case = dense_layer(seed, dynamic_rows=bool(seed % 2))
    case.assert_right(qdq.run(case.text, [tuple(case.arguments)], backend="native")["result0"][0])


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize(("rows", "depth"), [(1, 7), (1, 100), (9, 64)])
def test_floats_by_weights_with_a_scale_for_each_channel(rows, depth, processor):
    (x,) = draws(rows, depth)[0]
    quantized = qdq.quantize(export(lambda x: jax.nn.relu(x @ weights(0, depth, 37) + 1), x), scheme="w8")
    (got,) = guarded(qdq.lower(quantized, target="xla-native"), [x], processor, leaves_nothing=True)
    np.testing.assert_allclose(got, interpreted(quantized, [x])[0], atol=1e-5)


def after_a_kernel(x):
    """`x` for whole numbers, but as the result of a kernel."""
    eye = np.eye(x.shape[-1], dtype=np.int8)
    return layer(lambda x: jnp.matmul(x, eye, preferred_element_type=np.int32))(x.astype(np.int8)).astype(np.float32)


def whole(seed, *shape):
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float32)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize(
    ("spec", "lhs", "rhs"),
    [
        ("thgd,shd->hgts", (1, 3, 2, 32), (21, 3, 32)),
        ("hgts,shd->thgd", (3, 2, 1, 21), (21, 3, 40)),
        ("sd,d->s", (3, 16), (16,)),
        ("bsd,bqd->bsq", (2, 9, 5), (2, 2, 5)),
        ("d,adc->ac", (1,), (3, 1, 6)),
    ],
)
def test_float_dots_with_few_rows(spec, lhs, rhs, processor):
    arguments = whole(0, *lhs), whole(1, *rhs)
    text = text_of(lambda a, b: jnp.einsum(spec, after_a_kernel(a), b), *arguments)
    np.testing.assert_array_equal(guarded(text, arguments, processor)[0], np.einsum(spec, *arguments))


@pytest.mark.parametrize("axis", range(3))
def test_joining_parts_from_kernels_and_from_xla(axis):
    def joined(a, b):
        a = after_a_kernel(a)
        return jnp.concatenate([a, b, jnp.ones_like(b), a * a.max(), a], axis) + 1

    arguments = whole(0, 3, 1, 10), whole(1, 3, 1, 10)
    (got,) = guarded(text_of(joined, *arguments), arguments, next(iter(PROCESSORS)), leaves_nothing=True)
    np.testing.assert_array_equal(got, joined(*arguments))


def update(x, cache, row, column):
    cache = jax.lax.dynamic_update_slice(cache, after_a_kernel(x), (row, column), allow_negative_indices=False)
    return cache, cache.sum(-1)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (2, 1), (-5, 99), (2**31 - 1, -(2**31))])
def test_an_update_is_clamped_into_its_buffer(row, column):
    arguments = whole(0, 2, 9), whole(1, 6, 12), np.int32(row), np.int32(column)
    results = guarded(text_of(update, *arguments), arguments, next(iter(PROCESSORS)), leaves_nothing=True)
    for got, want in zip(results, jax.jit(update)(*arguments), strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("is_donated", [False, True])
def test_an_update_in_place_spares_other_readers_of_the_same_array(is_donated):
    def step(x, cache, other):
        cache = jax.lax.dynamic_update_slice(cache, after_a_kernel(x), (1, 0))
        return cache, cache.sum() + other

    x, cache = whole(0, 2, 9), whole(1, 6, 9)
    call = qdq.to_jax(text_of(step, x, cache, cache)).call
    on_device = jnp.array(cache)
    results = jax.jit(lambda x, cache: call(x, cache, cache), donate_argnums=(1,) * is_donated)(x, on_device)
    for got, want in zip(results, step(x, cache, cache), strict=True):
        np.testing.assert_array_equal(got, want)
    assert is_donated or np.array_equal(on_device, cache)


@cache
def decoding_step():
    return qdq.quantize(language.exported(1), scheme="w4a8", dynamic=True)


def test_a_decoding_step_is_one_call_that_copies_no_cache():
    arguments = language.samples(1)[0]
    step = jax.jit(qdq.to_jax(qdq.lower(decoding_step(), target="xla-native")).call, donate_argnums=2)
    compiled = step.lower(*arguments).compile().as_text()
    assert compiled.count("custom_call_target=") == 1
    assert not re.search(r" (copy|dot|dynamic-update-slice)\(", compiled)

    plain, caches = jax.jit(qdq.to_jax(decoding_step()).call), [language.empty_cache() for _ in range(2)]
    for position, token in enumerate(language.tokens(9)):
        (got, caches[0]), (want, caches[1]) = (
            function(token[None], np.int32(position), cache)
            for function, cache in zip((step, plain), caches, strict=True)
        )
        assert decibels(want, got) > 40


def test_the_checker_holds_the_kernels_of_a_model_to_the_contract():
    verdicts = qdq.check(decoding_step(), backend="native")
    assert verdicts.passed and sum("native kernels" in verdict.detail for verdict in verdicts.verdicts) == 15


def test_one_program_serves_any_number_of_rows():
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, t, 64"), np.float32)
    model = export(lambda x: jax.nn.gelu(x @ weights(0, 64, 96)) @ weights(1, 96, 8), spec)
    quantized = qdq.quantize(model, scheme="w4a8", dynamic=True)
    call = qdq.to_jax(qdq.lower(quantized, target="xla-native")).call
    for x in (normal(0, 1, 1, 64), normal(1, 3, 5, 64)):
        assert jax.jit(call).lower(x).as_text().count("qdq_kernels") == 1
        assert decibels(qdq.run(quantized, [x])["result0"][0], call(x)) > 45


@pytest.mark.parametrize("target", ["portable", "xla-native"])
@pytest.mark.parametrize(
    "shift", [lambda y: y.at[1:].set(y[:-1]), lambda y: jax.lax.dynamic_update_slice(y, 2 * y[:6], (1, 0))]
)
def test_a_result_that_is_updated_with_its_own_rows(target, shift):
    (x,) = draws(8, 32)[0]
    quantized = qdq.quantize(export(lambda x: shift(x @ weights(0, 32, 32)), x), scheme="w8a8", dynamic=True)
    got = jax.jit(qdq.to_jax(qdq.lower(quantized, target=target)).call)(x)
    assert decibels(interpreted(quantized, [x])[0], np.asarray(got)) > 100
