"""Schemes, kept layers, a least SQNR, and weights that are passed as arguments."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import save_file

import qdq
from qdq_dialect import stablehlo as hlo
from support.trials import convolve, decibels, draws, export, normal, ops, read_type, trial, weights

PARAMS = {f"Dense_{n}": {"bias": normal(n, 32, scale=0.1), "kernel": weights(n, 32, 32)} for n in (0, 1, 10)}
SAMPLES = draws(4, 32)


def mlp(params, x):
    for name, layer in params.items():
        with jax.named_scope(name.replace("Dense_", "block")):
            x = jax.nn.relu(x @ layer["kernel"] + layer["bias"])
    return x


def closed(x):
    return mlp(PARAMS, x)


def sqnr(program):
    call = jax.jit(qdq.to_jax(program).call)
    return decibels([closed(*s) for s in SAMPLES], [call(*s) for s in SAMPLES])


@pytest.fixture(scope="module")
def exported():
    return export(mlp, PARAMS, *SAMPLES[0])


@pytest.fixture
def files(tmp_path, exported):
    (tmp_path / "model.mlir").write_text(exported.mlir_module())
    np.savez(tmp_path / "samples.npz", arg6=[x for (x,) in SAMPLES])
    np.savez(tmp_path / "weights.npz", **{f"arg{i}": leaf for i, leaf in enumerate(jax.tree.leaves(PARAMS))})
    return tmp_path


def test_more_bits_are_more_accurate():
    found = {scheme: trial(closed, SAMPLES, scheme=scheme) for scheme in ("w4", "w8a8", "w8a16")}
    assert 14 < found["w4"].sqnr() < 28 < found["w8a8"].sqnr() < found["w8a16"].sqnr() - 2
    assert {read_type(op, 0).bits for op in found["w8a16"].products} == {16}
    assert found["w8a16"].runs_in_integers


def test_weight_only_needs_no_samples():
    result = qdq.quantize(export(closed, *SAMPLES[0]), scheme="w8")
    assert not ops(result, hlo.UniformQuantizeOp)
    assert sqnr(result) > 36


def test_w4_has_a_scale_for_each_group():
    sizes = np.repeat(np.array([1, 100, 0.01, 1], np.float32), 32)
    kernel, x = normal(0, 128, 8) * sizes[:, None], normal(1, 16, 128) / sizes
    result = qdq.quantize(export(lambda x: x @ kernel, x), scheme="w4")
    (composite,) = ops(result, hlo.CompositeOp)
    assert [str(operand.type) for operand in composite.inputs] == ["tensor<128x4xi8>", "tensor<4x8xbf16>"]
    assert decibels(x @ kernel, qdq.to_jax(result).call(x)) > 18


def test_w4_takes_sizes_that_groups_do_not_divide():
    def model(x):
        return convolve(x, normal(0, 3, 3, 3, 67)) @ weights(1, 67, 5)

    assert trial(model, draws(1, 5, 5, 3), scheme="w4").sqnr() > 15


def test_symmetric_activations_have_no_zero_point():
    found = trial(closed, SAMPLES, symmetric=True)
    assert [read_type(op, 0).zero_point for op in found.products] == [0, 0, 0]
    assert found.sqnr() > 28


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("dot_general", [0, 1, 2]),
        ("block1", [1]),
        ("Dense_1", [1]),
        ("Dense_1*", [1, 2]),
        ("Dense_10/kernel", [2]),
        ("Dense_0/bias", [0]),
        ("block(0|10)", [0, 2]),
        (["arg1", "block1"], [0, 1]),
        ("test_options.py", [0, 1, 2]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*there is no dot")
def test_keep_float(exported, pattern, kept):
    result = qdq.quantize(exported, SAMPLES, params=PARAMS, keep_float=pattern)
    assert [index for index, op in enumerate(ops(result, hlo.DotGeneralOp)) if not read_type(op, 1)] == kept
    assert [index for index, layer in enumerate(result.layers) if layer.scheme == "float"] == kept


def test_a_pattern_that_matches_nothing_is_an_error(exported):
    with pytest.raises(qdq.Error, match=r"'Dense_2/kernel' matches no .* did you mean"):
        qdq.quantize(exported, SAMPLES, params=PARAMS, keep_float=["Dense_0", "Dense_2/kernel"])


def test_min_sqnr_widens_the_most_harmful_layer_and_says_so():
    def model(x):
        with jax.named_scope("fragile"):
            fragile = (jnp.sin(x) + 100) @ weights(1, 32, 32) - 100 * weights(1, 32, 32).sum(0)
        return x @ weights(0, 32, 32) + fragile + jnp.tanh(x) @ weights(2, 32, 32)

    assert trial(model, SAMPLES, min_sqnr=0).sqnr() < 25
    found = trial(model, SAMPLES, min_sqnr=35)
    assert [layer.is_widened for layer in found.quantized.layers] == [True, False, False]
    assert re.search("widened dot_general at .*fragile.* to w8a16", found.quantized.summary)
    assert found.sqnr() == pytest.approx(found.quantized.sqnr, abs=0.3)
    assert found.quantized.sqnr >= 35


@pytest.mark.parametrize(("scheme", "target"), [("w8a8", 60), ("w8a8", 110), ("w4", 30)])
def test_min_sqnr_is_met(scheme, target):
    assert trial(closed, SAMPLES, scheme=scheme, min_sqnr=target).sqnr() >= target


def test_min_sqnr_that_integers_cannot_meet_is_an_error():
    with pytest.raises(qdq.Error, match="cannot be met"):
        trial(closed, SAMPLES, integer_only=True, min_sqnr=150)


def test_params_are_bound_and_samples_may_hold_them_too(exported):
    result = qdq.quantize(exported, SAMPLES, params=PARAMS)
    assert sqnr(result) > 28
    assert str(qdq.quantize(exported, [(PARAMS, x) for (x,) in SAMPLES], params=PARAMS)) == str(result)


def test_weights_by_number_by_path_and_as_a_tree(files):
    save_file({f"{n}.{k}": v for n, layer in PARAMS.items() for k, v in layer.items()}, files / "w.safetensors")
    np.savez(files / "renumbered.npz", arg0=[x for (x,) in SAMPLES])
    results = [
        qdq.quantize(files / "model.mlir", files / "samples.npz", weights=files / "weights.npz"),
        qdq.quantize(files / "model.mlir", files / "renumbered.npz", weights=files / "w.safetensors"),
        qdq.quantize(files / "model.mlir", SAMPLES, params=PARAMS),
    ]
    assert len({round(sqnr(result), 6) for result in results}) == 1
    assert sqnr(results[0]) > 28


@pytest.mark.parametrize("scheme", ["w8a8", "w8"])
def test_unbound_weights_are_an_error_that_says_what_to_do(exported, scheme):
    with pytest.raises(qdq.Error, match="--weights"):
        qdq.quantize(exported, [(PARAMS, x) for (x,) in SAMPLES] if scheme == "w8a8" else None, scheme=scheme)


def test_one_sample_cannot_tell_weights_from_data(exported):
    with pytest.warns(qdq.QdqWarning, match="--weights"):
        qdq.quantize(exported, [(PARAMS, *SAMPLES[0])])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"nothing": np.zeros(3)}, "no argument"),
        ({"arg9": np.zeros(3)}, "takes 7 arguments"),
        ({"arg0": np.zeros(3)}, r"shape \[3\]"),
        ({"arg0": np.zeros(32, int)}, "int64"),
        ({"kernel": np.zeros((32, 32))}, "could be arg1"),
    ],
)
def test_weights_that_do_not_fit(exported, params, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.quantize(exported, SAMPLES, params=params)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs samples"),
        ({"scheme": "w2"}, "unknown scheme"),
        ({"scheme": "w8", "integer_only": True}, "only weights"),
        ({"scheme": "w8", "min_sqnr": 30}, "needs samples"),
        ({"scheme": "w8", "ranges": "minmax"}, "min-max"),
        ({"scheme": "w8", "weights": "missing.safetensors"}, "cannot read"),
    ],
)
def test_bad_options(exported, options, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.quantize(exported, **options)


def test_the_command(command, files):
    arguments = [files / "model.mlir", "--calibration", files / "samples.npz", "--weights", files / "weights.npz"]
    status, out, err = command("qdq", "quantize", *arguments, "--keep-float", "Dense_0", "-o", files / "q.mlir")
    assert (status, out) == (0, "")
    assert "dot_general: 2 in w8a8" in err
    assert sqnr(files / "q.mlir") > 28
    assert "qdq." not in str(qdq.lower(files / "q.mlir"))


@pytest.mark.parametrize("integer_only", [False, True])
def test_results_inside_a_tuple_are_judged(integer_only):
    kernel, samples = weights(0, 8, 8), draws(4, 8)
    text = f"""
    !t = tensor<4x8xf32>
    func.func @main(%x: !t) -> tuple<!t> {{
      %w = stablehlo.constant dense<{kernel.tolist()}> : tensor<8x8xf32>
      %y = stablehlo.dot %x, %w : (!t, tensor<8x8xf32>) -> !t
      %all = stablehlo.tuple %y : tuple<!t>
      return %all : tuple<!t>
    }}"""
    result = qdq.quantize(text, samples, min_sqnr=60, integer_only=integer_only)
    lowered = qdq.lower(result, integer_only=integer_only)
    assert decibels(np.concatenate(samples) @ kernel, qdq.run(lowered, samples)["result0"]) > 60
    assert qdq.report(text, result, samples).results == pytest.approx([result.sqnr], abs=0.5)


@pytest.mark.filterwarnings("error")
def test_keeping_every_layer_is_no_cause_for_a_warning(exported):
    result = qdq.quantize(exported, SAMPLES, params=PARAMS, keep_float="dot_general")
    assert {layer.scheme for layer in result.layers} == {"float"}
