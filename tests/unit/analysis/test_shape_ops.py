from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse
from qdq_passes.analysis.shapes import ShapeAnalysis


def test_the_shape_analysis_walks_a_long_chain():
    steps = "".join(f"%{i + 1} = stablehlo.add %{i}, %{i} : tensor<i32>\n" for i in range(3000))
    module = parse(f"""func.func @main(%x: tensor<?xf32>) -> tensor<i32> {{
      %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
      {steps} return %3000 : tensor<i32>
    }}""")
    analysis = ShapeAnalysis(module)
    assert sum(map(analysis.is_shape_op, ops_of(module.main.block))) == 3001
