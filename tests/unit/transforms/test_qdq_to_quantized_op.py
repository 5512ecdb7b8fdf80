"""`stablehlo-legalize-qdq-to-quantized-op` gives programs that upstream accepts, with the values that they had."""

import re

import numpy as np
import pytest

from qdq_dialect.interpreter import Interpreter
from qdq_dialect.syntax import parse, to_text
from qdq_passes.transforms.qdq_to_quantized_op import LegalizeQdqToQuantizedOp
from support import upstream

IN, OTHER = "!quant.uniform<i8:f32, 0.5:3>", "!quant.uniform<i8:f32, 2.0:-7>"
SYMMETRIC = "!quant.uniform<i8:f32, 0.125>"
F, S = "tensor<4x4xf32>", "tensor<f32>"


def scalar(number):
    return f"%c = stablehlo.constant dense<{number}> : {S}\n"


def reduce(kind, initial):
    return f"{scalar(initial)}%y = stablehlo.reduce(%a init: %c) applies stablehlo.{kind} across dimensions = [1] : ({F}, {S}) -> tensor<4xf32>"  # noqa: E501


def pad(fill):
    return f"{scalar(fill)}%y = stablehlo.pad %a, %c, low = [1, 0], high = [0, 0], interior = [0, 0] : ({F}, {S}) -> tensor<5x4xf32>"  # noqa: E501


SORT = f"""%z, %y = "stablehlo.sort"(%a, %b) <{{dimension = 1 : i64, is_stable = true}}> ({{
^bb0(%p: {S}, %q: {S}, %s: {S}, %t: {S}):
  %less = stablehlo.compare LT, %p, %q, TOTALORDER : ({S}, {S}) -> tensor<i1>
  stablehlo.return %less : tensor<i1>
}}) : ({F}, {F}) -> ({F}, {F})"""
SCATTER = f"""%i = stablehlo.constant dense<[[1], [3], [1], [1]]> : tensor<4x1xi32>
%y = "stablehlo.scatter"(%a, %i, %b) <{{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
  inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({{
^bb0(%p: {S}, %q: {S}):
  %sum = stablehlo.add %p, %q : {S}
  stablehlo.return %sum : {S}
}}) : ({F}, tensor<4x1xi32>, {F}) -> {F}"""
DOT = f"%y = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ({F}, {F}) -> {F}"
CONCATENATE = f"%y = stablehlo.concatenate %a, %b, dim = 0 : ({F}, {F}) -> tensor<8x4xf32>"
LEAST = "0xFF800000"

# The body, the shape of its result, the types of the second operand and of the result, and whether it fuses.
CASES = {
    "add": (f"%y = stablehlo.add %a, %b : {F}", "4x4", SYMMETRIC, OTHER, True),
    "dot": (DOT, "4x4", SYMMETRIC, "!quant.uniform<i8:f32, 16.0>", True),
    "dot-with-a-zero-point-on-the-right": (DOT, "4x4", IN, OTHER, False),
    "transpose-to-another-type": (f"%y = stablehlo.transpose %a, dims = [1, 0] : ({F}) -> {F}", "4x4", IN, OTHER, True),
    "concatenate": (CONCATENATE, "8x4", IN, IN, True),
    "concatenate-of-two-types": (CONCATENATE, "8x4", OTHER, IN, False),
    "pad-with-zero": (pad(0.0), "5x4", IN, OTHER, True),
    "pad-between-steps": (pad(0.7), "5x4", IN, IN, True),
    "pad-out-of-range": (pad(100.0), "5x4", IN, OTHER, False),
    "maximum": (reduce("maximum", LEAST), "4", IN, IN, True),
    "sum-that-leaves-the-range": (reduce("add", 0.0), "4", IN, OTHER, True),
    "product": (reduce("multiply", 1.0), "4", IN, OTHER, False),
    "scattered-sum-that-leaves-the-range": (SCATTER, "4x4", IN, OTHER, True),
    "sort-by-key": (SORT, "4x4", OTHER, OTHER, True),
}


@pytest.mark.parametrize("name", CASES)
def test_values_stay(name):
    body, shape, second, result, fuses = CASES[name]
    a, b, r = f"tensor<4x4x{IN}>", f"tensor<4x4x{second}>", f"tensor<{shape}x{result}>"
    text = f"""func.func @main(%x0: {a}, %x1: {b}) -> {r} {{
%a = stablehlo.uniform_dequantize %x0 : ({a}) -> {F}
%b = stablehlo.uniform_dequantize %x1 : ({b}) -> {F}
{body}
%r = stablehlo.uniform_quantize %y : (tensor<{shape}xf32>) -> {r}
return %r : {r}
}}"""
    module, arguments = parse(text), np.random.default_rng(0).integers(-128, 128, (2, 4, 4), np.int8)
    LegalizeQdqToQuantizedOp().run(module)
    upstream.parse(fused := to_text(module))
    computing = [line for line in fused.splitlines() if "uniform_dequantize" not in line]
    assert any(re.search("[<x]f32>", line) for line in computing) != fuses
    got, expected = (Interpreter(program).run("main", list(arguments)) for program in (module, parse(text)))
    np.testing.assert_array_equal(got, expected)
