"""No text gives a traceback or a hang."""

import random
import re
from pathlib import Path

import pytest

from qdq_dialect.core.errors import Error, ParseError
from qdq_dialect.core.limits import MAX_NESTING, MAX_RANK
from qdq_dialect.syntax import parse, parse_attribute, parse_type, to_text

DEEP = 5000
SEEDS = sorted(Path(__file__).parents[2].glob("lit/syntax/*.mlir"))


def chain(first, step, count):
    return first + "".join(step.format(i=i, next=i + 1) for i in range(count))


HOSTILE = {
    "regions": ("module {" * DEEP + "}" * DEEP, "levels deep"),
    "arrays": ("#a = " + "[" * DEEP, "levels deep"),
    "dictionaries": ("#a = " + "{a = " * DEEP, "levels deep"),
    "tuples": ("!a = " + "tuple<" * DEEP, "levels deep"),
    "function types": ("!a = " + "(" * DEEP, "levels deep"),
    "encodings": ("!a = " + "tensor<f32, " * DEEP, "levels deep"),
    "locations": ("module {} loc(" + '"a"(' * DEEP, "levels deep"),
    "resources": ("{-# " + "a: {" * DEEP, "levels deep"),
    "aliases in aliases": (chain("#a0 = 1\n", "#a{next} = [#a{i}]\n", DEEP), "levels deep"),
    "dense lists": ("#a = dense<" + "[" * DEEP + "> : tensor<i8>", "in the shape of"),
    "opaque brackets": ("#a = #my.a" + "<" * DEEP, "never closed"),
    "doubling attributes": (chain("#a0 = 1\n", "#a{next} = [#a{i}, #a{i}]\n", 60), "for more than"),
    "doubling types": (chain("!a0 = i1\n", "!a{next} = tuple<!a{i}, !a{i}>\n", 30), "for more than"),
    "doubling opaque text": (chain("#a0 = 1\n", "#a{next} = #my.a<#a{i}, #a{i}>\n", 60), "for more than"),
    "many uses": ('#a = "' + "a" * 10**5 + '"\n' + '"my.op"() {a = #a} : () -> ()\n' * DEEP, "for more than"),
    "no bits": ('#a = dense<"0x"> : tensor<i0>', "not supported"),
    "unknown attribute": ("#a = #stablehlo.bonds<1>", "no attribute 'bonds'"),
    "unknown type": ("!a = !quant.unifrom<i8:f32, 1.0>", "unknown type"),
    "cyclic attribute": ("#a = [#a]", "undefined alias"),
    "cyclic location": ('module {} loc(#a)\n#a = loc("name"(#a))', "must be defined before"),
    "rank": ("!a = tensor<" + "1x" * (MAX_RANK + 1) + "f32>", "dimensions"),
    "long size": ("!a = tensor<" + "9" * DEEP + "xf32>", "64 bits"),
    "long integer": ("#a = " + "9" * DEEP, "out of range"),
    "long element": ("#a = dense<" + "9" * DEEP + "> : tensor<i8>", "out of range"),
    "long zero point": ("!a = tensor<1x!quant.uniform<i8:f32:0, {1.0:" + "9" * DEEP + "}>>", "64 bits"),
    "many results": ('%a:999999999999 = "my.op"() : () -> ()', "are named"),
    "open string": ('#a = "' + "a" * DEEP, "no closing quote"),
    "open weights": ('#a = dense<"0x' + "a" * DEEP, "no closing quote"),
    "unknown escape": (r'#a = "\q"', "unknown escape"),
    "open module": ("module {\n\n", "1:9: error: expected '}'"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_hostile_text_is_refused_with_a_place(case):
    text, message = HOSTILE[case]
    with pytest.raises(ParseError, match=message) as refusal:
        parse(text)
    assert refusal.value.location.source is not None
    assert len(str(refusal.value)) < 600


def test_what_is_at_the_limits_is_read_and_printed():
    assert to_text(parse("module {" * MAX_NESTING + "}" * MAX_NESTING)).count("module") == MAX_NESTING
    nested = "[" * MAX_NESTING + "unit" + "]" * MAX_NESTING
    assert str(parse_attribute(nested)) == nested
    assert parse_type("tensor<" + "1x" * MAX_RANK + "f32>").rank == MAX_RANK


def mutated(text, generator):
    tokens = re.findall(r"\w+|\s+|.", text)
    place = generator.randrange(len(tokens))
    tokens[place : place + generator.choice([0, 1, 1, 3])] = generator.choice([[], [generator.choice(tokens)]])
    return "".join(tokens)


@pytest.mark.filterwarnings("ignore::qdq_dialect.errors.QdqWarning")
@pytest.mark.parametrize("seed", SEEDS, ids=lambda path: path.stem)
def test_a_mutated_program_is_refused_or_printed_as_it_reads(seed):
    text, generator = re.sub(r"//.*", "", seed.read_text()), random.Random(0)
    for _ in range(100):
        try:
            printed = to_text(parse(mutated(text, generator)))
        except Error as error:
            assert error.location.source is not None
        else:
            assert to_text(parse(printed)) == printed
