"""Programs that IREE miscomputes or refuses as they are. With its workarounds, it gives the interpreter's values."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qdq
from qdq_dialect.syntax import parse

EXAMPLE = Path(__file__).parents[2] / "examples" / "tiny_cnn"

SUB_BYTE = """
!q = !quant.uniform<STORAGE:f32, 16.0:3>
func.func @main(%x: tensor<3x5xf32>) -> tensor<5x3xf32> {
  %q = stablehlo.uniform_quantize %x : (tensor<3x5xf32>) -> tensor<3x5x!q>
  %i = "stablehlo.constant"() <{value = dense<0> : tensor<STORAGE>}> : () -> tensor<!q>
  %p = "stablehlo.reduce_window"(%q, %i) <{
    window_dimensions = array<i64: 1, 3>, padding = dense<[[0, 0], [1, 1]]> : tensor<2x2xi64>
  }> ({
  ^bb0(%a: tensor<!q>, %b: tensor<!q>):
    %m = stablehlo.maximum %a, %b : tensor<!q>
    stablehlo.return %m : tensor<!q>
  }) : (tensor<3x5x!q>, tensor<!q>) -> tensor<3x5x!q>
  %r = stablehlo.reverse %p, dims = [1] : tensor<3x5x!q>
  %t = stablehlo.transpose %r, dims = [1, 0] : (tensor<3x5x!q>) -> tensor<5x3x!q>
  %y = stablehlo.uniform_dequantize %t : (tensor<5x3x!q>) -> tensor<5x3xf32>
  return %y : tensor<5x3xf32>
}"""
DEPTHWISE = """
!x = tensor<1x8x8x8xi8>
!w = tensor<3x3x1x8xi8>
func.func @main(%x: !x, %w: !w) -> tensor<1x6x6x8xi32> {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 8 : i64} : (!x, !w) -> tensor<1x6x6x8xi32>
  return %y : tensor<1x6x6x8xi32>
}"""
ZERO_POINTS = """
!a = tensor<BATCHx5x4x!quant.uniform<i8:f32, 0.5:22>>
!b = tensor<BATCHx4x4x!quant.uniform<i8:f32, 0.25:20>>
!x = tensor<BATCHx5x4xf32>
!y = tensor<BATCHx4x4xf32>
func.func @main(%a: !a, %b: !b) -> !x {
  %x = stablehlo.uniform_dequantize %a : (!a) -> !x
  %y = stablehlo.uniform_dequantize %b : (!b) -> !y
  %z = stablehlo.dot_general %x, %y, batching_dims = [0] x [0], contracting_dims = [2] x [2] : (!x, !y) -> !x
  return %z : !x
}"""
MATRIX_VECTOR = """
!f = tensor<24x16xf32>
func.func @main(%x: tensor<24x24xi16>, %w: tensor<24x16xi16>, %v: tensor<16xi16>) -> !f {
  %d = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<24x24xi16>, tensor<24x16xi16>) -> tensor<24x16xi32>
  %f = stablehlo.convert %d : (tensor<24x16xi32>) -> !f
  %s = stablehlo.sign %f : !f
  %q = stablehlo.convert %s : (!f) -> tensor<24x16xi16>
  %e = stablehlo.dot_general %q, %v, contracting_dims = [1] x [0]
    : (tensor<24x16xi16>, tensor<16xi16>) -> tensor<24xi32>
  %g = stablehlo.convert %e : (tensor<24xi32>) -> tensor<24xf32>
  %b = stablehlo.broadcast_in_dim %g, dims = [0] : (tensor<24xf32>) -> !f
  %y = stablehlo.add %b, %f : !f
  return %y : !f
}"""
MASK = """
!t = tensor<24x16xi32>
func.func @main(%x: tensor<24x16xi8>, %w: tensor<16x16xi8>, %mask: tensor<24xi1>, %other: !t) -> !t {
  %d = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<24x16xi8>, tensor<16x16xi8>) -> !t
  %m = stablehlo.broadcast_in_dim %mask, dims = [0] : (tensor<24xi1>) -> tensor<24x16xi1>
  %y = stablehlo.select %m, %d, %other : tensor<24x16xi1>, !t
  return %y : !t
}"""
SHARED_RESHAPE = """
!wide = tensor<3x2x16xi32>
func.func @main(%x: tensor<32xi16>) -> !wide {
  %r = stablehlo.reshape %x : (tensor<32xi16>) -> tensor<2x16xi16>
  %b = stablehlo.broadcast_in_dim %r, dims = [1, 2] : (tensor<2x16xi16>) -> tensor<3x2x16xi16>
  %c = stablehlo.convert %b : (tensor<3x2x16xi16>) -> !wide
  %n = stablehlo.negate %c : !wide
  %d = stablehlo.convert %r : (tensor<2x16xi16>) -> tensor<2x16xi32>
  %e = stablehlo.multiply %d, %d : tensor<2x16xi32>
  %f = stablehlo.broadcast_in_dim %e, dims = [1, 2] : (tensor<2x16xi32>) -> !wide
  %y = stablehlo.add %f, %n : !wide
  return %y : !wide
}"""

# Each with the target that it is lowered for. The back end has to mend what was lowered for another.
CASES = {
    "i4": (SUB_BYTE.replace("STORAGE", "i4"), "iree-cpu"),
    "ui4": (SUB_BYTE.replace("STORAGE", "ui4"), "portable"),
    "ui8": (SUB_BYTE.replace("STORAGE", "ui8"), "portable"),
    "depthwise": (DEPTHWISE, "portable"),
    "sums-by-vector": (ZERO_POINTS.replace("BATCH", "2"), "xla-cpu"),
    "sums-by-reduce": (ZERO_POINTS.replace("BATCH", "?"), "portable"),
    "matrix-vector": (MATRIX_VECTOR, "iree-cpu"),
    "mask": (MASK, "iree-cpu"),
    "shared-reshape": (SHARED_RESHAPE, "iree-cpu"),
}


@pytest.mark.parametrize("name", CASES)
def test_iree_gives_the_values_of_the_source(name):
    (program, target), rng = CASES[name], np.random.default_rng(0)
    sample = []
    for type in parse(program).main.signature.inputs:
        numbers = rng.integers(-128, 128, [size if size > 0 else 2 for size in type.shape])
        sample.append(numbers > 0 if type.stored.is_bool else numbers.astype(type.stored.dtype))
    got = qdq.run(qdq.lower(program, target=target), [tuple(sample)], backend="iree")
    np.testing.assert_array_equal(got["result0"], qdq.run(program, [tuple(sample)])["result0"])


def test_a_run_on_iree_is_quiet():
    command = ["run", f"{EXAMPLE}.mlir", "--input", f"{EXAMPLE}.npz", "--backend", "iree"]
    done = subprocess.run([sys.executable, "-m", "qdq", *command], capture_output=True, text=True, check=True)
    assert done.stderr == ""
