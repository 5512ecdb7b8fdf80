import numpy as np
import pytest

import qdq
from qdq.commands.main import COMMANDS
from qdq.explaining import share

MIXED = """\
!q = !quant.uniform<i8:f32, 0.5>
func.func @main(%a: tensor<2x3x!q>, %b: tensor<3x4x!q>, %c: tensor<4x9xf32>) -> tensor<2x9xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<2x3x!q>, tensor<3x4x!q>) -> tensor<2x4x!q>
  %1 = stablehlo.atan2 %0, %0 : tensor<2x4x!q>
  %2 = stablehlo.uniform_dequantize %1 : (tensor<2x4x!q>) -> tensor<2x4xf32>
  %3 = stablehlo.dot %2, %c : (tensor<2x4xf32>, tensor<4x9xf32>) -> tensor<2x9xf32>
  return %3 : tensor<2x9xf32>
}
"""


def test_the_demo_is_all_in_integers_and_classifies(command, examples, tmp_path):
    status, out, err = command("qdq", "lower", examples / "tiny_cnn.mlir", "-o", tmp_path / "lowered.mlir")
    assert (status, out) == (0, "")
    assert f"100% of {6 * 6 * 4 * 9 + 4 * 4:,} multiply-accumulates" in err
    assert "Nothing fell back" in err
    command("qdq", "run", tmp_path / "lowered.mlir", "--input", examples / "tiny_cnn.npz", "-o", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["result0"].argmax(-1).ravel().tolist() == [0, 1, 2, 3]


def test_the_summary_counts_float_dots_and_names_what_fell_back():
    in_integers, fell_back, in_float = qdq.lower(MIXED).summary.splitlines()
    assert in_integers.endswith("25.0% of 96 multiply-accumulates.")
    assert fell_back.startswith("Fell back to float: atan2 (1)")
    assert in_float == "Not quantized: dot (1), 75.0% of 96 multiply-accumulates."


def test_the_summary_owns_up_to_float_ops_between_a_dequantize_and_a_quantize():
    source = """!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
    func.func @main(%x: !q) -> !q {
      %0 = stablehlo.uniform_dequantize %x : (!q) -> tensor<2xf32>
      %1 = stablehlo.sine %0 : tensor<2xf32>
      %2 = stablehlo.tanh %1 : tensor<2xf32>
      %3 = stablehlo.uniform_quantize %2 : (tensor<2xf32>) -> !q
      return %3 : !q
    }"""
    assert qdq.lower(source).summary.splitlines()[1:] == ["Float in the source, and still so: sine (1), tanh (1)."]
    assert qdq.lower(source, integer_only=True).summary.splitlines()[1:] == ["Nothing fell back to float."]


def test_explain_follows_the_order_of_the_source():
    places = [line.split(":")[1] for line in qdq.lower(MIXED).explanation.splitlines() if not line.startswith(" ")]
    assert places == ["3", "4", "5", "6"]


def test_a_float_model_passes_through_with_a_hint(command, examples):
    status, out, err = command("qdq", "lower", examples / "tiny_cnn.float.mlir")
    assert status == 0 and "stablehlo.convolution" in out
    assert err.startswith("Found nothing quantized")


def test_quantized_io_prints_the_parameters_that_it_moved(command, examples):
    err = command("qdq", "lower", examples / "tiny_cnn.mlir", "--quantized-io").err
    assert "arg0 is now i8, the stored integers of !quant.uniform<i8:f32, 0.004:-128>" in err
    assert "result0 is now i8, the stored integers of !quant.uniform<i8:f32, 0.02:-60>" in err


def test_explain_comes_before_the_summary(command, examples):
    err = command("qdq", "lower", examples / "tiny_cnn.mlir", "--explain").err
    assert err.index("tiny_cnn.mlir:") < err.index("In integers:")


def test_lower_leaves_its_argument():
    module = qdq.load(MIXED)
    before = str(module)
    assert "!quant" not in str(qdq.lower(module))
    assert str(module) == before


def test_an_unknown_target_is_an_error_with_a_hint(command):
    with pytest.raises(qdq.Error, match="did you mean 'xla-cpu'"):
        qdq.lower(MIXED, target="xla")
    status, _, err = command("qdq", "lower", "model.mlir", "--target", "xla")
    assert status == 2 and "did you mean 'xla-cpu'" in err


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [share(part, 10**6) for part in (0, 1, 999_999, 10**6)] == ["0%", "0.1%", "99.9%", "100%"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example(command, name):
    for arguments in (["--help"], [name, "--help"]):
        status, out, _ = command("qdq", *arguments)
        assert status == 0 and f"\n  qdq {name} " in out


@pytest.mark.parametrize("name", ["qdq", "qdq-opt"])
def test_version(command, name):
    assert command(name, "--version") == (0, f"{name} {qdq.__version__}\n", "")
