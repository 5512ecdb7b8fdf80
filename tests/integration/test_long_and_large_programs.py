"""Programs that are very long, tensors that are very large, and sizes that have only a bound."""

import sys

import numpy as np
import pytest

from support import xla
from support.graph import count, run_passes

LEGALIZE = "stablehlo-legalize-quant-to-math"
TO_QDQ = "stablehlo-legalize-quantized-op-to-qdq"
Q = "!quant.uniform<i8:f32, 0.5:1>"


@pytest.mark.parametrize(
    "pipeline",
    [
        LEGALIZE,
        "qdq-lower{target=xla-cpu}",
        "qdq-lower{integer-only=true}",
        "qdq-mark-shape-subgraphs,qdq-expand-tan,qdq-strip{bits=8}",
        f"stablehlo-legalize-qdq-to-quantized-op,{TO_QDQ}",
    ],
)
def test_a_chain_longer_than_the_stack_is_deep(pipeline):
    length = 2 * sys.getrecursionlimit()
    steps = ("abs %v{} :", "reverse %v{}, dims = [0] :")
    chain = "\n".join(f"%v{i + 1} = stablehlo.{steps[2 * i // length].format(i)} tensor<2xf32>" for i in range(length))
    source = f"""func.func @main(%x: tensor<2x{Q}>) -> tensor<2x{Q}> {{
      %v0 = stablehlo.uniform_dequantize %x : (tensor<2x{Q}>) -> tensor<2xf32>
      {chain}
      %y = stablehlo.uniform_quantize %v{length} : (tensor<2xf32>) -> tensor<2x{Q}>
      return %y : tensor<2x{Q}>
    }}"""
    assert count(run_passes(source, pipeline), "reverse") == length // 2


HUGE = f"""
!q = tensor<1000000000000x{Q}>
!f = tensor<1000000000000xf32>
func.func @main(%x: !q) -> !q {{
  %c = "stablehlo.constant"() <{{value = dense<3> : tensor<1000000000000xi8>}}> : () -> !q
  %p = stablehlo.power %x, %c : !q
  %t = stablehlo.tan %p : !q
  %d = stablehlo.uniform_dequantize %t : (!q) -> !f
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %m = "stablehlo.reduce_window"(%d, %least) <{{
    window_dimensions = array<i64: 3>, padding = dense<1> : tensor<1x2xi64>
  }}> ({{
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %greater = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %greater : tensor<f32>
  }}) : (!f, tensor<f32>) -> !f
  %y = stablehlo.uniform_quantize %m : (!f) -> !q
  return %y : !q
}}"""


@pytest.mark.parametrize(
    "pipeline", [f"{LEGALIZE}{{target=xla-cpu}}", "qdq-lower", f"{TO_QDQ},qdq-lower{{integer-only=true}}"]
)
def test_a_huge_splat_is_never_expanded(pipeline):
    output = run_passes(HUGE, pipeline)
    assert "!quant" not in output and len(output) < 20_000


@pytest.mark.parametrize("pipeline", [LEGALIZE, "qdq-lower{integer-only=true}"])
def test_xla_runs_a_bounded_size(pipeline):
    source = f"""
    !some = tensor<?x2x{Q}, #stablehlo.bounds<3, ?>>
    !axis = !quant.uniform<i8:f32:1, {{0.25:3, 1.0:-2}}>
    !result = tensor<?x2x!axis, #stablehlo.bounds<3, ?>>
    func.func @main(%x: tensor<3x2x{Q}>, %rows: tensor<i32>) -> !result {{
      %some = stablehlo.set_dimension_size %x, %rows, dim = 0 : (tensor<3x2x{Q}>, tensor<i32>) -> !some
      %y = stablehlo.uniform_quantize %some : (!some) -> !result
      return %y : !result
    }}"""
    x = np.array([[5, 9], [100, -7], [0, 0]], np.int8)
    (got,) = xla.compile_text(run_passes(source, pipeline))([x, np.int32(2)])
    assert got[:2].tolist() == [[11, 2], [127, -6]]  # the buffer is as large as the bound
