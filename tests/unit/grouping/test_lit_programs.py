"""The lit tests of grouping check what is printed. These run the same programs, and watch each `match`."""

import re
from pathlib import Path

import numpy as np
import pytest

from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.fused import FusedOp
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import quantized, type_of, walk
from qdq_dialect.syntax import parse, to_text
from qdq_dialect.verifier import verify
from qdq_passes.grouping.catalog import shared_rules
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.legalize import LegalizeQuantToMath

LIT = Path(__file__).parents[2] / "lit"
NEED_FLOATS = ("declined", "with_floats")
TOO_LARGE_TO_RUN = ("declined-sum_past_64_bits",)
FUNCTION = re.compile(r"func.func @(\w+)")
PROGRAMS = {
    f"{path.stem}-{FUNCTION.search(text)[1]}": text
    for path in [*sorted((LIT / "qdq-group").glob("*.mlir")), LIT / "qdq-lower" / "fused_patterns.mlir"]
    for text in path.read_text().split("// -----\n")
}
RUNS = [
    (name, integer_only)
    for name in PROGRAMS
    for integer_only in (False, True)
    if name not in TOO_LARGE_TO_RUN and not (integer_only and name.startswith(NEED_FLOATS))
]
SAMPLES = 24


def random_argument(value, rng):
    """Quantized values lie in a random share of their range, so that not every sum saturates."""
    type, element = type_of(value), quantized(value)
    shape = [2 if size == DYNAMIC else size for size in type.shape]
    if element is not None:
        stored = rng.integers(element.storage_min, element.storage_max, shape, endpoint=True)
        zero_points = element.parameters(type.rank)[1]
        return (zero_points + (stored - zero_points) // rng.choice([1, 4, 16])).astype(type.stored.dtype)
    if type.stored.is_float:
        return rng.normal(size=shape).astype(type.stored.dtype)
    if type.stored.is_bool:
        return rng.random(shape) < rng.random()
    return rng.permutation(4)[: np.prod(shape)].reshape(shape).astype(type.stored.dtype)  # indices, or a size


@pytest.mark.parametrize(("name", "integer_only"), RUNS)
def test_lowering_keeps_the_values(name, integer_only):
    source, module = parse(PROGRAMS[name]), parse(PROGRAMS[name])
    Group(integer_only=integer_only).run(module)
    verify(module)
    grouped = parse(to_text(module))
    LegalizeQuantToMath(integer_only=integer_only).run(module)
    verify(module)
    assert not any(isinstance(op, FusedOp) for op in walk(module))

    (function,) = source.functions
    rng = np.random.default_rng(0)
    samples = [[random_argument(x, rng) for x in source.functions[function].block.args] for _ in range(SAMPLES)]

    def results(program):
        interpreter = Interpreter(program)
        runs = [interpreter.run(function, arguments) for arguments in samples]
        return [np.concatenate([array.ravel() for array in arrays]) for arrays in zip(*runs, strict=True)]

    expected = results(source)
    for program in (grouped, module):
        for got, wanted in zip(results(program), expected, strict=True):
            assert_same_but_for_ties(got, wanted)


def assert_same_but_for_ties(got, wanted):
    """A value that is within a float's error of a tie may round either way, and few values are."""
    assert got.dtype == wanted.dtype
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6 * np.abs(wanted).max())
    elif got.dtype.kind == "b":
        np.testing.assert_array_equal(got, wanted)
    else:
        steps = np.abs(got.astype(np.int64) - wanted)
        assert steps.max() <= 1
        assert steps.mean() < 0.05


def state_of(module):
    values = [value for op in walk(module) for value in op.inputs + op.outputs]
    return to_text(module), [len(list(value.uses)) for value in values]


def test_no_match_edits_the_program(monkeypatch):
    rules = {type(rule): type(rule).match for rule in shared_rules(has_float=False)}
    asked = set()

    def watched_match(rule, site):
        before = state_of(module)
        found = rules[type(rule)](rule, site)
        assert state_of(module) == before, f"{rule.name} edits {name}"
        asked.add(type(rule))
        return found

    for rule in rules:
        monkeypatch.setattr(rule, "match", watched_match)
    for name in PROGRAMS:
        for integer_only in (False, True):
            module = parse(PROGRAMS[name])
            Group(integer_only=integer_only).run(module)
    assert asked == rules.keys()
