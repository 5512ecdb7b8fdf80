"""Each rare op is expanded to common ones with the same values, or declined for a reason."""

import numpy as np
import pytest

from qdq.quantizer.preparation.rare_ops import ExpandBatchNorm, ExpandDynamicConv, ExpandEinsum, expand_rare_ops
from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse
from qdq_dialect.verifier import verify
from qdq_passes.rewriting import Declined
from support.graph import count, floats, interpret

QUANTIZED = "!quant.uniform<i8:f32, 0.5>"


def program(op, properties, operands, result):
    parameters = ", ".join(f"%x{index}: {type}" for index, type in enumerate(operands))
    names = ", ".join(f"%x{index}" for index in range(len(operands)))
    return f"""func.func @main({parameters}) -> {result} {{
      %0 = "stablehlo.{op}"({names}) <{{{properties}}}> : ({", ".join(operands)}) -> {result}
      return %0 : {result}
    }}"""


def batch_norm(element="f32"):
    data, channels = f"tensor<2x3x2x{element}>", f"tensor<3x{element}>"
    properties = "epsilon = 0.25 : f32, feature_index = 1 : i64"
    return program("batch_norm_inference", properties, [data, *[channels] * 4], data)


def dynamic_conv(element="f32"):
    properties = """dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, lhs_dilation = array<i64: 2>,
      feature_group_count = 1 : i64, batch_group_count = 1 : i64"""
    operands = [f"tensor<1x4x2x{element}>", f"tensor<3x2x5x{element}>", "tensor<1x2xi32>"]
    return program("dynamic_conv", properties, operands, f"tensor<1x?x5x{element}>")


def einsum(config, lhs="2x3", rhs="3x4", result="2x4", element="f32"):
    *operands, result = (f"tensor<{shape}x{element}>" for shape in (lhs, rhs, result))
    return program("einsum", f'einsum_config = "{config}"', operands, result)


def expanded(source, op):
    module = parse(source)
    expand_rare_ops(module)
    verify(module)
    assert (count(source, op), count(str(module), op)) == (1, 0)
    return str(module)


def test_expand_batch_norm():
    x, (scale, offset, mean), variance = floats(2, 3, 2), floats(3, 3, seed=1), np.float32([0, 1, 9])
    (got,) = interpret(expanded(batch_norm(), "batch_norm_inference"), x, scale, offset, mean, variance)
    want = (x - mean[:, None]) / np.sqrt(variance[:, None] + 0.25) * scale[:, None] + offset[:, None]
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("padding", [(2, 1), (-1, 0)], ids=["padded", "cropped"])
def test_expand_dynamic_conv(padding):
    arguments = floats(1, 4, 2), floats(3, 2, 5, seed=1), np.int32([padding])
    (got,) = interpret(expanded(dynamic_conv(), "dynamic_conv"), *arguments)
    np.testing.assert_allclose(got, interpret(dynamic_conv(), *arguments)[0], atol=1e-5)


def test_expand_einsum():
    lhs, rhs = floats(2, 5, 3), floats(3, 4, 5, seed=1)
    (got,) = interpret(expanded(einsum("ibk,kjb->jbi", "2x5x3", "3x4x5", "4x5x2"), "einsum"), lhs, rhs)
    np.testing.assert_allclose(got, np.einsum("ibk,kjb->jbi", lhs, rhs), atol=1e-5)


DECLINED = {
    "quantized-batch-norm": (ExpandBatchNorm(), batch_norm(QUANTIZED), "it is quantized already"),
    "quantized-dynamic-conv": (ExpandDynamicConv(), dynamic_conv(QUANTIZED), "it is quantized already"),
    "quantized-einsum": (ExpandEinsum(), einsum("ik,kj->ij", element=QUANTIZED), "it is quantized already"),
    "ellipsis": (
        ExpandEinsum(),
        einsum("...k,kj->...j"),
        "it is not a contraction of two operands with explicit letters",
    ),
    "sum-of-one-operand": (
        ExpandEinsum(),
        einsum("ik,lj->ij"),
        "a letter occurs only once, so it is a sum or a broadcast of its own",
    ),
    "diagonal": (ExpandEinsum(), einsum("ii,ij->ij", "2x2", "2x4"), "it does not name each dimension once"),
    "broadcast": (ExpandEinsum(), einsum("ik,kj->ij", rhs="1x4"), "a letter has two sizes"),
}


@pytest.mark.parametrize("case", DECLINED)
def test_a_pattern_says_why_it_declines(case):
    pattern, source, reason = DECLINED[case]
    assert pattern.match(ops_of(parse(source).main.block)[0]) == Declined(reason)
