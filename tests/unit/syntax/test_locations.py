"""Where ops and errors say that they come from."""

import pytest

from qdq_dialect.core.errors import ParseError
from qdq_dialect.ir import ops_of
from qdq_dialect.syntax import parse, to_text
from support import upstream


def with_locations(text):
    return upstream.parse(text).operation.get_asm(enable_debug_info=True)


@pytest.mark.parametrize(
    "location",
    [
        '"f.py":1',
        '"f.py":1:2',
        '"f.py":1:2 to :9',
        '"f.py" : 1 : 2 to 3:4',
        r'"caf\C3\A9"("f.py":1:2)',
        'callsite("inner" at callsite("middle" at "outer"))',
        'fused["a", "b"]',
        'fused<"CSE">["a", "b"]',
    ],
)
@pytest.mark.parametrize("form", ["module {{}} loc({})", "module {{}} loc(#later)\n#later = loc({})"])
def test_each_kind_means_the_same_upstream(form, location):
    text = form.format(location)
    assert with_locations(to_text(parse(text))) == with_locations(text)


def test_arguments_keep_theirs():
    text = 'func.func @f(%x: i1 {a.b} loc(#x)) { return loc("r") } loc("f")\n#x = loc("x")'
    assert 'loc("x")' in with_locations(to_text(parse(text)))


def test_an_op_knows_its_place_and_its_origin():
    module = parse('\n  %0 = "my.op"() : () -> i1 loc("dense"("model.py":7:3 to :9))', "m.mlir")
    assert str(ops_of(module.block)[0].location) == "m.mlir:2:8 (dense at model.py:7:3)"


def test_places_are_printed_only_when_asked_for():
    module = parse('module {\n  "my.op"() : () -> ()\n}', "m.mlir")
    assert "loc" not in to_text(module)
    assert 'loc("m.mlir":2:3)' in to_text(module, debug_info=True)


def test_a_long_chain_of_aliases_needs_no_recursion_and_stays_linear():
    chain = "".join(f"#l{i + 1} = loc(callsite(#l{i} at #l{i}))\n" for i in range(5000))
    text = f'module {{}} loc(#l5000)\n#l0 = loc("f.py":1:1)\n{chain}'
    module = parse(text)
    assert str(module.location.origin) == "f.py:1:1"
    assert len(to_text(module)) < 2 * len(text)


def test_a_span_keeps_the_lines_of_its_file():
    text = "first\nsecond\nmodule { ? }\nfourth"
    with pytest.raises(ParseError) as error:
        parse(text, "f.mlir", span=(text.index("module"), text.index("fourth")))
    assert str(error.value) == "f.mlir:3:10: error: expected an op\nmodule { ? }\n         ^"


def test_the_digits_of_weights_are_let_go_and_places_stay_right():
    weights = f'"my.op"() {{w = dense<"0x{"0102" * 50_000}"> : tensor<100000xi8>}} : () -> () '
    module = parse(f'{weights}\n{weights}"my.second"() : () -> ()\n "my.third"() : () -> ()')
    second, third = (op.location for op in ops_of(module.block)[2:])
    assert len(third.source.text) < 2000
    assert (second.place, third.place) == (f"<string>:2:{len(weights) + 1}", "<string>:3:2")
    assert third.source.excerpt(third.offset) == ' "my.third"() : () -> ()\n ^'
    assert second.source.excerpt(second.offset, width=11) == '...: () -> () "my.second"...\n              ^'
