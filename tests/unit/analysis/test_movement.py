import pytest

from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse
from qdq_passes.analysis.movement import follow_axis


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
