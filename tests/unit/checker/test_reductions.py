"""The checker holds reductions and scatters to the conversions and the roundings of their bodies."""

import pytest

import qdq
from support.folds import FOLDS, fold, quant, tensor


def in_floats(name, op, count, scale, body_scale, storage, converts):
    """A lowering that folds real values in f64 and rounds once. If it `converts`, it first rounds each term."""
    shape = () if name == "reduce" else (1,)

    def real(value, *shape):
        type = tensor("f64", *shape)
        return f"""%{value}0 = stablehlo.convert %{value} : ({tensor("i8", *shape)}) -> {type}
          %{value}1 = stablehlo.constant dense<{scale / body_scale}> : {type}
          %{value}2 = stablehlo.multiply %{value}0, %{value}1 : {type}
          %{value}3 = stablehlo.{"round_nearest_even" if converts else "convert"} %{value}2 : {type}
          %{value}4 = stablehlo.constant dense<{body_scale}> : {type}
          %{value}5 = stablehlo.multiply %{value}3, %{value}4 : {type}"""

    total, result, limit = tensor("f64", *shape), tensor(storage, *shape), 2 ** (int(storage[1:]) - 1)
    return f"""{fold(name, op, "f64", "f64", count).replace("@main", "private @fold")}
    func.func @main(%x: {tensor("i8", count)}, %z: tensor<i8>) -> {result} {{
      {real("x", count)}
      {real("z")}
      %total = call @fold(%x5, %z5) : ({tensor("f64", count)}, tensor<f64>) -> {total}
      %scale = stablehlo.constant dense<{body_scale}> : {total}
      %low = stablehlo.constant dense<{-limit}.0> : {total}
      %high = stablehlo.constant dense<{limit - 1}.0> : {total}
      %steps = stablehlo.divide %total, %scale : {total}
      %whole = stablehlo.round_nearest_even %steps : {total}
      %clamped = stablehlo.clamp %low, %whole, %high : {total}
      %r = stablehlo.convert %clamped : ({total}) -> {result}
      return %r : {result}
    }}"""


def statuses(*programs):
    return [verdict.status for verdict in qdq.check(*programs).verdicts]


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize(("scale", "body_scale"), [(0.25, 1.0), (0.13, 0.7)])
@pytest.mark.parametrize(("converts", "status"), [(True, "sampled"), (False, "failed")])
def test_a_sum_must_convert_its_terms(name, scale, body_scale, converts, status):
    source = fold(name, "add", quant(str(scale)), quant(str(body_scale), "i32"), 40)
    assert statuses(source, in_floats(name, "add", 40, scale, body_scale, "i32", converts)) == [status]


@pytest.mark.parametrize("name", FOLDS)
def test_a_product_that_rounds_once_fails(name):
    source = fold(name, "multiply", quant("0.25"), quant("0.0625", "i16"), 3)
    assert statuses(source, in_floats(name, "multiply", 3, 0.25, 0.0625, "i16", converts=True)) == ["failed"]


@pytest.mark.parametrize(("name", "count"), [*((name, 3) for name in FOLDS), ("reduce", 70)])
@pytest.mark.parametrize(
    ("op", "parameters", "body_parameters"),
    [("multiply", "0.25", "0.0625"), ("multiply", "0.1:3", "0.2:-7"), ("maximum", "0.1:3", "0.2:-7")],
)
def test_our_lowering_of_a_body_passes(name, op, parameters, body_parameters, count):
    source = fold(name, op, quant(parameters), quant(body_parameters, "i16"), count)
    assert statuses(source, qdq.lower(source)) == ["sampled"]
    assert statuses(source)[-1] == "sampled"


def test_a_product_in_an_order_of_its_own_is_compared_as_a_whole():
    x, z, wide = tensor(quant("0.25"), 2), tensor(quant("0.25")), tensor(quant("0.0625", "i16"))
    terms = "".join(
        f"""%s{i} = stablehlo.slice %x [{i}:{i + 1}] : ({x}) -> {tensor(quant("0.25"), 1)}
        %e{i} = stablehlo.reshape %s{i} : ({tensor(quant("0.25"), 1)}) -> {z}
        %t{i} = stablehlo.uniform_quantize %e{i} : ({z}) -> {wide}
        """
        for i in range(2)
    )
    unrolled = f"""func.func @main(%x: {x}, %z: {z}) -> {wide} {{
      {terms}
      %t = stablehlo.uniform_quantize %z : ({z}) -> {wide}
      %p = stablehlo.multiply %t1, %t : {wide}
      %r = stablehlo.multiply %p, %t0 : {wide}
      return %r : {wide}
    }}"""
    source = fold("reduce", "multiply", quant("0.25"), quant("0.0625", "i16"), 2)
    assert statuses(source, qdq.lower(unrolled)) == ["compared"]
