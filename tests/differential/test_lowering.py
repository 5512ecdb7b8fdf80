"""Generated programs, lowered in each way, must give on XLA and IREE what the specification allows."""

import os
import re

import numpy as np
import pytest

from qdq_dialect.syntax import parse
from qdq_passes.lowering.fallback import LegalizeQuantizedOpToQdq
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import LoweringError
from support import iree, upstream, xla
from support.families import FAMILIES, draw
from support.reported import REPORTED

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "5"))
FLOAT = re.compile(r"[<x]b?f(16|32|64)>")
ROUTES = {
    "legalize": [LegalizeQuantToMath()],
    "xla-cpu": [Lower("xla-cpu")],
    "iree-cpu": [Lower("iree-cpu")],
    "integer-only": [Lower(integer_only=True)],
}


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


def check_routes(program, may_refuse=False):
    upstream.parse(program.text())
    outputs = {}
    for route, passes in ROUTES.items():
        try:
            outputs[route] = str(lowered(program, passes))
        except LoweringError:
            if not (route == "integer-only" and (may_refuse or has_float_interface(program))):
                raise
    if not has_float_interface(program):
        assert not FLOAT.search(outputs.get("integer-only", ""))
    for text in dict.fromkeys(outputs.values()):
        assert_right(program, text)


@pytest.mark.parametrize("index", range(COUNT))
@pytest.mark.parametrize("family", FAMILIES)
def test_family_on_xla(family, index):
    # Without floats, a function of two wide operands would need too large a table.
    check_routes(draw(family, index, SEED), may_refuse=family in ("16-bit", "32-bit"))


@pytest.mark.parametrize("index", range(len(REPORTED)))
def test_known_fault(index):
    check_routes(REPORTED[index])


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
    programs = [draw(family, index, SEED) for family in chosen for index in range(COUNT)] + REPORTED[:5]
    # IREE has no depthwise convolution of a dynamic batch, in any type.
    programs = [program for program in programs if not program.types["r"].dynamic]
    mains = [lowered(program, [Lower(target)]).main for program in programs]
    module = iree.load("\n".join(str(main).replace("@main", f"@case{i}") for i, main in enumerate(mains)))
    for i, (program, main) in enumerate(zip(programs, mains, strict=True)):
        types = zip(program.arguments, main.signature.inputs, strict=True)
        got = module(f"case{i}", *(np.asarray(program.inputs[name]).astype(t.stored.dtype) for name, t in types))
        got = got.view(main.signature.outputs[0].stored.dtype).astype(np.float64)
        assert not program.misses(got).any(), program.text()
