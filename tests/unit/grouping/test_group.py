"""Which ops `Group` takes into a layer, and that the interpreter finds the same values before and after lowering."""

import numpy as np
import pytest

from qdq_dialect.fused import FusedOp
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import ops_of, walk
from qdq_dialect.syntax import parse
from qdq_dialect.verifier import verify
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting.journal import Journal

X = "tensor<2x2x!quant.uniform<i8:f32, 0.5:3>>"
OUT = "tensor<2x2x!quant.uniform<i8:f32, 16.0:-5>>"
F = "tensor<2x2xf32>"
STORED = np.array([[-128, 127], [14, -37]], np.int8)


def constant(name, values, type, storage):
    return f'%{name} = "stablehlo.constant"() <{{value = dense<{values}> : tensor<2x2x{storage}>}}> : () -> {type}'


WEIGHTS = "tensor<2x2x!quant.uniform<i8:f32, 0.25>>"
W = constant("w", [[-101, 33], [127, 7]], WEIGHTS, "i8")


def main(body, result=OUT, argument=X):
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def grouped(text, **options):
    """The names of the ops of @main, constants apart."""
    module = parse(text)
    Group(**options).run(module)
    verify(module)
    return [op.mnemonic for op in ops_of(module.main.block)[:-1] if op.mnemonic != "constant"]


def assert_keeps_values(text, argument=STORED, **options):
    expected, module = Interpreter(parse(text)).run("main", [argument]), parse(text)
    Lower(**options).run(module)
    verify(module)
    for got, wanted in zip(Interpreter(module).run("main", [argument]), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def typed_layer(accumulator="i32:f32, 0.125", bias=900, bias_type="i32:f32, 0.125"):
    wide, other = (f"tensor<2x2x!quant.uniform<{element}>>" for element in (accumulator, bias_type))
    return main(f"""{W}
{constant("b", [[bias, -77], [5, 0]], other, bias_type[:3])}
%p = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({X}, {WEIGHTS}) -> {wide}
%s = stablehlo.add %p, %b : ({wide}, {other}) -> {wide}
%r = stablehlo.uniform_quantize %s : ({wide}) -> {OUT}""")


@pytest.mark.parametrize("integer_only", [False, True])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["contract"]),
        ({"accumulator": "i32:f32, 0.0625"}, ["contract"]),
        ({"accumulator": "i32:f32, 64.0"}, ["dot_general", "add", "uniform_quantize"]),
        (
            {"accumulator": "i16:f32, 0.03125", "bias_type": "i16:f32, 0.125"},
            ["dot_general", "add", "uniform_quantize"],
        ),
        ({"bias_type": "i32:f32, 0.03125"}, ["contract", "uniform_quantize"]),
        ({"bias": 2**31 - 1}, ["contract", "uniform_quantize"]),
    ],
    ids=["plain", "finer", "product-rounds", "product-saturates", "add-rounds", "add-saturates"],
)
def test_a_typed_chain_is_a_layer_up_to_its_first_rounding(changes, expected, integer_only):
    assert grouped(typed_layer(**changes)) == expected
    assert_keeps_values(typed_layer(**changes), integer_only=integer_only)


def test_a_typed_bias_of_dynamic_shape_is_no_addend():
    x, wide, out = (t.replace("<2x", "<?x") for t in (X, "tensor<2x2x!quant.uniform<i32:f32, 0.125>>", OUT))
    bias = wide.replace("?x", "")
    body = f"""{W}
%b = "stablehlo.constant"() <{{value = dense<[900, -77]> : tensor<2xi32>}}> : () -> {bias}
%p = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({x}, {WEIGHTS}) -> {wide}
%n = stablehlo.get_dimension_size %x, dim = 0 : ({x}) -> tensor<i32>
%rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
%two = stablehlo.constant dense<2> : tensor<1xi32>
%shape = stablehlo.concatenate %rows, %two, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
%c = stablehlo.dynamic_broadcast_in_dim %b, %shape, dims = [1] : ({bias}, tensor<2xi32>) -> {wide}
%s = stablehlo.add %p, %c : {wide}
%r = stablehlo.uniform_quantize %s : ({wide}) -> {out}"""
    assert grouped(main(body, out, x)) == ["contract"]
    assert_keeps_values(main(body, out, x), np.tile(STORED, (3, 1)))


def qdq_layer(source="%x", result=OUT):
    return f"""{W}
%a = stablehlo.uniform_dequantize {source} : ({X}) -> {F}
%k = stablehlo.uniform_dequantize %w : ({WEIGHTS}) -> {F}
%p = stablehlo.dot_general %a, %k, contracting_dims = [1] x [0] : ({F}, {F}) -> {F}
%zero = stablehlo.constant dense<0.0> : {F}
%relu = stablehlo.maximum %p, %zero : {F}
%q = stablehlo.uniform_quantize %relu : ({F}) -> {result}"""


def test_a_rounding_in_the_middle_stays():
    text = main(f"""{qdq_layer()}
%d = stablehlo.uniform_dequantize %q : ({OUT}) -> {F}
%r = stablehlo.uniform_quantize %d : ({F}) -> {X.replace("0.5", "8.0")}""", X.replace("0.5", "8.0"))  # fmt: skip
    assert grouped(text) == ["contract", "sum"]
    assert_keeps_values(text)


def test_the_sharding_of_a_product_goes_to_its_layer():
    module = parse(main(qdq_layer().replace("x [0] :", 'x [0] {mhlo.sharding = "{replicated}"} :').replace("%q", "%r")))
    Group().run(module)
    assert [op.get("mhlo.sharding") for op in walk(module) if isinstance(op, FusedOp)] == ["{replicated}"]


def test_a_product_with_a_second_user_is_computed_once():
    text = main(qdq_layer() + f"\n%r = stablehlo.tuple %p, %q : tuple<{F}, {OUT}>", f"tuple<{F}, {OUT}>")
    assert grouped(text).count("contract") == 1
    assert_keeps_values(text)


@pytest.mark.parametrize("integer_only", [False, True])
def test_a_layer_inside_a_loop(integer_only):
    text = main(f"""%start = stablehlo.constant dense<0> : tensor<i32>
%one = stablehlo.constant dense<1> : tensor<i32>
%n, %r = stablehlo.while(%i = %start, %h = %x) : tensor<i32>, {X}
cond {{
  %go = stablehlo.compare LE, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return %go : tensor<i1>
}} do {{
  {qdq_layer("%h", X)}
  %next = stablehlo.add %i, %one : tensor<i32>
  stablehlo.return %next, %q : tensor<i32>, {X}
}}""", X)  # fmt: skip
    module = parse(text)
    Group(integer_only=integer_only).run(module)
    assert [op.mnemonic for op in walk(module) if isinstance(op, FusedOp)] == ["contract"]
    assert_keeps_values(text, np.array([[3, 4], [2, 5]], np.int8), integer_only=integer_only)


def typed_chain(names):
    vector = "tensor<256x!quant.uniform<i8:f32, {}>>".format
    types = [vector(0.01 + 0.003 * (i % 3)) for i in range(len(names) + 1)]
    values = ["%x", *(f"%v{i}" for i in range(len(names) - 1)), "%r"]
    lines = (
        f"{values[i + 1]} = stablehlo.{n} {values[i]} : ({types[i]}) -> {types[i + 1]}" for i, n in enumerate(names)
    )
    return main("\n".join(lines), types[-1], types[0])


@pytest.mark.parametrize("options", [{"target": "xla-cpu"}, {"integer_only": True}])
def test_typed_functions_become_one_table_with_each_of_their_roundings(options):
    text = typed_chain(["tan", "tanh", "negate", "logistic"])
    assert grouped(text, **options) == ["chain"]
    assert_keeps_values(text, np.arange(-128, 128).astype(np.int8), **options)


@pytest.mark.parametrize(("name", "count"), [("negate", 3000), ("sine", 1)])
def test_long_chains_need_no_recursion(name, count):
    assert len(grouped(typed_chain([name] * 3000), target="xla-cpu")) == count


def reasons(text):
    journal = Journal()
    Lower().run(parse(text), journal)
    return [
        reason for decision in journal.decisions for name, reason in decision.declined if name == "integer-contraction"
    ]


def test_says_why_a_product_stays_in_float():
    summed = WEIGHTS.replace(", 0.25", ":0, {0.25, 0.5}")
    text = main(qdq_layer().replace(WEIGHTS, summed).replace("%q", "%r"))
    assert reasons(text) == ["the scale of the rhs varies along dimension 0, which is summed over"]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ("4.0", []),
        (
            "[[4.0, 2.0], [2.0, 3.0]]",
            ["the lhs is the float result of stablehlo.divide, and no quantized type holds its values"],
        ),
    ],
)
def test_says_why_a_pooling_is_not_carried(counts, expected):
    text = main(f"""{W}
%a = stablehlo.uniform_dequantize %x : ({X}) -> {F}
%zero = stablehlo.constant dense<0.0> : tensor<f32>
%sums = "stablehlo.reduce_window"(%a, %zero) <{{window_dimensions = array<i64: 2, 2>,
    padding = dense<[[0, 1], [0, 1]]> : tensor<2x2xi64>}}> ({{
^bb0(%s: tensor<f32>, %t: tensor<f32>):
  %u = stablehlo.add %s, %t : tensor<f32>
  stablehlo.return %u : tensor<f32>
}}) : ({F}, tensor<f32>) -> {F}
%counts = stablehlo.constant dense<{counts}> : {F}
%means = stablehlo.divide %sums, %counts : {F}
%k = stablehlo.uniform_dequantize %w : ({WEIGHTS}) -> {F}
%p = stablehlo.dot_general %means, %k, contracting_dims = [1] x [0] : ({F}, {F}) -> {F}
%r = stablehlo.uniform_quantize %p : ({F}) -> {OUT}""")
    assert reasons(text) == expected
    assert_keeps_values(text)


def test_a_long_chain_of_exact_values_needs_no_deep_recursion():
    steps = (
        f"%v{i + 1} = stablehlo.negate %v{i} : {F}\n"
        f"%p{i} = stablehlo.dot_general %v{i}, %floats, contracting_dims = [1] x [0] : ({F}, {F}) -> {F}"
        for i in range(601)
    )
    head = f"%floats = stablehlo.constant dense<1.0> : {F}\n%v0 = stablehlo.uniform_dequantize %x : ({X}) -> {F}\n"
    module = parse(main(head + "\n".join(steps) + f"\n%r = stablehlo.uniform_quantize %v601 : ({F}) -> {X}", X))
    Group().run(module)
    assert Interpreter(module).run("main", [STORED])[0].tolist() == [[127, -121], [-8, 43]]
