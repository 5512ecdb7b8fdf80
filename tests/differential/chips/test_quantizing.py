"""`quantize` keeps to a chip, so that `lower` takes what it gives; and chips come from files."""

import os
import warnings

import jax
import numpy as np
import pytest
from jax import numpy as jnp

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import quantized, walk
from qdq_passes.lowering import ChipProduct, IntegerProduct
from qdq_passes.rewriting import Chip, LoweringError, Target
from support import arm, float_models, iree
from support.chips import CHIPS, elements_of, interpreted, stored
from support.trials import PRODUCTS, attention, decibels, draws, export, layer_norm, ops, weights

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "12"))
SHIFTS = Target("shifts", chip=Chip(products=["i8*i8"], power_of_two_scales=True))
IDS = [(ids,) for ids in np.random.default_rng(0).integers(0, 50, (8, 1, 12)).astype(np.int32)]


def encoder(ids):
    x = layer_norm(jnp.asarray(weights(9, 50, 16) * np.geomspace(0.3, 3, 50, dtype="f")[:, None])[ids])
    return jax.nn.gelu(x + attention(x)) @ weights(8, 16, 4) + 0.3


def types_of(program):
    return {type for op in walk(program.module) for value in op.outputs if (type := quantized(value))}


@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT))
def test_a_generated_model_keeps_its_values(seed):
    samples, target = float_models.samples(seed), [*CHIPS.values(), SHIFTS][seed % 7]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = qdq.quantize(jax.export.export(float_models.model(seed))(*samples[0]), samples, target=target)
    if any("will refuse" in str(warning.message) for warning in caught):
        # Of these models, int32 refuses only a product of many values.
        with pytest.raises(LoweringError, match="it multiplies" if target.name == "int32" else None):
            qdq.lower(model, target=target)
    else:
        assert qdq.check(model, qdq.lower(model, target=target), target=target, samples=samples, min_sqnr=25).passed


def test_scales_are_powers_of_two_and_products_are_of_bytes():
    model = qdq.quantize(export(encoder, *IDS[0]), IDS, target=SHIFTS)
    assert all((np.frexp(type.scales)[0] == 0.5).all() for type in types_of(model))
    assert {layer.scheme for layer in model.layers} == {"w8", "w8a8"}
    lowered = qdq.lower(model, target=SHIFTS)
    assert {str(x.type.stored) for op in ops(lowered, PRODUCTS) for x in op.inputs} == {"i8"}
    assert decibels([encoder(*ids) for ids in IDS], qdq.run(lowered, IDS)["result0"]) > 22


def test_no_layer_is_widened_past_the_chip():
    with pytest.raises(qdq.Error, match="shifts has no product for w8a16, only i8\\*i8"):
        qdq.quantize(export(encoder, *IDS[0]), IDS, target=SHIFTS, scheme="w8a16")
    with pytest.raises(qdq.Error, match="50"):
        qdq.quantize(export(encoder, *IDS[0]), IDS, target=SHIFTS, min_sqnr=50)
    assert qdq.quantize(export(encoder, *IDS[0]), IDS, target="int32", min_sqnr=50).sqnr >= 50


def test_a_bias_fits_32_bits_beside_weights_that_have_died():
    kernel, bias = weights(0, 16, 4) * np.float32([1, 1e-9, 1, 0]), np.float32([0.1, 2, -1, 3])
    samples = draws(8, 16)
    model = qdq.quantize(export(lambda x: (x @ kernel + bias) @ weights(1, 4, 4), *samples[0]), samples, target="tosa")
    assert "tosa.add" not in str(qdq.lower(model, target="tosa")) and model.sqnr > 35


@pytest.mark.parametrize("target", ["int32", "tosa"])
@pytest.mark.parametrize("gain", [1e-5, 1e-7, 1e-12])
def test_a_channel_that_is_all_bias_does_not_spoil_the_bounds_of_others(gain, target):
    kernel, samples = weights(0, 16, 4) * np.float32([1, gain, 1, 1]), draws(8, 16)
    model = qdq.quantize(export(lambda x: jax.nn.hard_swish(x @ kernel + 0.5), *samples[0]), samples, target=target)
    assert qdq.check(model, target=target).passed


def test_a_conversion_that_may_not_fit_gets_the_warning():
    with jax.enable_x64():
        source = export(lambda x: x.astype(np.int64) > 10, np.zeros(2, np.uint32))
    with pytest.warns(qdq.QdqWarning, match="their values must fit"):
        qdq.lower(source, target="int32")


def test_what_does_not_take_tosa_says_so(examples, tmp_path):
    lowered = qdq.lower(examples / "tiny_cnn.mlir", target="tosa")
    for use in (qdq.to_jax, lambda program: program.save(tmp_path / "model.mlirbc")):
        with pytest.raises(qdq.Error, match="it is TOSA"):
            use(lowered)
    with pytest.raises(qdq.Error, match="has one function"):
        qdq.lower(dict.fromkeys("ab", export(jnp.negative, np.int32([1]))), target="tosa")


def test_an_empty_description_gets_a_warning(examples, tmp_path):
    (tmp_path / "npu.toml").write_text("")
    with pytest.warns(qdq.QdqWarning, match="is empty"):
        qdq.lower(examples / "tiny_cnn.mlir", target=tmp_path / "npu.toml")


def test_int32_survives_the_demotion_of_64_bits():
    model = qdq.quantize(export(encoder, *IDS[0]), IDS, target="int32")
    lowered = qdq.lower(model, target="int32", quantized_io=True)
    assert elements_of(lowered) <= {"i1", "i8", "i16", "i32"}
    run = iree.load(str(lowered), iree.WITHOUT_64_BITS)
    np.testing.assert_array_equal(run("main", *IDS[0]), interpreted(lowered, IDS[0])[0])


@pytest.mark.parametrize("target", ["int32", "tosa"])
def test_indices_of_64_bits_are_narrowed(target):
    samples = [(ids.astype(np.int64) - 3,) for (ids,) in IDS]
    with jax.enable_x64():
        source = export(lambda ids: jnp.asarray(weights(9, 50, 16))[ids] @ weights(8, 16, 4), *samples[0])
    with pytest.warns(qdq.QdqWarning, match="64-bit integers become 32-bit ones"):
        model = qdq.quantize(source, samples, target=target)
        lowered = qdq.lower(model, target=target)
    assert "i64" not in elements_of(lowered)
    assert qdq.check(model, lowered, target=target, samples=samples, min_sqnr=50).passed


def test_tosa_gets_the_sizes_of_the_samples():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 16"), np.float32)
    with pytest.warns(qdq.QdqWarning, match=r"tosa needs static sizes.*\[5, 16\]"):
        model = qdq.quantize(export(lambda x: (x @ weights(0, 16, 4)).mean(0), shape), draws(5, 16), target="tosa")
    assert qdq.check(model, qdq.lower(model, target="tosa"), target="tosa", samples=draws(5, 16), min_sqnr=50).passed


def test_a_file_serves_every_command_and_a_recipe_keeps_it(examples, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "npu.toml").write_text('\ufeffbase = "tosa"\r\nrounding = "twice"\r\npower_of_two_scales = true\r\n')
    given = examples / "tiny_cnn.float.mlir", "--calibration", examples / "tiny_cnn.npz"
    assert not command(
        "qdq", "quantize", *given, "--target", "npu.toml", "-o", "q.mlir", "--save-recipe", "r.toml"
    ).status
    assert command("qdq", "quantize", *given, "--recipe", "r.toml").out == (tmp_path / "q.mlir").read_text()
    assert "DOUBLE_ROUND" in command("qdq", "lower", "q.mlir", "--target", "npu.toml").out
    assert not command("qdq", "check", "q.mlir", "--target", "npu.toml").status
    assert not command("qdq", "report", given[0], "q.mlir", "--input", given[2], "--target", "npu.toml").status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nrounding = "up"', "npu.toml:2:1: error: chip description: 'rounding' must be one of even, half-up, twice"),
        ("multiplier = 16", "did you mean 'multiplier_bits'"),
        ("widest_integer = 32.0", "must be 32 or 64"),
        ('products = ["i8xi8"]', 'such as "i16\\*i8"'),
        ("table_entries = ", "not valid TOML"),
        ('base = "tosa"\nrounding = "even"', "TOSA rounds half up or twice"),
        ('base = "tosa"\ntable_entries = 256', "npu.toml:2:1: .*'table_entries' is fixed by TOSA"),
        pytest.param("name" + ".a" * 10_000 + " = 1", "nested more than 8 levels", id="too deep"),
        (None, "cannot read"),
    ],
)
def test_a_wrong_description(text, message, tmp_path, examples):
    if text is not None:
        (tmp_path / "npu.toml").write_text(text)
    with pytest.raises(qdq.Error, match=message):
        qdq.lower(examples / "tiny_cnn.mlir", target=tmp_path / "npu.toml")


def test_a_wrong_chip_in_python():
    with pytest.raises(qdq.Error, match="'products' must be a list"):
        Chip(products="i8*i8")


@arm.needs_tools
def test_the_way_through_litert(examples, tmp_path):
    samples = [(x,) for x in np.load(examples / "tiny_cnn.npz")["arg0"]]
    model = qdq.quantize(
        examples / "tiny_cnn.float.mlir", samples, target=Target("bytes", chip=Chip(activation_bits=8))
    )
    assert {type.bits for type in types_of(model)} == {8}
    taken, given = (type for _, type in qdq.lower(model, target="tosa").journal.moved_parameters)
    got = arm.on_litert(str(model), stored(samples[0][0], taken), tmp_path).astype(int)
    assert decibels(qdq.run(model, samples[:1])["result0"][0], (got - given.zero_point) * given.scale) > 35
    assert arm.percent_on_npu(tmp_path, "model.tflite", "ethos-u55-128") == 100


@pytest.mark.parametrize("depthwise", [False, True])
def test_iree_computes_what_is_lowered_for_unsigned_activations(depthwise):
    def model(x):
        kernel = weights(0, 3, 1 if depthwise else 4, 4)
        layout = {"dimension_numbers": ("NWC", "WIO", "NWC"), "feature_group_count": 4 if depthwise else 1}
        x = jax.lax.conv_general_dilated(x, kernel, (1,), "SAME", **layout)
        return jnp.einsum("bwc,bvc->bwv", x @ weights(1, 4, 4), x)

    samples, chip = draws(2, 6, 4), CHIPS["small"]
    lowered = qdq.lower(qdq.quantize(export(model, *samples[0]), samples, target=chip), target=chip)
    expected, actual = (qdq.run(lowered, samples, backend=backend)["result0"] for backend in ("numpy", "iree"))
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_iree_computes_a_dot_of_unsigned_bytes():
    program = """!a = tensor<2x2xui8>
    func.func @main(%a: !a) -> tensor<2x2xi32> {
      %r = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (!a, !a) -> tensor<2x2xi32>
      return %r : tensor<2x2xi32>
    }"""
    a = np.uint8([[200, 3], [255, 128]])
    assert qdq.run(program, [a], backend="iree")["result0"][0].tolist() == (a.astype(int) @ a).tolist()


def test_a_product_of_ones_own_keeps_to_the_chips_types():
    def on_chip(base):
        class Call(base):
            benefit = 30

            def declines(self, product):
                return None if isinstance(product, hlo.DotGeneralOp) else "it is no dot"

            def multiply(self, product, lhs, rhs, padding, wide):
                result = product.result.type.with_element(wide)
                return lhs.build.make(hlo.CustomCallOp, [lhs, rhs], result, call_target_name="dot")

        return CHIPS["small"].with_rules([Call()])

    samples = draws(8, 16)
    model = qdq.quantize(export(lambda x: x @ weights(0, 16, 4), *samples[0]), samples, target=CHIPS["small"])
    with pytest.raises(qdq.Error, match="no product of i8 by i8; a subclass of ChipProduct"):
        qdq.lower(model, target=on_chip(IntegerProduct))
    (call,) = ops(qdq.lower(model, target=on_chip(ChipProduct)), hlo.CustomCallOp)
    assert [str(x.type.stored) for x in call.inputs] == ["ui8", "i8"]
    references = {"dot": lambda lhs, rhs: lhs.astype(np.int32) @ rhs}
    assert qdq.check(model, target=on_chip(ChipProduct), references=references).passed


def test_tosa_is_checked_on_an_image_of_unsigned_bytes():
    samples = [(x,) for x in np.random.default_rng(0).integers(0, 256, (8, 4, 16), np.uint8)]
    model = export(lambda x: jnp.tanh((x.astype(np.float32) / 127.5 - 1) @ weights(0, 16, 4)), *samples[0])
    quantized = qdq.quantize(model, samples, target="tosa")
    assert qdq.check(quantized, qdq.lower(quantized, target="tosa"), target="tosa", samples=samples, min_sqnr=30).passed


def test_a_report_takes_a_model_whose_layers_hold_other_scales_than_powers_of_two():
    samples = draws(8, 16)
    model = export(lambda x: jax.nn.hard_swish(x @ weights(0, 16, 16)) @ weights(1, 16, 4), *samples[0])
    report = qdq.report(model, qdq.quantize(model, samples, target=SHIFTS), samples, target=SHIFTS)
    assert len(report.layers) >= 2
