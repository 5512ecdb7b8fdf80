import numpy as np
import pytest

from qdq_dialect.core.errors import QdqWarning
from support.graph import assert_same_bits, count, interpret, run_passes, transform

pytestmark = pytest.mark.filterwarnings("error")

F, I8 = "tensor<2x2xf32>", "tensor<2x2xi8>"
X = np.array([[-100, 0.74], [1.3, 100]], np.float32)
PER_TENSOR = [[-65.5, 0.5], [1.5, 62]]  # at a scale of 0.5 and a zero point of 3
DECOMPOSITIONS = f"""
func.func private @same(%x: {F}) -> {F} {{ return %x : {F} }}
func.func private @last(%s: tensor<f32>, %x: {F}) -> {F} {{ return %x : {F} }}
func.func private @narrow(%x: {F}) -> {I8} {{
  %0 = stablehlo.convert %x : ({F}) -> {I8}
  return %0 : {I8}
}}
func.func private @widen(%x: {I8}) -> {F} {{
  %0 = stablehlo.convert %x : ({I8}) -> {F}
  return %0 : {F}
}}"""
HALF = "scale = dense<0.5> : tensor<1xf32>, zero_point = dense<3> : tensor<1xi64>"


def program(*lines, argument=F, result=F):
    body = "\n".join(lines)
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %y : {result}\n}}" + DECOMPOSITIONS


def composite(name, attributes, operands="%x", decomposition="same", type=f"({F}) -> {F}"):
    attributes = f"{{composite_attributes = {{{attributes}}}, decomposition = @{decomposition}}}"
    return f'stablehlo.composite "quant.{name}" {operands} {attributes} : {type}'


def quantize(attributes=HALF):
    return composite("quantize", attributes, "%x", "narrow", f"({F}) -> {I8}")


def dequantize(operand, attributes=HALF):
    return composite("dequantize", attributes, operand, "widen", f"({I8}) -> {F}")


def litert(operand, element="i8:f32, 0.5:3"):
    config = f'{{backend_config = "tensor<2x2x!quant.uniform<{element}>>"}}'
    return f"stablehlo.custom_call @odml_torch.uniform_quantize({operand}) {config} : ({F}) -> {F}"


def litert_back(operand):
    return f"stablehlo.custom_call @odml_torch.uniform_dequantize({operand}) : ({F}) -> {F}"


def mhlo(config, storage=I8):
    return (
        f"%q = stablehlo.custom_call @mhlo.uniform_quantize(%x) {{{config}}} : ({F}) -> {storage}",
        f"%y = stablehlo.custom_call @mhlo.uniform_dequantize(%q) {{{config}}} : ({storage}) -> {F}",
    )


XLA_CONFIG = "scale = [0.5], zero_point = [3], storage_type = si8, expressed_type = f32"
XLA_CONFIG += ", storage_min = -128, storage_max = 127"
PER_AXIS = 'dtype = "i4", narrow_range = true, quantization_dimension = 1, scale = dense<[1.0, 0.25]> : tensor<2xf32>'
SPELLINGS = {
    "qwix": (
        "%s = stablehlo.constant dense<0.5> : tensor<f32>",
        "%y = " + composite("fake_quant", f'dtype = "i8", {HALF}', "%s, %x", "last", f"(tensor<f32>, {F}) -> {F}"),
    ),
    "xla-fake-quant": ("%y = " + composite("fake_quant", f"dtype = i8, {HALF}"),),
    "xla-pair": (f"%q = {quantize()}", f"%y = {dequantize('%q')}"),
    "mhlo-dictionary": mhlo(f"api_version = 4 : i32, backend_config = {{{XLA_CONFIG}}}"),
    "mhlo-string": mhlo(f'backend_config = "{{{XLA_CONFIG}}}"'),
    "mhlo-attribute": mhlo(f"mhlo.backend_config = {{{XLA_CONFIG}}}"),
    "older-torch-xla": [
        line.replace("@mhlo.", "@stablehlo.") for line in mhlo(f"mhlo.backend_config = {{{XLA_CONFIG}}}")
    ],
    "litert": (f"%q = {litert('%x')}", f"%y = {litert_back('%q')}"),
    "litert-through-a-mark-and-a-call": (
        f"%q = {litert('%x')}",
        f'%m = stablehlo.custom_call @mark_tensor(%q) {{backend_config = "{{}}"}} : ({F}) -> {F}',
        f"%r = stablehlo.reshape %m : ({F}) -> {F}",
        f"%c = func.call @same(%r) : ({F}) -> {F}",
        f"%y = {litert_back('%c')}",
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_one_pair(spelling):
    output = transform(program(*SPELLINGS[spelling]), "qdq-import")
    ops = ("uniform_quantize", "uniform_dequantize", "composite", "custom_call", "bitcast_convert")
    assert [count(output, op) for op in ops] == [1, 1, 0, 0, 0]
    np.testing.assert_array_equal(interpret(output, X)[0], PER_TENSOR)


def test_a_narrow_range_per_axis():
    output = transform(program("%y = " + composite("fake_quant", PER_AXIS)), "qdq-import")
    np.testing.assert_array_equal(interpret(output, X)[0], [[-7, 0.75], [1, 1.75]])


@pytest.mark.parametrize(("zero_point", "least"), [(-128, 0), (3, -65)])
def test_a_narrow_range_keeps_a_zero_point_that_is_the_least_integer(zero_point, least):
    attributes = f'dtype = "i8", narrow_range = true, scale = [0.5], zero_point = [{zero_point}]'
    output = transform(program("%y = " + composite("fake_quant", attributes)), "qdq-import")
    assert interpret(output, X)[0][0].tolist() == [least, 0.5]


def test_a_dtype_that_is_narrower_than_its_tensor_sets_the_range():
    output = transform(program(f"%y = {quantize(f'dtype = i4, {HALF}')}", result=I8), "qdq-import")
    np.testing.assert_array_equal(interpret(output, X)[0], [[-8, 4], [6, 7]])


@pytest.mark.parametrize("feature", [0, 1])
def test_a_training_norm_after_a_dequantize_keeps_all_three_results(feature):
    row, stored = "tensor<2xf32>", "tensor<2x2x!quant.uniform<i8:f32, 0.5>>"
    source = f"""func.func @main(%x: {stored}, %scale: {row}, %offset: {row}) -> ({F}, {row}, {row}) {{
      %real = stablehlo.uniform_dequantize %x : ({stored}) -> {F}
      %y:3 = "stablehlo.batch_norm_training"(%real, %scale, %offset)
        {{epsilon = 0.25 : f32, feature_index = {feature} : i64}} : ({F}, {row}, {row}) -> ({F}, {row}, {row})
      return %y#0, %y#1, %y#2 : {F}, {row}, {row}
    }}"""
    output, arguments = transform(source, "qdq-import"), (np.int8([[1, -7], [4, 20]]), *X)
    assert "batch_norm_training" not in output
    for got, want in zip(interpret(output, *arguments), interpret(source, *arguments), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5)


def test_integer_arguments_and_results_keep_their_types():
    stored = np.array([[-128, 4], [6, 127]], np.int8)
    output = transform(program(f"%y = {quantize()}", result=I8), "qdq-import")
    assert f"(%arg0: {F}) -> {I8}" in output
    np.testing.assert_array_equal(interpret(output, X)[0], stored)
    output = transform(program(f"%y = {dequantize('%x')}", argument=I8), "qdq-import")
    np.testing.assert_array_equal(interpret(output, stored)[0], PER_TENSOR)


def test_a_dequantize_reads_by_its_own_parameters():
    source = program(f"%q = {quantize()}", f"%y = {dequantize('%q', 'scale = dense<2.0> : tensor<1xf32>')}")
    np.testing.assert_array_equal(interpret(transform(source, "qdq-import"), X)[0], [[-256, 8], [12, 254]])


def scaled(scales, zero_points=None):
    steps = f"%d = stablehlo.subtract %f, %z : {F}" if zero_points else ""
    return program(
        f"%w = stablehlo.constant dense<[[-128, 5], [77, 127]]> : {I8}",
        f"%s = stablehlo.constant dense<{scales}> : {F}",
        f"%z = stablehlo.constant dense<{zero_points or 0.0}> : {F}",
        f"%f = stablehlo.convert %w : ({I8}) -> {F}",
        steps,
        f"%y = stablehlo.multiply %s, {'%d' if steps else '%f'} : {F}",
    )


@pytest.mark.parametrize("source", [scaled(0.1), scaled([[0.1, 0.3]] * 2), scaled(0.1, [[1.0, 1.0], [-4.0, -4.0]])])
def test_an_integer_constant_times_a_scale_is_a_weight(source):
    output = transform(source, "qdq-import")
    assert count(output, "uniform_dequantize") == 1 and count(output, "multiply") == 0
    assert_same_bits(source, output, X)


def fake_quant(attributes):
    return program("%y = " + composite("fake_quant", attributes))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (fake_quant(f'dtype = "i64", {HALF}'), "storage type is i64"),
        (fake_quant(f'dtype = "f8E4M3FN", {HALF}'), "storage type is f8E4M3FN"),
        (fake_quant('dtype = "i8", scale = dense<> : tensor<0xf32>'), "computed at run time"),
        (fake_quant('dtype = "i8", scale = dense<0.0> : tensor<1xf32>'), "not positive"),
        (fake_quant('dtype = "i8", scale = "half"'), "not a number"),
        (fake_quant(HALF), "names no storage type"),
        (fake_quant('dtype = "i8", scale = dense<[1.0, 2.0]> : tensor<2xf32>'), "need a quantization dimension"),
        (fake_quant('dtype = "i8", scale = [1.0, 2.0, 3.0], quantization_dimension = 0'), "3 scales"),
        (fake_quant('dtype = "i8", scale = [1.0], zero_point = [200]'), "outside its storage range"),
        (program(*mhlo(f'backend_config = "{{{XLA_CONFIG.replace("si8", "si64")}}}"', "tensor<2x2xi64>")), "si64"),
        (program(*mhlo('backend_config = "{scale"')), "expected"),
        (program(f"%q = {litert('%x', 'i64:f32, 0.5')}", f"%y = {litert_back('%q')}"), "32 bits|no quantize"),
        (program(f"%y = {litert_back('%x')}"), "no quantize"),
        (scaled(-0.5), "not positive"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_cannot_be_converted_stays_with_a_warning(source, reason):
    with pytest.warns(QdqWarning, match=f"stays as it is: .*({reason})"):
        assert run_passes(source, "qdq-import") == run_passes(source, "")
