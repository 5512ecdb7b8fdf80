import numpy as np

from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse
from qdq_passes.analysis.sizes import partly_known


def known_elements(*ops):
    """Those of `%y`, with `None` for each that is not known. `%shape` is `[%n, 8, 2]`."""
    body = "\n".join(ops)
    module = parse(f"""!one = tensor<1xi32>
    !all = tensor<3xi32>
    func.func @main(%n: !one, %index: tensor<i32>) {{
      %static = stablehlo.constant dense<[8, 2]> : tensor<2xi32>
      %shape = stablehlo.concatenate %n, %static, dim = 0 : (!one, tensor<2xi32>) -> !all
      {body}
      return
    }}""")
    found = partly_known(ops_of(module.main.block)[-2].output)
    return None if found is None else np.where(found.is_known, found.elements, None).tolist()


def test_known_elements_move_with_the_data():
    assert known_elements("%y = stablehlo.reverse %shape, dims = [0] : !all") == [2, 8, None]


def test_arithmetic_is_known_where_both_operands_are():
    reverse = "%other = stablehlo.reverse %shape, dims = [0] : !all"
    assert known_elements(reverse, "%y = stablehlo.multiply %shape, %other : !all") == [None, 64, None]


def test_nothing_is_known_at_an_unknown_index():
    op = "%y = stablehlo.dynamic_slice %shape, %index, sizes = [2] : (!all, tensor<i32>) -> tensor<2xi32>"
    assert known_elements(op) is None
