"""Ops that combine elements convert them to the type of their body, and round wherever the body does."""

import numpy as np
import pytest

import qdq
from qdq_dialect.interpreter import Interpreter
from support.folds import FOLDS, fold, quant, region, tensor


def run(text, *arguments):
    (result,) = Interpreter(qdq.load(text)).run("main", arguments)
    return result.astype(np.float64).ravel().tolist()


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("count", [40, 100])
@pytest.mark.parametrize(("stored", "term"), [(3, 0), (5, 1), (8, 2), (12, 2)])
def test_each_term_of_a_sum_is_converted_first(name, count, stored, term):
    """The terms are 0.25, 0.75, 1.5 and 2.5, and the initial value is 1.25."""
    text = fold(name, "add", quant("0.25:2"), quant("1.0", "i32"), count)
    assert run(text, [stored] * count, 7) == [count * term + 1]


@pytest.mark.parametrize("name", FOLDS)
def test_a_term_saturates_in_the_type_of_the_body(name):
    """100 and -50 become 63.5 and -50."""
    assert run(fold(name, "add", quant("1.0"), quant("0.5"), 2), [100, -50], 0) == [27]


@pytest.mark.parametrize("name", FOLDS)
def test_a_quantized_sum_saturates_only_at_the_end(name):
    assert run(fold(name, "add", quant("0.5"), quant("0.5"), 4), [100, 100, -100, -90], 0) == [10]


@pytest.mark.parametrize("name", FOLDS)
def test_a_quantized_product_rounds_at_each_step(name):
    """In sixteenths, 20 * 0.25 = 5, 5 * 0.5 rounds to 2, and 2 * 4.25 rounds to 8. Rounding once would give 11."""
    assert run(fold(name, "multiply", quant("0.25"), quant("0.0625", "i16"), 3), [1, 2, 17], 5) == [8]


@pytest.mark.parametrize("name", FOLDS)
def test_a_long_quantized_product_rounds_at_each_step(name):
    """Any product of 1.25 and 0.75 rounds to 1, where fifty of them make 0.04."""
    assert run(fold(name, "multiply", quant("0.25"), quant("0.25"), 100), [5, 3] * 50, 4) == [4]


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("count", [4, 128])
def test_a_sum_of_narrow_floats_rounds_at_each_step(name, count):
    """In bf16 256 + 1 is 256. The ones stand where they meet nothing but zeros before they meet the 256."""
    terms = np.zeros(count)
    terms[[0, 1, count // 2]] = 256, 1, 1
    assert run(fold(name, "add", "bf16", "bf16", count), terms, 0) == [256]


def test_a_long_sum_of_narrow_floats_does_not_stall():
    assert run(fold("reduce", "add", "bf16", "bf16", 4096), np.ones(4096), 0) == [4096]


@pytest.mark.parametrize(
    ("name", "attributes", "scale", "expected"),
    [("all_reduce", "", "0.25", [0, 4, 8]), ("reduce_scatter", ", scatter_dimension = 0 : i64", "1.0", [0, 1, 2])],
)
def test_a_collective_converts_to_the_type_of_its_body(name, attributes, scale, expected):
    """0.25, 0.75 and 2.5 become 0, 1 and 2, whatever the type of the result could hold."""
    x, result = tensor(quant("0.25"), 3), tensor(quant(scale, "i32"), 3)
    text = f"""func.func @main(%x: {x}) -> {result} {{
      %r = "stablehlo.{name}"(%x) <{{replica_groups = dense<0> : tensor<1x1xi64>{attributes}}}>
        ({region("add", quant("1.0", "i32"))}) : ({x}) -> {result}
      return %r : {result}
    }}"""
    assert run(text, [1, 3, 10]) == expected
