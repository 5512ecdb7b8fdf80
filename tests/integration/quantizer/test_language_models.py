"""Four-bit weights, scales that are chosen at run time, heads, and modules of several functions."""

from functools import cache

import jax
import numpy as np
import pytest
from jax import numpy as jnp

import qdq
from qdq_dialect import stablehlo as hlo
from support import language, upstream
from support.trials import convolve, decibels, draws, export, normal, ops, trial, weights


def constants(program, least_size=1024):
    return [
        op.value for op in ops(program, hlo.ConstantOp) if op.value.type.size >= least_size and not op.value.is_splat
    ]


def stored_bytes(program):
    return sum(len(value.data) for value in constants(program, 3))


def logits(program, sample, **options):
    return qdq.run(program, [sample], **options)["result0"][0]


@pytest.mark.parametrize(("group_size", "bits"), [(None, 4.5), (16, 5), (128, 4.125), (100, 4.125), (999, 4.0625)])
def test_a_weight_takes_four_bits_and_its_share_of_a_scale(group_size, bits):
    (x,), kernel = draws(4, 256)[0], weights(0, 256, 24)
    quantized = qdq.quantize(export(lambda x: x @ kernel, x), scheme="w4", group_size=group_size)
    assert 8 * stored_bytes(quantized) == 8 * stored_bytes(qdq.lower(quantized)) == bits * kernel.size
    assert decibels(x @ kernel, logits(quantized, x)) > 18
    assert "Weight-only: dot_general (1)" in qdq.lower(quantized).summary


def correlated(seed, *shape):
    return normal(seed, *shape[:-1], 6) @ normal(77, 6, shape[-1]) + normal(seed + 1, *shape, scale=0.1)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (lambda x: x @ weights(0, 96, 40), (50, 96)),
        (lambda x: jnp.einsum("odh,thd->ot", weights(0, 40, 32, 3), x.reshape(-1, 3, 32)), (50, 96)),
        (lambda x: convolve(x, weights(0, 1, 1, 64, 8)), (1, 7, 7, 64)),
        (lambda x: convolve(x, weights(0, 3, 3, 16, 8)), (1, 20, 20, 16)),
    ],
)
def test_with_samples_the_errors_of_four_bit_weights_cancel(model, shape):
    samples, fresh = [(correlated(seed, *shape),) for seed in range(0, 16, 2)], correlated(99, *shape)
    options = {"scheme": "w4", "smoothing": False, "bias_correction": False}
    nearest, gptq = (qdq.quantize(export(model, fresh), given, **options) for given in (None, samples))
    assert decibels(model(fresh), logits(gptq, fresh)) > decibels(model(fresh), logits(nearest, fresh)) + 3


@pytest.mark.parametrize(("scheme", "least"), [("w8a8", 38), ("w4a8", 18)])
@pytest.mark.parametrize("backend", ["numpy", "xla"])
def test_run_time_scales_suit_rows_of_any_size(scheme, least, backend):
    x = normal(0, 6, 64) * np.float32([[1e-30], [1e-6], [1], [1e5], [1e30], [0]])
    quantized = qdq.quantize(export(lambda x: x @ weights(0, 64, 48), x), scheme=scheme, dynamic=True)
    upstream.parse(str(quantized))
    lowered = qdq.lower(quantized)
    got = logits(lowered, x, backend=backend)
    assert (decibels((x @ weights(0, 64, 48))[:5], got[:5], axis=1) > least).all() and not got[5].any()
    assert "100% of 18,432 multiply-accumulates" in lowered.summary.splitlines()[0]


def test_an_outlier_costs_only_its_own_block():
    x, kernel = normal(0, 8, 128), weights(0, 128, 16)
    x[:, 0], kernel[:32] = 1e4, 0
    quantized = qdq.quantize(export(lambda x: x @ kernel, x), dynamic=True)
    assert decibels(x @ kernel, logits(quantized, x)) > 38


def test_w4a8_with_ranges_from_samples():
    found = trial(lambda x: jax.nn.relu(x @ weights(0, 64, 64)) @ weights(1, 64, 8), draws(16, 64), scheme="w4a8")
    assert found.schemes == ["w4a8", "w4a8"] and found.sqnr() > 16


def test_convolutions_attention_and_the_cache_keep_their_floats():
    (x,) = draws(1, 6, 6, 8)[0]
    convolved = qdq.quantize(export(lambda x: convolve(x, weights(0, 3, 3, 8, 8)), x), dynamic=True)
    assert [layer.scheme for layer in convolved.layers] == ["w8"]
    quantized = qdq.quantize(language.exported(4), scheme="w4a8", dynamic=True)
    lines = ["dot_general: 14 in w4a8", "dot_general: 4 in float", "dot_general: 1 in w8a8", "gather: 1 in w8"]
    assert quantized.summary.splitlines()[:4] == lines
    ids, _, cache = language.samples(4)[0]
    cache = jax.tree.map(lambda x: normal(3, *x.shape), cache)
    kept = qdq.run(quantized, [(ids, np.int32(8), cache)])["result1"][0]
    np.testing.assert_array_equal(kept[:8], cache[0][0][:8])


HEADS = {
    "tied": (language.tied_head, 1),
    "transposed": (lambda x: x @ language.TABLE.T.copy(), 1),
    "scaled": (lambda x: x @ language.TABLE.T / 8, 1),
    "its own": (lambda x: x @ weights(60, language.WIDTH, language.VOCABULARY), 2),
}


@pytest.mark.parametrize("options", [{"scheme": "w4"}, {"scheme": "w4a8", "dynamic": True}])
@pytest.mark.parametrize("kind", HEADS)
def test_the_table_and_the_head_stay_in_int8_and_once_if_tied(kind, options):
    (head, copies), samples = HEADS[kind], language.samples(8, 3)
    model = language.exported(8, head)
    quantized = qdq.quantize(model, samples, min_sqnr=0, **options)
    assert quantized.layers[-1].scheme.startswith("w8")
    for program in (quantized, qdq.lower(quantized), qdq.lower(quantized, target="xla-native")):
        assert sum(value.type.size == language.TABLE.size for value in constants(program)) == copies
        assert decibels(language.model(*samples[0], head)[0], logits(program, samples[0])) > 14
    rows = qdq.report(model, quantized, samples[:1]).layers
    assert sum(row.kind == "contraction" and row.sqnr > 15 for row in rows) == 15


@cache
def two_functions():
    return qdq.Program(qdq.load({"prefill": language.exported(8), "decode": language.exported(1)}))


@pytest.mark.filterwarnings("ignore:.*no sample reaches")
@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({"scheme": "w4a8", "dynamic": True}, 14),
        ({"scheme": "w4", "min_sqnr": 26}, 20),
        ({"scheme": "w8a8"}, 22),
        ({"scheme": "w4", "calibration": None, "entry": None}, 14),
    ],
)
def test_functions_are_quantized_as_one(options, least):
    samples = [tuple(jax.tree.leaves(sample)) for sample in language.samples(8)]
    quantized = qdq.quantize(two_functions(), **{"calibration": samples, "entry": "prefill"} | options)
    prefill, decode = (
        set(constants(quantized)) & {op.value for op in function.block.ops if isinstance(op, hlo.ConstantOp)}
        for function in map(quantized.module.functions.get, ("prefill", "decode"))
    )
    assert len(prefill) >= 15 and prefill == decode
    assert all(value.type.stored.is_integer for value in decode)
    text = str(quantized)
    upstream.parse(text)
    assert all(text.upper().count(value.data.hex().upper()) == 1 for value in prefill)
    for entry, length in (("prefill", 8), ("decode", 1)):
        sample = language.samples(length)[1]
        for program in (text, qdq.lower(text, target="xla-cpu")):
            assert (
                decibels(language.model(*sample)[0], logits(program, tuple(jax.tree.leaves(sample)), entry=entry))
                > least
            )


def test_the_commands_take_an_entry(command, tmp_path):
    model, quantized, lowered, inputs = (tmp_path / name for name in ("m.mlir", "q.mlir", "l.mlir", "in.npz"))
    two_functions().save(model)
    np.savez(inputs, **{f"arg{i}": x[None] for i, x in enumerate(jax.tree.leaves(language.samples(1)[0]))})
    options = ("--scheme", "w4a8", "--dynamic", "--group-size", "16", "--calibration", inputs, "-o", quantized)
    assert "name one with --entry" in command("qdq", "quantize", model, *options).err
    assert "did you mean 'decode'" in command("qdq", "quantize", model, *options, "--entry", "decod").err
    assert command("qdq", "quantize", model, *options, "--entry", "decode").status == 0
    assert command("qdq", "lower", quantized, "-o", lowered).status == 0
    given = ("--entry", "decode", "--input", inputs)
    assert "float32[1, 1, 96]" in command("qdq", "run", lowered, *given, "--backend", "xla").out
    assert "0 failed" in command("qdq", "check", quantized, lowered, *given).out
    assert command("qdq", "report", model, quantized, *given).out.count("dot_general") == 19
    assert qdq.to_jax(lowered, entry="prefill").in_avals[0].shape == (8,)


def test_weights_that_are_arguments_are_bound_in_every_function():
    kernel = weights(0, 32, 8)
    functions = {
        name: export(lambda params, x: x @ params["w"], {"w": kernel}, normal(0, n, 32))
        for name, n in (("a", 4), ("b", 1))
    }
    quantized = qdq.quantize(functions, params={"w": kernel}, entry="a", scheme="w8")
    x = normal(1, 1, 32)
    assert decibels(x @ kernel, logits(quantized, x, entry="b")) > 38


def test_a_saved_recipe_repeats_the_run():
    model, samples = export(lambda x: x @ weights(0, 64, 8), normal(0, 16, 64)), draws(16, 64, count=4)
    first = qdq.quantize(model, samples, scheme="w4a8", dynamic=True, group_size=16)
    assert str(qdq.quantize(model, samples, recipe=first.recipe)) == str(first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "w4a8"}, "needs samples"),
        ({"scheme": "w4", "dynamic": True}, "--dynamic is for the activations of w8a8 and w4a8"),
        ({"dynamic": True, "integer_only": True}, "--integer-only takes neither"),
        ({"scheme": "w4", "group_size": 0}, "whole number of 2 or more"),
        ({"scheme": "w4", "group_size": 32.0}, "whole number of 2 or more"),
    ],
)
def test_options_that_do_not_go_together(options, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.quantize(export(lambda x: x @ weights(0, 8, 8), normal(0, 1, 8)), **options)


def test_a_use_of_weights_that_cannot_be_paired_takes_no_range():
    kernel, small, large = weights(0, 64, 48), normal(1, 200, 64), normal(2, 200, 64, scale=100)
    both, second = export(lambda x, y: (x @ kernel, y @ kernel), small, large), export(lambda y: y @ kernel, large)
    with pytest.warns(qdq.QdqWarning, match="no sample reaches"):
        quantized = qdq.quantize({"both": both, "second": second}, [(small, large)], entry="both")
    assert decibels(large @ kernel, logits(quantized, large, entry="second")) > 38


@pytest.mark.parametrize("takes", ["a scalar token", "an embedding"])
def test_each_way_to_decode_shares_the_table_of_prefill(takes):
    table, kernel = weights(0, 300, 64), weights(1, 64, 64)

    def from_embedding(x):
        return jnp.tanh(x @ kernel) @ table.T

    def from_tokens(ids):
        return from_embedding(jnp.asarray(table)[ids])

    decode, x = (from_tokens, np.int32(4)) if takes == "a scalar token" else (from_embedding, table[4:5])
    functions = {"prefill": export(from_tokens, np.arange(16, dtype=np.int32)), "decode": export(decode, x)}
    quantized = qdq.quantize(functions, scheme="w4a8", dynamic=True)
    assert [str(value.type) for value in set(constants(quantized, table.size // 2))] == ["tensor<300x64xi8>"]
    want = logits(quantized, np.arange(16, dtype=np.int32), entry="prefill")[4]
    np.testing.assert_allclose(logits(quantized, x, entry="decode").ravel(), want, atol=0.02 * np.abs(want).max())


def test_four_bit_weights_are_not_rounded_again():
    (x,), kernel = draws(4, 128)[0], weights(0, 128, 24)
    first = qdq.quantize(export(lambda x: x @ kernel, x), scheme="w4", group_size=64)
    with pytest.warns(qdq.QdqWarning, match="no dot, convolution or table"):
        second = qdq.quantize(first, scheme="w4")
    np.testing.assert_array_equal(logits(second, x), logits(first, x))
