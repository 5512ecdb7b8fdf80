"""The floats that `integer-only` lets a function keep at its two ends, and what it says of the others."""

import numpy as np
import pytest

import qdq
from qdq_passes.rewriting import LoweringError
from support.graph import run_passes

INTEGER_ONLY = "qdq-lower{integer-only=true}"


def model(result="%narrow"):
    return f"""
    !q = tensor<?x!quant.uniform<i8:f32, 0.5:1>>
    func.func @main(%x: tensor<?xbf16>) -> (tensor<?xbf16>, tensor<i32>) {{
      %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xbf16>) -> tensor<i32>
      %wide = stablehlo.convert %x : (tensor<?xbf16>) -> tensor<?xf32>
      %q = stablehlo.uniform_quantize %wide : (tensor<?xf32>) -> !q
      %sum = stablehlo.add %q, %q : !q
      %real = stablehlo.uniform_dequantize %sum : (!q) -> tensor<?xf32>
      %narrow = stablehlo.convert %real : (tensor<?xf32>) -> tensor<?xbf16>
      %more = stablehlo.add %narrow, %x : tensor<?xbf16>
      return {result}, %size : tensor<?xbf16>, tensor<i32>
    }}"""


def test_an_argument_may_be_measured_and_widened_and_a_result_narrowed():
    results = qdq.run(run_passes(model(), INTEGER_ONLY), [(np.array([1.125, -3.0, 50.0]),)])
    values, size = results["result0"][0], results["result1"][0]
    assert (values.tolist(), size) == ([2.0, -6.0, 63.0], 3)


def test_arithmetic_behind_the_last_convert_is_refused():
    with pytest.raises(LoweringError, match=r"stablehlo\.add computes in bf16"):
        run_passes(model("%more"), INTEGER_ONLY)


def test_a_refused_layer_is_listed_once_under_the_name_that_the_source_gives_it():
    source = """
    !w = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
    func.func @main(%x: tensor<2x2xf32>, %w: !w) -> tensor<2x2xf32> {
      %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<2x2xf32>, !w) -> tensor<2x2xf32>
      return %y : tensor<2x2xf32>
    }"""
    with pytest.raises(LoweringError) as raised:
        run_passes(source, INTEGER_ONLY)
    ((_, message),) = raised.value.faults
    assert message.startswith("stablehlo.dot_general computes in f32")
