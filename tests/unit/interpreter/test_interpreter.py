"""The ways into the interpreter, its errors, and its use of memory."""

import weakref

import numpy as np
import pytest

import qdq
from qdq_dialect.interpreter import (
    Interpreter,
    RunError,
    UnsupportedError,
    can_evaluate,
    evaluate,
    is_elementwise,
    run_elementwise,
)
from qdq_dialect.ir import ops_of

CHAIN = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = stablehlo.constant dense<2.0> : tensor<f32>
  %twos = stablehlo.broadcast_in_dim %two, dims = [] : (tensor<f32>) -> tensor<4xf32>
  %a = stablehlo.multiply %x, %twos : tensor<4xf32>
  %b = stablehlo.negate %a : tensor<4xf32>
  %c = stablehlo.abs %b : tensor<4xf32>
  %d = stablehlo.add %c, %twos : tensor<4xf32>
  return %d : tensor<4xf32>
}"""


def test_values_are_observed_in_order_and_freed_at_their_last_use():
    seen, alive = [], []

    def observe(value, array):
        seen.append(weakref.ref(array))
        alive.append([reference() is not None for reference in seen[3:]])

    Interpreter(qdq.load(CHAIN)).run("main", [np.ones(4, np.float32)], observe)
    assert alive[3:] == [[True], [True, True], [False, True, True], [False, False, True, True]]


def test_an_observer_may_replace_a_value():
    module = qdq.load(CHAIN)
    absolute = ops_of(module.main.block)[4].output
    (result,) = Interpreter(module).run("main", [[1, 2, 3, 4]], lambda value, x: -x if value is absolute else None)
    assert result.tolist() == [0, -2, -4, -6]


def test_an_elementwise_region_runs_on_any_shape():
    region = qdq.load(CHAIN).main.body
    assert run_elementwise(region, [np.arange(-3, 3).reshape(2, 3)])[0].tolist() == [[8, 6, 4], [2, 4, 6]]
    assert not is_elementwise(qdq.load(CHAIN.replace("negate %a", "reverse %a, dims = [0]")).main.body)


def test_arithmetic_on_broadcasts_stays_a_view():
    _, broadcast, multiply, *_, end = ops_of(qdq.load(CHAIN).main.block)
    (twos,) = evaluate(broadcast, [2])
    (fours,) = evaluate(multiply, [twos, twos])
    assert (fours.tolist(), fours.strides) == ([4] * 4, (0,))
    assert can_evaluate(multiply) and not can_evaluate(end)


def test_an_unknown_op_is_refused_before_any_work():
    text = CHAIN.replace("stablehlo.abs %b :", "func.call @f(%b) : (tensor<4xf32>) ->")
    text += """
func.func private @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.custom_call @mystery(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""
    seen = []
    with pytest.raises(UnsupportedError, match=r":12:\d+: error: cannot run stablehlo.custom_call @mystery"):
        Interpreter(qdq.load(text)).run("main", [np.ones(4)], lambda *value: seen.append(value))
    assert not seen


def test_a_huge_splat_is_refused():
    type = "tensor<1000000x1000000xf32>"
    with pytest.raises(RunError, match="1,000,000,000,000 elements"):
        qdq.run(f"func.func @main() -> {type} {{ %x = stablehlo.constant dense<1.0> : {type}\n return %x : {type} }}")


@pytest.mark.parametrize(
    ("op", "size", "message"),
    [
        ("stablehlo.add %x, %y : tensor<?xf32>", 1, r"different shapes, \[\[3\], \[1\]\]"),
        ("stablehlo.dynamic_reshape %x, %n : (tensor<?xf32>, tensor<1xi64>) -> tensor<?xf32>", 2, "do not fit"),
        ("stablehlo.dynamic_iota %n, dim = 0 : (tensor<1xi64>) -> tensor<?xf32>", -2, "negative size"),
        ("stablehlo.dynamic_iota %n, dim = 0 : (tensor<1xi64>) -> tensor<?xf32>", 10**12, "over the limit"),
    ],
)
def test_sizes_that_do_not_fit_are_errors_at_their_op(op, size, message):
    text = f"""func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: tensor<1xi64>) -> tensor<?xf32> {{
      %r = {op}
      return %r : tensor<?xf32>
    }}"""
    with pytest.raises(RunError, match=f":2:.*{message}"):
        Interpreter(qdq.load(text)).run("main", [np.ones(3), np.ones(1), [size]])


def test_endless_recursion_is_an_error():
    with pytest.raises(RunError, match="nest too deeply"):
        qdq.run("func.func @main() { func.call @main() : () -> ()\n return }")
