"""Generated programs, lowered in each way, must give on XLA and IREE what the specification allows."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from qdq_dialect.syntax import parse
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import LoweringError
from qdq_passes.transforms.quantized_op_to_qdq import LegalizeQuantizedOpToQdq
from support import iree, upstream, xla
from support.families import FAMILIES, UNARY, draw
from support.programs import Quant
from support.reported import REPORTED

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "5"))
FLOAT = re.compile(r"[<x]b?f(16|32|64)>")
ROUTES = {
    "legalize": [LegalizeQuantToMath()],
    "xla-cpu": [Lower("xla-cpu")],
    "iree-cpu": [Lower("iree-cpu")],
}


class Refusal(NamedTuple):
    """A kind of op that has no form without floats."""

    manual: str
    """The words in which the manual says so."""
    message: str
    """A regular expression for the error."""


FLOAT_ACTIVATION = Refusal("With a float activation the layer is weight-only", "computes in b?f")
SUM_PAST_I64 = Refusal("past `i64`, as with two 32-bit operands", "may not fit i64|computes in f32")
LARGE_TABLE = Refusal("elementwise function of 16 bits or fewer", r"a table for \d+ bits is too large")

CONTRACTIONS = ("dot_general", "convolution")
# `abs` and `negate` have integer forms at any width.
NEED_A_TABLE = {*UNARY, "tan", "remainder", "power", "atan2"} - {"abs", "negate"}


def stated_refusal(program, op):
    """The limit of `integer-only` that `op` meets in `program`, judged by its types alone; `None` if it must lower."""
    elements = [program.types[name].element for name in program.inputs]
    widths = [element.bits for element in elements if isinstance(element, Quant)]
    if op in CONTRACTIONS and len(widths) < len(elements):
        return FLOAT_ACTIVATION
    if op in CONTRACTIONS and widths == [32, 32]:
        return SUM_PAST_I64
    if op in NEED_A_TABLE and sum(widths) > 16:
        return LARGE_TABLE
    if op == "divide" and widths == [32, 32]:  # narrower quotients are computed in fixed point
        return LARGE_TABLE
    return None


def lowered(program, passes):
    module = parse(program.text())
    for step in passes:
        step.run(module)
    assert "!quant" not in str(module)
    return module


def assert_right(program, text):
    (got,) = xla.run(text, *(program.inputs[name] for name in program.arguments))
    assert not program.misses(got).any(), f"{program.text()}\n{text}"


def has_float_interface(program):
    return any(FLOAT.search(str(program.types[name])) for name in (*program.arguments, "r"))


def lowered_without_floats(program):
    """The output of `integer-only`; `None` where it refuses, which it may only do as the manual states."""
    try:
        text = str(lowered(program, [Lower(integer_only=True)]))
    except LoweringError as error:
        assert error.faults
        for _, message in error.faults:
            refusal = stated_refusal(program, message.split()[0].removeprefix("stablehlo."))
            assert refusal is not None and re.search(refusal.message, message), f"{message}\n{program.text()}"
        return None
    assert has_float_interface(program) or not FLOAT.search(text)
    return text


def check_routes(program):
    upstream.parse(program.text())
    outputs = [str(lowered(program, passes)) for passes in ROUTES.values()]
    outputs.append(lowered_without_floats(program))
    for text in dict.fromkeys(outputs):
        if text is not None:
            assert_right(program, text)


@pytest.mark.parametrize("index", range(COUNT))
@pytest.mark.parametrize("family", FAMILIES)
def test_family_on_xla(family, index):
    check_routes(draw(family, index, SEED))


@pytest.mark.parametrize("name", REPORTED)
def test_a_fault_that_other_compilers_have_is_avoided(name):
    check_routes(REPORTED[name])


@pytest.mark.parametrize(("family", "least"), [("16-bit", 51), ("32-bit", 21), ("f16-bf16", 55)])
def test_integer_only_lowers_enough_of_60_programs(family, least):
    """The seed is fixed, since how many programs meet a stated limit is a matter of chance."""
    outputs = [lowered_without_floats(draw(family, index, seed=0)) for index in range(60)]
    assert len(outputs) - outputs.count(None) >= least


@pytest.mark.parametrize("refusal", [FLOAT_ACTIVATION, SUM_PAST_I64, LARGE_TABLE], ids=lambda refusal: refusal.manual)
def test_the_manual_states_each_refusal(refusal):
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    assert any(refusal.manual in " ".join(page.read_text().split()) for page in pages)


@pytest.mark.parametrize(
    "family", ["unary", "add-per-axis", "convolution", "weight-only", "data-movement", "reductions"]
)
def test_qdq_form_keeps_values(family):
    for index in range(3):
        program = draw(family, index, SEED)
        assert_right(program, str(lowered(program, [LegalizeQuantizedOpToQdq(), LegalizeQuantToMath()])))


@pytest.mark.parametrize("target", ["portable", "iree-cpu"])
def test_on_iree(target):
    """IREE miscomputes some forms that are valid. All programs share one module, since compiling is slow."""
    chosen = (
        "depthwise",
        "convolution-unusual",
        "dot-general",
        "weight-only",
        "spelled-u8",
        "tan",
        "reversed-window",
        "one-row",
        "qdq-dot",
    )
    programs = [draw(family, index, SEED) for family in chosen for index in range(COUNT)]
    programs += list(REPORTED.values())[:5]
    # IREE has no depthwise convolution of a dynamic batch, in any type.
    programs = [program for program in programs if not program.types["r"].dynamic]
    mains = [lowered(program, [Lower(target)]).main for program in programs]
    module = iree.load("\n".join(str(main).replace("@main", f"@case{i}") for i, main in enumerate(mains)))
    for i, (program, main) in enumerate(zip(programs, mains, strict=True)):
        types = zip(program.arguments, main.signature.inputs, strict=True)
        got = module(f"case{i}", *(np.asarray(program.inputs[name]).astype(t.stored.dtype) for name, t in types))
        got = got.view(main.signature.outputs[0].stored.dtype).astype(np.float64)
        assert not program.misses(got).any(), program.text()
