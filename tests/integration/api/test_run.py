"""`qdq run` gives the same results on each back end."""

import re
import sys

import jax
import ml_dtypes
import numpy as np
import pytest

import qdq

BACKENDS = pytest.mark.parametrize("backend", ["numpy", "xla", "iree"])
QUANTIZED = """
!in = tensor<4x!quant.uniform<ui8:f32, 0.5:128>>
!out = tensor<4x!quant.uniform<i4:f32, 16.0>>
func.func public @model(%x: !in, %y: tensor<bf16>, %p: tensor<2xi1>, %d: tensor<f64>)
    -> (!in, !out, tensor<bf16>, tensor<2xi1>, tensor<f64>) {
  %a = stablehlo.negate %x : !in
  %b = stablehlo.uniform_quantize %x : (!in) -> !out
  %c = stablehlo.add %y, %y : tensor<bf16>
  %q = stablehlo.not %p : tensor<2xi1>
  %e = stablehlo.add %d, %d : tensor<f64>
  return %a, %b, %c, %q, %e : !in, !out, tensor<bf16>, tensor<2xi1>, tensor<f64>
}"""
SAMPLES = {"arg0": [[0, 100, 255, 128]], "arg1": [1.5], "arg2": [[True, False]], "arg3": [1 + 2.0**-40]}
EXPECTED = [[[255, 156, 1, 128]], [[-4, -1, 4, 0]], [3.0], [[False, True]], [2 + 2.0**-39]]


@BACKENDS
def test_quantized_and_narrow_types_in_the_signature(backend):
    results = qdq.run(QUANTIZED, SAMPLES, backend=backend)
    assert [x.tolist() for x in results.values()] == EXPECTED
    assert [x.dtype for x in results.values()] == [np.uint8, ml_dtypes.int4, ml_dtypes.bfloat16, bool, np.float64]


@BACKENDS
def test_dynamic_shapes(backend):
    weights = np.arange(6, dtype=np.float32).reshape(3, 2)

    def function(x):
        return jax.nn.softmax(x.reshape(-1, 3) @ weights / x.shape[0]).mean(0)

    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 6"), np.float32)
    samples = [np.random.default_rng(n).standard_normal((n, 6), np.float32) for n in (2, 5)]
    results = qdq.run(jax.export.export(jax.jit(function))(shape), samples, backend=backend)
    np.testing.assert_allclose(results["result0"], list(map(function, samples)), atol=1e-5)


@pytest.mark.parametrize("backend", ["xla", "iree"])
def test_what_a_back_end_refuses_is_an_error(backend):
    text = """func.func @main() -> tensor<f32> {
      %y = stablehlo.custom_call @mystery() : () -> tensor<f32>
      return %y : tensor<f32>
    }"""
    with pytest.raises(qdq.Error, match=f"{backend} cannot run the program"):
        qdq.run(text, backend=backend)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "qdq.backends.iree", raising=False)
    monkeypatch.setitem(sys.modules, "iree", None)
    with pytest.raises(qdq.Error, match=r"pip install 'qdq-dialect\[iree\]'"):
        qdq.run(QUANTIZED, SAMPLES, backend="iree")


def test_results_of_different_shapes_are_an_error():
    text = "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> { return %x : tensor<?xf32> }"
    with pytest.raises(qdq.Error, match=r"result0 has shape \[1\] for one sample and \[2\] for another"):
        qdq.run(text, [np.ones(1), np.ones(2)])


def test_the_command(command, tmp_path):
    model, samples, output = (tmp_path / name for name in ("model.mlir", "in.npz", "out.npz"))
    model.write_text(QUANTIZED)
    np.savez(samples, **SAMPLES)
    status, out, _ = command("qdq", "run", model, "--input", samples, "-o", output, "--time")
    assert status == 0 and re.match(r"numpy: [\d.]+ ms a sample", out)
    with np.load(output) as saved:
        assert {name: x.tolist() for name, x in saved.items()} == {f"result{i}": x for i, x in enumerate(EXPECTED)}
    assert "result0: uint8[1, 4]\n[[255 156   1 128]]" in command("qdq", "run", model, "--input", samples).out
    status, _, err = command("qdq", "run", model)
    assert status == 1 and "samples are needed: the program takes 4 arguments" in err


@BACKENDS
def test_tuples_among_the_results_are_flattened(backend):
    text = """
    !t = tensor<2xi32>
    func.func @main(%x: !t) -> (tuple<!t, tuple<!t>>, !t) {
      %y = stablehlo.negate %x : !t
      %inner = stablehlo.tuple %y : tuple<!t>
      %outer = stablehlo.tuple %x, %inner : tuple<!t, tuple<!t>>
      %z = stablehlo.add %x, %x : !t
      return %outer, %z : tuple<!t, tuple<!t>>, !t
    }"""
    results = qdq.run(text, np.array([1, 2]), backend=backend)
    assert [x.tolist() for x in results.values()] == [[[1, 2]], [[-1, -2]], [[2, 4]]]
