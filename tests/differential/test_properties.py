"""Generated chains of quantized ops survive print and parse, and their lowering means what they mean."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import qdq
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.syntax import parse, to_text
from support import upstream, xla

STORAGE = {"i8": (-128, 127), "i8<-127:127>": (-127, 127), "ui8": (0, 255), "i4": (-8, 7), "i16": (-32768, 32767)}
# With scales that are powers of two these are exact, so that a whole chain has a single right answer.
EXACT = ["add", "subtract", "multiply", "maximum", "minimum", "negate", "abs", "uniform_quantize", "dot", "transpose"]
INEXACT = ["tanh", "logistic", "exponential", "divide", "floor", "sine"]
UNARY = {"negate", "abs", "uniform_quantize", "transpose", *INEXACT} - {"divide"}
TARGETS = st.sampled_from(["portable", "xla-cpu", "iree-cpu"])


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


@st.composite
def programs(draw, exact):
    """A program over square matrices, and arguments for it. Each op has quantized types or is in QDQ form."""
    size, storage = draw(st.integers(1, 5)), draw(st.sampled_from([s for s in STORAGE if not (exact and s == "i16")]))
    low, high = STORAGE[storage]
    real = f"tensor<{size}x{size}xf32>"
    scales = st.integers(-5, 0).map(lambda n: 2.0**n) if exact else st.floats(2.0**-12, 4.0)

    def new_type():
        parameters = f"{draw(scales):.17e}:{draw(st.integers(low, high))}"
        return f"tensor<{size}x{size}x!quant.uniform<{storage}:f32, {parameters}>>"

    values, lines = [("%a", new_type()), ("%b", new_type())], []

    def emit(op, operands, type, attributes=""):
        names, types = (", ".join(column) for column in zip(*operands, strict=True))
        lines.append(f"%v{len(lines)} = stablehlo.{op} {names}{attributes} : ({types}) -> {type}")
        return f"%v{len(lines) - 1}", type

    for op in draw(st.lists(st.sampled_from(EXACT if exact else EXACT + INEXACT), min_size=1, max_size=5)):
        operands = [values[-1]] + ([] if op in UNARY else [draw(st.sampled_from(values))])
        if op == "transpose":
            values.append(emit(op, operands, operands[0][1], ", dims = [1, 0]"))
        elif op == "dot" or (op != "uniform_quantize" and draw(st.booleans())):
            result = emit(op, [emit("uniform_dequantize", [x], real) for x in operands], real)
            values.append(emit("uniform_quantize", [result], new_type()))
        else:
            values.append(emit(op, operands, new_type()))

    signature = ", ".join(f"{name}: {type}" for name, type in values[:2])
    body = "\n".join([*lines, "return {} : {}".format(*values[-1])])
    arguments = np.random.default_rng(draw(st.integers(0, 2**16))).integers(low, high + 1, (2, size, size))
    return f"func.func @main({signature}) -> {values[-1][1]} {{\n{body}\n}}", list(arguments)


@seeded(40)
@given(programs(exact=False), st.booleans())
def test_printing_and_parsing_keep_the_program(program, generic):
    text, _ = program
    printed = to_text(parse(text), generic=generic)
    assert str(upstream.parse(printed)) == str(upstream.parse(text))
    assert to_text(parse(printed), generic=generic) == printed


@seeded(40)
@given(programs(exact=True), TARGETS, st.booleans())
def test_an_exact_chain_has_one_result_on_the_interpreter_and_on_xla(program, target, integer_only):
    text, arguments = program
    (expected,) = Interpreter(parse(text)).run("main", arguments)
    lowered = qdq.lower(text, target=target, integer_only=integer_only)
    assert Interpreter(lowered.module).run("main", arguments)[0].tolist() == expected.tolist()
    assert xla.run(str(lowered), *arguments)[0].tolist() == expected.tolist()


@seeded(25)
@given(programs(exact=False), TARGETS)
def test_each_layer_keeps_the_contract(program, target):
    result = qdq.check(program[0], target=target)
    assert result.passed, str(result)
