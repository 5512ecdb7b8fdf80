import numpy as np
import pytest

from qdq_dialect.ir import ops_of, terminator
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.syntax import parse, parse_type
from qdq_passes.analysis.float_limits import survives_round_trip
from qdq_passes.analysis.movement import follow_axis
from qdq_passes.analysis.shapes import ShapeAnalysis


def test_a_constant_is_found_behind_views_and_stays_compact():
    module = parse("""func.func @main(%sizes: tensor<3xi32>) -> (tensor<?x5x3xf32>, tensor<3xi32>) {
      %0 = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi8>
      %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<3xi8>) -> tensor<3x5xi8>
      %2 = stablehlo.convert %1 : (tensor<3x5xi8>) -> tensor<3x5xf32>
      %3 = stablehlo.reshape %2 : (tensor<3x5xf32>) -> tensor<3x1x5xf32>
      %4 = stablehlo.dynamic_broadcast_in_dim %3, %sizes, dims = [2, 0, 1]
        : (tensor<3x1x5xf32>, tensor<3xi32>) -> tensor<?x5x3xf32>
      return %4, %sizes : tensor<?x5x3xf32>, tensor<3xi32>
    }""")
    constant, argument = terminator(module.main.block).inputs
    np.testing.assert_array_equal(constant_array(constant), np.array([[[1, 2, 3]]], np.float32), strict=True)
    assert constant_number(constant) is None and constant_array(argument) is None


@pytest.mark.parametrize(
    ("op", "result", "axes"),
    [
        ("transpose %x, dims = [2, 0, 1]", "4x2x3", [1, 2, 0]),
        ("reshape %x", "6x1x4", [None, None, 2]),
        ("reshape %x", "3x2x4", [None, None, 2]),
        ("reshape %x", "1x2x3x2x2", [1, 2, None]),
        ("broadcast_in_dim %x, dims = [3, 0, 1]", "3x4x5x2", [3, 0, 1]),
        ("slice %x [0:2, 1:3, 0:4]", "2x2x4", [0, None, 2]),
        ("reverse %x, dims = [0]", "2x3x4", [None, 1, 2]),
    ],
)
def test_an_axis_is_followed(op, result, axes):
    module = parse(f"""func.func @main(%x: tensor<2x3x4xf32>) {{
      %0 = stablehlo.{op} : (tensor<2x3x4xf32>) -> tensor<{result}xf32>
      return
    }}""")
    assert [follow_axis(ops_of(module.main.block)[0], axis) for axis in range(3)] == axes


@pytest.mark.parametrize(
    ("parameters", "survives"),
    [
        ("i8:f32, 0.1", True),
        ("i16:f32, 0.1", True),
        ("i32:f32, 0.1", False),
        ("i8:bf16, 0.1", False),
        ("i8:f16, 0.1", True),
        ("i8:f16, 1000.0", False),
    ],
)
def test_round_trips(parameters, survives):
    assert survives_round_trip(parse_type(f"tensor<!quant.uniform<{parameters}>>").element) is survives


def test_the_shape_analysis_walks_a_long_chain():
    steps = "".join(f"%{i + 1} = stablehlo.add %{i}, %{i} : tensor<i32>\n" for i in range(3000))
    module = parse(f"""func.func @main(%x: tensor<?xf32>) -> tensor<i32> {{
      %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
      {steps} return %3000 : tensor<i32>
    }}""")
    analysis = ShapeAnalysis(module)
    assert sum(map(analysis.is_shape_op, ops_of(module.main.block))) == 3001
