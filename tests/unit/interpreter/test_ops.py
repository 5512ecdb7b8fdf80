"""Ops and forms that JAX does not emit, with results worked out apart from the interpreter."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import qdq
from qdq_dialect.interpreter import Interpreter


def program(body, result, *inputs):
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abcde", inputs, strict=False))
    body = body.replace("$", f": ({', '.join(inputs)}) -> {result}")
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def run(text, *arguments):
    (result,) = Interpreter(qdq.load(text)).run("main", arguments)
    return result


def q(shape, parameters, storage="i8"):
    return f"tensor<{shape}{'x' * bool(shape)}!quant.uniform<{storage}:f32{parameters}>>"


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def test_quantize_adds_the_zero_point_before_rounding_to_even():
    text = program("%r = stablehlo.uniform_quantize %a $", q(8, ", 0.5:1", "i8<-127:127>"), "tensor<8xf32>")
    assert run(text, [0.25, 0.75, -0.25, 1e30, -np.inf, -64, np.nan, 0]).tolist() == [2, 2, 0, 127, -127, -127, 0, 1]


def test_quantized_add_rounds_once_on_every_input():
    types = q(256, ", 0.5:-3"), q(256, ", 0.125:7"), q(256, ", 0.25:1")
    interpreter, values = Interpreter(qdq.load(program("%r = stablehlo.add %a, %b $", *types))), range(-128, 128)
    for b in range(-128, 128, 5):
        sums = (Fraction(a - 7, 8) + Fraction(b - 1, 4) for a in values)
        expected = [max(-128, min(127, round(2 * total - 3))) for total in sums]
        assert interpreter.run("main", [list(values), [b] * 256])[0].tolist() == expected


def test_movement_keeps_32_bit_storage_bit_for_bit():
    types = q("2x2", ":0, {0.1:5, 1.0e-9:-7}", "i32"), q("2x2", ":1, {0.1:5, 1.0e-9:-7}", "i32")
    stored = np.array([[2**31 - 1, -(2**31)], [2**24 + 1, -1]], np.int32)
    assert (run(program("%r = stablehlo.transpose %a, dims = [1, 0] $", *types), stored) == stored.T).all()


def test_hybrid_dot_dequantizes_each_channel():
    body = "%r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] $"
    text = program(body, "tensor<1x2xf32>", "tensor<1x2xf32>", q("2x2", ":1, {0.5, 2.0}", "i4"))
    assert run(text, [[1, 10]], [[-8, 7], [1, -2]]).tolist() == [[1, -26]]


def test_a_reducer_may_use_outer_values_and_any_op():
    body = """%r = "stablehlo.map"(%a) ({
      ^bb0(%x: tensor<i32>):
        %one = stablehlo.dynamic_slice %b, %x, sizes = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<1xi32>
        %y = stablehlo.reshape %one : (tensor<1xi32>) -> tensor<i32>
        stablehlo.return %y : tensor<i32>
    }) {dimensions = array<i64: 0>} : (tensor<4xi32>) -> tensor<4xi32>"""
    text = program(body, "tensor<4xi32>", "tensor<4xi32>", "tensor<3xi32>")
    assert run(text, [2, 0, 9, 1], [10, 20, 30]).tolist() == [30, 10, 30, 20]


def test_maximum_and_minimum_order_the_zeros():
    a, b = [0.0, -0.0, -0.0, np.nan] * 8, [-0.0, 0.0, -0.0, 1] * 8
    for name, signs in (("maximum", [False, False, True]), ("minimum", [True, True, True])):
        result = run(program(f"%r = stablehlo.{name} %a, %b $", *["tensor<32xf32>"] * 3), a, b).reshape(8, 4)
        assert (np.signbit(result[:, :3]) == signs).all() and np.isnan(result[:, 3]).all()


def test_narrowing_a_double_rounds_once():
    just_over_a_tie = 1 + 2.0**-8 + 2.0**-40
    text = program("%r = stablehlo.convert %a $", "tensor<bf16>", "tensor<f64>")
    assert float(run(text, just_over_a_tie)) == 1 + 2.0**-7


def test_sub_byte_population_count_and_bitcast():
    assert run(program("%r = stablehlo.popcnt %a $", *["tensor<3xi4>"] * 2), [-8, -1, 5]).tolist() == [1, 4, 2]
    text = program("%r = stablehlo.bitcast_convert %a $", "tensor<8xi1>", "tensor<i8>")
    assert run(text, -126).tolist() == [False, True, False, False, False, False, False, True]


@pytest.mark.parametrize("lower", [True, False])
def test_cholesky_reads_one_triangle(lower):
    factor = np.tril(normal(2, 4, 4)) + 4 * np.eye(4)
    matrix = np.tril(factor @ factor.mT) + np.triu(np.full((4, 4), 99), 1)
    text = program(f"%r = stablehlo.cholesky %a, lower = {str(lower).lower()} $", *["tensor<2x4x4xf32>"] * 2)
    np.testing.assert_allclose(run(text, matrix if lower else matrix.mT), factor if lower else factor.mT, atol=1e-5)


@pytest.mark.parametrize(
    ("left", "lower", "transpose"), list(itertools.product([0, 1], [0, 1], ["NO_TRANSPOSE", "ADJOINT"]))
)
def test_triangular_solve(left, lower, transpose):
    a, b = normal(3, 3) * (1 + 1j) + 4 * np.eye(3), normal(3, 3)[::-1] * (2 - 1j)
    flags = f"left_side = {bool(left)}, lower = {bool(lower)}, unit_diagonal = false".lower()
    body = f'%r = "stablehlo.triangular_solve"(%a, %b) {{{flags}, transpose_a = #stablehlo<transpose {transpose}>}} $'
    x = run(program(body, *["tensor<3x3xcomplex<f64>>"] * 3), a, b)
    used = np.tril(a) if lower else np.triu(a)
    used = used.conj().T if transpose == "ADJOINT" else used
    np.testing.assert_allclose(used @ x if left else x @ used, b, atol=1e-12)


def test_a_reversed_convolution_window():
    body = """%r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
      window = {reverse = [true]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} $"""
    text = program(body, "tensor<1x2x1xi32>", "tensor<1x3x1xi32>", "tensor<2x1x1xi32>")
    assert run(text, [[[1], [2], [3]]], [[[10]], [[1]]]).ravel().tolist() == [21, 32]


def test_random_numbers_keep_to_their_interval_and_repeat():
    body = """%shape = stablehlo.constant dense<500> : tensor<1xi64>
      %r = stablehlo.rng %a, %b, %shape, distribution = UNIFORM
        : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<500xi32>"""
    text = program(body, "tensor<500xi32>", "tensor<i32>", "tensor<i32>")
    assert set(run(text, -2, 3).tolist()) == {-2, -1, 0, 1, 2}
    assert (run(text, -2, 3) == run(text, -2, 3)).all()


def test_random_bits_are_a_function_of_the_state():
    body = """%s, %r = stablehlo.rng_bit_generator %a, algorithm = DEFAULT
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<9xui32>)"""
    text = program(body, "tensor<9xui32>", "tensor<2xui64>")
    assert run(text, [1, 2]).tolist() == run(text, [1, 2]).tolist() != run(text, [1, 3]).tolist()


def test_collectives_run_on_one_process_only():
    def gather(groups):
        body = f'%r = "stablehlo.all_gather"(%a) {{all_gather_dim = 0 : i64, replica_groups = {groups}}} $'
        return program(body, "tensor<?xi32>", "tensor<2xi32>")

    assert run(gather("dense<0> : tensor<1x1xi64>"), [4, 5]).tolist() == [4, 5]
    with pytest.raises(qdq.Error, match="several processes"):
        run(gather("dense<[[0, 1]]> : tensor<1x2xi64>"), [4, 5])


def test_an_asynchronous_slice():
    body = """%f = "stablehlo.async_start"(%a) ({
      ^bb0(%x: tensor<3xi32>):
        %y = stablehlo.slice %x [1:3] : (tensor<3xi32>) -> tensor<2xi32>
        stablehlo.return %y : tensor<2xi32>
    }) : (tensor<3xi32>) -> !stablehlo.future<tensor<2xi32>>
    %r = "stablehlo.async_done"(%f) : (!stablehlo.future<tensor<2xi32>>) -> tensor<2xi32>"""
    assert run(program(body, "tensor<2xi32>", "tensor<3xi32>"), [4, 5, 6]).tolist() == [5, 6]


def test_chlo_broadcasts():
    body = '%r = "chlo.broadcast_subtract"(%a, %b) {broadcast_dimensions = array<i64: 0>} $'
    text = program(body, "tensor<2x2xi32>", "tensor<2x2xi32>", "tensor<2xi32>")
    assert run(text, [[5, 5], [5, 5]], [1, 2]).tolist() == [[4, 4], [3, 3]]
