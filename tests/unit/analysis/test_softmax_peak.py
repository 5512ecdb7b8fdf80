import pytest

from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse
from qdq_passes.layers.softmax import match_softmax, peaks_at_one


@pytest.mark.parametrize(("initial", "peaks"), [("0xFF800000", True), ("-3.40282347E+38", True), ("0.0", False)])
def test_a_maximum_that_may_be_its_initial_value_gives_no_peak_of_one(initial, peaks):
    module = parse(f"""
    !x = tensor<2x3xf32>
    !row = tensor<2xf32>
    func.func @main(%x: !x) -> !x {{
      %least = stablehlo.constant dense<{initial}> : tensor<f32>
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %0 = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1]
          : (!x, tensor<f32>) -> !row
      %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (!row) -> !x
      %2 = stablehlo.subtract %x, %1 : !x
      %3 = stablehlo.exponential %2 : !x
      %4 = stablehlo.reduce(%3 init: %zero) applies stablehlo.add across dimensions = [1] : (!x, tensor<f32>) -> !row
      %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (!row) -> !x
      %6 = stablehlo.divide %3, %5 : !x
      return %6 : !x
    }}""")
    assert peaks_at_one(match_softmax(ops_of(module.main.block)[-2])) is peaks
