"""Each kind of op and layer on each kind of chip: within the stated error, or refused with a reason of the manual."""

import os
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq_passes.rewriting import LoweringError
from support import xla
from support.chips import CHIPS, elements_of, interpreted, steps_off
from support.families import FAMILIES, draw
from support.layers import Layer, Operand, quant
from support.nonlinear import (
    FUNCTIONS,
    KEPT,
    LOG_SOFTMAXES,
    NONE_KEPT,
    NORMS,
    SHARES,
    SOFTMAXES,
    every,
    rows,
    softmax_layer,
)

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "3"))
EVERYDAY = {"add-per-axis", "dot-general", "convolution", "convolution-unusual", "depthwise", "qdq-dot", "pooling"}
pytestmark = pytest.mark.filterwarnings("ignore::qdq.QdqWarning")


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_generated_program_is_right_or_refused(family, chip):
    for index in range(COUNT):
        program = draw(family, index + COUNT * list(CHIPS).index(chip), SEED)
        try:
            lowered = qdq.lower(program.text(), target=CHIPS[chip])
        except LoweringError as error:
            is_stated = re.search("computes in b?f|groups of the batch|static sizes|no f32", str(error))
            assert family not in EVERYDAY or is_stated, program.text()
            continue
        assert chip == "wide" or not {"i64", "ui64"} & elements_of(lowered)
        verdicts = qdq.check(program.text(), target=CHIPS[chip])
        assert verdicts.passed, f"{verdicts}\n{program.text()}"
        if chip in ("int32", "tflite") and not any(element.startswith(("f", "bf")) for element in elements_of(lowered)):
            arguments = [program.inputs[name] for name in program.arguments]
            np.testing.assert_array_equal(xla.run(str(lowered), *arguments)[0], interpreted(lowered, arguments)[0])


def allowed(bits, chip):
    """What the manual states for softmax and norms, and half a step for the rounding itself."""
    return 0.5 + (1 if bits == 8 else 4) + (2 if chip == "small" and bits == 16 else 0)


@pytest.mark.parametrize("chip", ["int32", "tosa", "small"])
@pytest.mark.parametrize(("name", "bits"), [("plain", 8), ("added-least", 8), *((name, 16) for name in SOFTMAXES)])
def test_softmax(name, bits, chip):
    assert steps_off(softmax_layer(name, bits), CHIPS[chip]) < allowed(bits, chip)


@pytest.mark.parametrize("chip", ["int32", "tosa"])
@pytest.mark.parametrize("scale", [1e-9, 1e-6, 1e-3, 3.0])
def test_softmax_of_a_long_row_at_any_scale(scale, chip):
    scores = Operand.random((2, 30000), quant("i16", scale))
    result = quant("ui16", max(Layer(jax.nn.softmax, [scores], None).expected().max() / 65535, 2**-27))
    if scale > 1e-9:
        assert steps_off(Layer(jax.nn.softmax, [scores], result), CHIPS[chip]) < allowed(16, chip)
    assert qdq.check(Layer(jax.nn.softmax, [scores], result).text, target=CHIPS[chip]).passed


@pytest.mark.parametrize("chip", ["int32", "tosa", "small"])
@pytest.mark.parametrize("name", LOG_SOFTMAXES)
def test_log_softmax(name, chip):
    function, masks = LOG_SOFTMAXES[name]
    scores = Operand.random((3, 12, 12), quant("i16", 14 / 2**16, -9))
    layer = Layer(function, [scores, *masks], quant("ui16", 70 / 2**16, 65535))
    assert steps_off(layer, CHIPS[chip]) < allowed(16, chip)


@pytest.mark.parametrize("chip", ["int32", "tosa"])
def test_a_row_that_is_masked_throughout_gives_zeros(chip):
    def guarded(x, mask):
        logits = x + jnp.where(mask[:, None] > 0, 0, -jnp.inf)
        return jnp.where((logits == -jnp.inf).all(-1, keepdims=True), 0, jax.nn.softmax(logits))

    layer = Layer(guarded, [Operand.random((3, 12, 12), quant("i16", 2e-4)), NONE_KEPT], SHARES)
    assert steps_off(layer, CHIPS[chip]) < allowed(16, chip)


def test_a_dynamic_batch_in_32_bits():
    assert steps_off(softmax_layer("added-least", 16, dynamic=True), "int32") < allowed(16, "int32")
    layer = Layer(NORMS["layer"], [rows(quant("i16", 1e-4))], quant("i16", 3e-4), dynamic=True)
    assert steps_off(layer, "int32") < allowed(16, "int32")


@pytest.mark.parametrize("chip", ["int32", "tosa", "small"])
@pytest.mark.parametrize(("name", "storage"), [("layer", "i8"), ("rms", "ui8"), *((name, "i16") for name in NORMS)])
def test_normalization(name, storage, chip):
    bits = int(storage.lstrip("ui"))
    layer = Layer(NORMS[name], [rows(quant(storage, 7 / 2**bits, 21))], quant(storage, 16 / 2**bits, 100))
    assert steps_off(layer, CHIPS[chip]) < allowed(bits, chip)


@pytest.mark.parametrize("chip", ["int32", "tosa"])
def test_normalization_at_its_limits(chip):
    tiny = Layer(NORMS["var-and-sqrt"], [rows(quant("i16", 1e-8))], quant("i16", 4e-6))
    long = Operand(np.where(np.arange(2 * 16384).reshape(2, -1) % 3, 65535, 0), quant("ui16", 1e-3))
    peaked = Operand(np.where(np.arange(16384) == 5, 32767, 1)[None], quant("i16", 1e-3))
    layers = [
        tiny,
        Layer(jax.nn.standardize, [long], quant("i16", 1e-4)),
        Layer(NORMS["rms-by-power"], [peaked], quant("i16", 4e-3)),
    ]
    assert max(steps_off(layer, CHIPS[chip]) for layer in layers) < allowed(16, chip)


@pytest.mark.parametrize("chip", ["tosa", "tflite", "small"])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "step"])
def test_a_function_of_16_bits_is_interpolated(name, bits, chip):
    layer = Layer(
        FUNCTIONS[name], [every(quant("i16", 9 / 2**16, 5))], quant(f"i{bits}", 4 / 2**bits, -(2 ** (bits - 2)))
    )
    assert "interpolated-table" in qdq.lower(layer.text, target=CHIPS[chip]).explanation
    assert steps_off(layer, CHIPS[chip]) < 0.5 + (1 if bits == 8 else 128)


def test_a_function_that_leaps_is_gathered_on_tosa_and_refused_elsewhere():
    layer = Layer(FUNCTIONS["step"], [every(quant("i16", 9 / 2**16))], quant("i16", 4 / 2**16))
    assert steps_off(layer, "tosa") < 0.51
    with pytest.raises(LoweringError, match=r"512 straight pieces are [\d,]+ steps off.*65,536 entries"):
        qdq.lower(layer.text, target=CHIPS["tflite"])


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("weight_bits", "depth"), [(8, 40), (8, 3000), (16, 40), (16, 8000)])
def test_products_of_16_bits_at_their_largest(weight_bits, depth, chip):
    a, b = (
        Operand.random((5, depth), quant("i16", 1e-4, 300)),
        Operand.random((depth, 6), quant(f"i{weight_bits}", 2.0**-weight_bits)),
    )
    a.data[0], a.data[1], b.data[:, 0] = -32768, 32767, b.element.storage_min
    layer = Layer(lambda a, b: a @ b + 0.37, [a, b], quant("i16", depth**0.5 * 1e-4))
    assert steps_off(layer, CHIPS[chip]) < (
        2.6 if chip == "small" else 0.82 if CHIPS[chip].chip.rounding == "twice" else 0.57
    )


@pytest.mark.parametrize("chip", ["tosa", "tflite"])
def test_a_table_rounds_to_even_on_any_chip(chip):
    layer = Layer(lambda x: jnp.maximum(x, x * 0.5), [every(quant("i8", 0.25))], quant("i8", 0.25))
    assert layer.layers(target=CHIPS[chip]) == ["chain"]
    for lowered in (None, qdq.lower(layer.text, target=CHIPS[chip])):
        assert qdq.check(layer.text, lowered, target=CHIPS[chip]).passed


def test_a_masked_mean_divides_in_32_bits():
    x, count = Operand.random((3, 12), quant("i16", 1e-3, 9)), Operand(KEPT.data * 700 + 3, quant("i16", 1e-3))
    for result in (quant("i16", 2e-3), quant("i16", 1e-6), quant("i8", 0.4)):
        assert max(steps_off(Layer(jnp.divide, [x, count], result), chip) for chip in ("int32", "tosa")) < 0.57
