"""The log of the quantizer's edits to the float model."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq.quantizer import steps
from qdq.quantizer.edits import Editor, edits_of, replay
from qdq_passes.transforms.fold import Fold
from support import upstream
from support.trials import attention, draws, weights

SPREAD = np.geomspace(0.01, 100, 8, dtype=np.float32)
SAMPLES = draws(1, 6, 8, count=4)


def text_of(function):
    return jax.jit(function).lower(*SAMPLES[0]).as_text()


def block(x):
    x = jax.nn.relu(attention(x) @ (weights(3, 8, 8) * SPREAD)) @ (weights(4, 8, 8) / SPREAD[:, None])
    return (x * SPREAD + jnp.sin(jnp.arange(8.0))) @ (weights(5, 8, 1) / SPREAD[:, None])


IN_FLOAT = text_of(block)
KEPT_LINE = [number for number, line in enumerate(IN_FLOAT.splitlines(), 1) if "dot_general" in line][5]


@pytest.fixture(scope="module")
def quantized():
    return str(qdq.quantize(IN_FLOAT, SAMPLES))


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({}, "import_constants expose_layers fold_constants divide_after smooth"),
        (
            {"keep_float": f":{KEPT_LINE}:"},
            "import_constants expose_layers keep_float fold_constants divide_after smooth",
        ),
        (
            {"integer_only": True},
            "import_constants inline_composites expose_layers fold_constants precompute_constants smooth"
            " separate_layers",
        ),
        ({"scheme": "w4"}, "import_constants expose_layers fold_constants divide_after smooth"),
    ],
)
def test_replaying_the_stored_log_gives_the_model_that_was_quantized(options, kinds, monkeypatch):
    planned, emit = [], steps.emit
    monkeypatch.setattr(steps, "emit", lambda plan, chosen: planned.append(plan.module) or emit(plan, chosen))
    text = str(qdq.quantize(IN_FLOAT, SAMPLES, **options))
    upstream.parse(text)
    assert re.findall(r"qdq\.(?!block_)\w+", text) == ["qdq.edits"]
    floating = qdq.load(IN_FLOAT)
    edits = edits_of(qdq.load(text), floating)
    assert [edit.kind for edit in edits] == kinds.split()
    replay(floating, edits)
    assert str(floating) == str(planned[0])


def test_a_change_that_is_not_logged_is_noticed():
    editor = Editor(qdq.load(text_of(lambda x: x + jnp.arange(8.0) * 2)))
    Fold().run(editor.module)
    with pytest.raises(AssertionError, match="other than an Edit"):
        editor.prepare()


def test_both_lowerings_drop_the_log(quantized, command, tmp_path):
    (tmp_path / "q.mlir").write_text(quantized)
    for name in ("qdq-lower", "stablehlo-legalize-quant-to-math"):
        status, out, _ = command("qdq-opt", "-p", name, str(tmp_path / "q.mlir"))
        assert status == 0 and "dot_general" in out and "qdq." not in out


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("version = 1", "version = 2", "has version 2, and this qdq reads up to 1; upgrade"),
        ("version = 1", "version = 0", "there is no version 0"),
        ("version = 1", "release = 1", "its version is missing"),
        ("qdq.edits = ", "qdq.edits = 1, other.log = ", "it is of the wrong type"),
        ('"fold_constants"', '"prune"', "knows no edit 'prune'"),
        ('"fold_constants"', '"fold_constants", fast', "'fold_constants' has the keys"),
        (r"ordinal = \d+ : i64", 'ordinal = "first"', "the ordinal of an op is of the wrong type"),
        (r"factors = \[dense<[^>]*>", "factors = [dense<0.0>", "not a vector of positive"),
        (r"factors = \[", "factors = [dense<1.0> : tensor<8xf32>, ", r"ops, and factors for"),
        (r"factors = \[dense<[^>]*> : tensor<8", "factors = [dense<1.0> : tensor<7", "and 7 input channels"),
        (r"ordinal = \d+", "ordinal = 99", "there is no stablehlo.dot_general number 100"),
    ],
)
def test_a_damaged_log_is_an_error(quantized, pattern, damage, message):
    damaged = re.sub(pattern, damage, quantized, count=1)
    with pytest.raises(qdq.Error, match=message):
        qdq.report(IN_FLOAT, damaged, SAMPLES)
    qdq.lower(damaged)  # which has no use for it


def test_the_log_of_another_model_is_an_error(quantized):
    other = text_of(lambda x: attention(x, heads=4) @ weights(0, 8, 1))
    with pytest.raises(qdq.Error, match=r"not made from this float model: .* is \(tensor<.*, and was \(tensor<"):
        qdq.report(other, quantized, SAMPLES)


def test_weights_that_repeat_along_a_dynamic_batch_are_a_dense_layer():
    kernel = weights(6, 8, 8) * SPREAD

    def layer(x):
        return jnp.einsum("brk,bkc->brc", x, jnp.broadcast_to(kernel, (x.shape[0], 8, 8))) / SPREAD

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 6, 8"), np.float32)
    exported = jax.export.export(jax.jit(layer))(spec)
    quantized = qdq.quantize(exported, SAMPLES)
    assert 'kind = "unbatch_weights"' in str(quantized)
    x = np.concatenate([sample[0] for sample in SAMPLES])
    error = qdq.to_jax(quantized).call(x) - layer(x)
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(
        layer(x)
    )  # one scale for all columns would lose the small ones
    assert qdq.report(exported, quantized, SAMPLES).layers
