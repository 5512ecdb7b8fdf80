import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import walk
from qdq_dialect.syntax import parse, to_text
from qdq_passes.transforms.inline import Inline
from support.graph import assert_same_bits, count, interpret, run_passes, transform

T = "tensor<i32>"


def function(name, *callees):
    """Adds its argument to itself, then calls each of `callees` in turn."""
    calls = "".join(f"%{i + 1} = func.call @{callee}(%{i}) : ({T}) -> {T}\n" for i, callee in enumerate(callees))
    head = f"func.func {'' if name == 'main' else 'private '}@{name}(%x: {T}) -> {T}"
    return f"{head} {{\n%0 = stablehlo.add %x, %x : {T}\n{calls}return %{len(callees)} : {T}\n}}\n"


def test_calls_in_a_loop_and_results_that_are_arguments():
    source = f"""
    func.func @main(%x: {T}, %n: {T}) -> {T} {{
      %r:2 = stablehlo.while(%a = %x, %b = %n) : {T}, {T}
      cond {{
        %c = stablehlo.compare LT, %a, %b : ({T}, {T}) -> tensor<i1>
        stablehlo.return %c : tensor<i1>
      }} do {{
        %s:2 = func.call @step(%b, %a) : ({T}, {T}) -> ({T}, {T})
        stablehlo.return %s#0, %s#1 : {T}, {T}
      }}
      return %r#0 : {T}
    }}
    func.func private @step(%limit: {T}, %x: {T}) -> ({T}, {T}) {{
      %0 = func.call @double(%x) : ({T}) -> {T}
      return %0, %limit : {T}, {T}
    }}
    {function("double")}"""
    output = transform(source, "inline")
    assert count(output, "call") == 0 and output.count("func.func") == 1
    assert interpret(output, np.int32(3), np.int32(40)) == [48]


def test_recursive_functions_stay_and_those_around_them_go():
    source = function("main", "wrapper") + function("wrapper", "even") + function("even", "odd", "leaf")
    output = transform(source + function("odd", "even") + function("leaf"), "inline")
    assert list(parse(output).functions) == ["main", "even", "odd"]
    assert count(output, "call") == 3


def test_a_long_chain_of_calls_needs_no_recursion():
    depth = 3000
    source = function("main", "f0") + "".join(function(f"f{i}", f"f{i + 1}") for i in range(depth))
    output = run_passes(source + function(f"f{depth}"), "inline")
    assert count(output, "add") == depth + 2 and count(output, "call") == 0


def test_calls_that_double_at_each_level_stay_calls(monkeypatch):
    monkeypatch.setattr("qdq_passes.analysis.budgets.INLINED_OPS", 500)
    source = function("main", "f0") + "".join(function(f"f{i}", f"f{i + 1}", f"f{i + 1}") for i in range(60))
    output = run_passes(source + function("f60"), "inline")
    assert "@f0" in output and "@f60" not in output
    assert count(output, "add") < 1000


def test_composites_are_inlined_on_request():
    composite = f'stablehlo.composite "my.op" %x {{decomposition = @f}} : ({T}) -> {T}'
    source = f"func.func @main(%x: {T}) -> {T} {{\n%0 = {composite}\nreturn %0 : {T}\n}}"
    source += function("f", "g") + function("g")
    assert count(transform(source, "inline"), "composite") == 1
    output = transform(source, "inline{composites}")
    assert count(output, "composite") == 0
    assert_same_bits(source, output, np.int32(5))


def test_an_inlined_op_keeps_its_line_and_names_its_caller():
    module = parse(f"""func.func @main(%x: {T}) -> {T} {{
      %0 = func.call @f(%x) : ({T}) -> {T} loc("model.py":7:1)
      return %0 : {T}
    }}
    func.func private @f(%x: {T}) -> {T} {{
      %0 = stablehlo.abs %x : {T} loc("magnitude")
      return %0 : {T}
    }}""")
    Inline().run(module)
    (op,) = (op for op in walk(module) if isinstance(op, hlo.AbsOp))
    assert op.location.place.startswith("<string>:6:")
    assert str(op.location.origin) == "magnitude at model.py:7:1"
    assert "@f" not in to_text(module)
