"""What lit tests cannot show: faults that only a pass can make, and the form of messages."""

import pytest

from qdq_dialect.core.errors import VerifyError
from qdq_dialect.ir import ops_of, set_operand
from qdq_dialect.syntax import parse
from qdq_dialect.verifier import verify

PROGRAM = """
func.func @main(%p: tensor<i1>, %a: tensor<f32>) {
  %0 = stablehlo.abs %a : tensor<f32>
  %1 = "stablehlo.if"(%p) ({
    %2 = stablehlo.negate %0 : tensor<f32>
    stablehlo.return %2 : tensor<f32>
  }, {
    stablehlo.return %0 : tensor<f32>
  }) : (tensor<i1>) -> tensor<f32>
  %3 = stablehlo.sign %1 : tensor<f32>
  return
}
func.func @other(%b: tensor<f32>) {
  return
}
"""


@pytest.mark.parametrize(
    ("user", "value"),
    [("abs", "abs"), ("abs", "sign"), ("negate", "if"), ("sign", "negate"), ("else", "negate"), ("abs", "other")],
)
def test_a_value_must_be_defined_before_its_use_and_around_it(user, value):
    module = parse(PROGRAM)
    first, branching, last, _ = ops_of(module.main.block)
    negate, otherwise = (ops_of(region.block)[0] for region in branching.regions)
    ops = {"abs": first, "if": branching, "sign": last, "negate": negate, "else": otherwise}
    set_operand(ops[user], 0, module.functions["other"].block.args[0] if value == "other" else ops[value].output)
    with pytest.raises(VerifyError, match="used before its definition") as caught:
        verify(module)
    assert caught.value.location is ops[user].location


def test_an_error_names_the_constraint_the_values_and_the_place():
    with pytest.raises(VerifyError) as caught:
        parse(
            """func.func @f(%a: tensor<2x2xf32>) {
  %0 = stablehlo.transpose %a, dims = [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}""",
            "f.mlir",
        )
    assert str(caught.value).startswith("f.mlir:2:8: error: transpose (C2): [0, 0] repeats a dimension\n")


def test_a_message_leaves_out_most_of_many_scales():
    type = f"tensor<4000x!quant.uniform<i8:f32:0, {{{', '.join(['0.125:3'] * 4000)}}}>>"
    with pytest.raises(VerifyError, match=r"0\.125:3.*\.\.\.\}>>") as caught:
        parse(f"func.func @f(%a: {type}) {{ %0 = stablehlo.tanh %a : {type} return }}")
    assert len(caught.value.message) < 300


@pytest.mark.parametrize(
    "op",
    [
        '"stablehlo.all_gather"(%a) {all_gather_dim = 0, replica_groups = dense<0> : tensor<1000000x1000000xi64>}',
        '"stablehlo.collective_permute"(%a) {source_target_pairs = dense<0> : tensor<1000000000000x2xi64>}',
    ],
)
def test_a_vast_splat_is_refused_without_being_listed(op):
    with pytest.raises(VerifyError, match="must be distinct"):
        parse(f"func.func @f(%a: tensor<2xf32>) {{ %0 = {op} : (tensor<2xf32>) -> tensor<2xf32> return }}")


def test_a_dynamic_reshape_from_quantized_to_boolean_is_refused_although_upstream_accepts_it():
    operand = "tensor<2x!quant.uniform<i8:f32, 0.5>>"
    with pytest.raises(VerifyError, match=r"dynamic_reshape \(C1\)"):
        parse(f"""func.func @f(%a: {operand}, %s: tensor<1xi32>) {{
          %0 = stablehlo.dynamic_reshape %a, %s : ({operand}, tensor<1xi32>) -> tensor<2xi1>
          return
        }}""")
