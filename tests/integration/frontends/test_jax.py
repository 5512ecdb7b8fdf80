"""Programs and samples as JAX gives them: bytecode, serialized exports and trees of arguments."""

import io
import sys

import jax
import numpy as np
import pytest

import qdq
from support import upstream
from support.trials import decibels

TEXT = "func.func @main(%x: tensor<2x!quant.uniform<i8:f32, 0.5:3>>) { return }"


def serialized_export():
    return bytes(jax.export.export(jax.jit(lambda x: x * np.float32(3)))(np.zeros(2, np.float32)).serialize())


def test_bytecode():
    upstream.parse(TEXT).operation.write_bytecode(stream := io.BytesIO())
    (result,) = qdq.load(stream.getvalue()).main.block.args
    assert result.type is qdq.load(TEXT).main.block.args[0].type


def test_a_serialized_export_and_the_portable_artifact_in_it():
    data = serialized_export()
    artifact = jax.export.deserialize(bytearray(data)).mlir_module_serialized
    assert "stablehlo.multiply" in str(qdq.load(data))
    assert str(qdq.load(artifact)) == str(qdq.load(data))


def test_a_truncated_export():
    with pytest.raises(qdq.Error, match="is a serialized JAX export that is damaged"):
        qdq.load(serialized_export()[:-200])


def test_without_jax_the_error_names_the_extra(monkeypatch):
    data = serialized_export()
    monkeypatch.setitem(sys.modules, "qdq.io.bytecode", None)
    monkeypatch.delattr("qdq.io.bytecode", raising=False)
    with pytest.raises(qdq.Error, match=r"is a serialized JAX export; to read it, pip install 'qdq-dialect\[xla\]'"):
        qdq.load(data)


def test_samples_may_be_the_trees_that_the_function_takes():
    x, n = np.arange(24, dtype=np.float32).reshape(4, 2, 3), np.arange(4, dtype=np.int32)
    samples = [({"w": w, "unused": w}, factor) for w, factor in zip(x, n, strict=True)]
    lowered = jax.jit(lambda tree, factor: tree["w"] * factor).lower(*samples[0])
    assert qdq.run(lowered, iter(samples))["result0"].tolist() == (x * n[:, None, None]).tolist()


def test_large_constants_that_a_lowered_function_closes_over_are_its_weights():
    random = np.random.default_rng(0)
    w, x = random.normal(size=(32, 32)).astype(np.float32), random.normal(size=(4, 2, 32)).astype(np.float32)
    on_device = jax.numpy.asarray(w.T)
    function = jax.jit(lambda unused, bias, x: x @ w @ on_device + bias)
    lowered, bias, expected = function.lower(w, w[0], x[0]), w[0], x @ w @ w.T + w[0]
    found = qdq.run(lowered, [(w, bias, sample) for sample in x])["result0"]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    quantized = qdq.quantize(function.lower(w[:3], bias, x[0]), [(w[:3], sample) for sample in x], params=bias)
    assert str(qdq.lower(quantized)).count("xi8>) -> tensor<2x32xi32>") == 2
    assert decibels(expected[0], qdq.to_jax(quantized).call(w[:3], x[0])) > 25


def test_text_that_lacks_its_constants_says_what_to_do():
    text = "func.func @main(%w: tensor<2xf32> {jax.const = true}, %x: tensor<2xf32>) { return }"
    with pytest.raises(qdq.Error, match=r"JAX made 1 of them from constants.*pass the Lowered itself"):
        qdq.run(text, [(np.float32([1, 2]),)])
