"""Running a graph pass under the rules that all of them keep."""

import re

import numpy as np

from qdq_dialect.interpreter import Interpreter
from qdq_dialect.syntax import parse, to_text
from qdq_dialect.verifier import verify
from qdq_passes.pipelines.parser import parse_pipeline
from support import upstream


def run_passes(text, pipeline):
    module = parse(text)
    for step in parse_pipeline(pipeline):
        step.run(module)
    verify(module)
    return to_text(module)


def transform(text, pipeline):
    """The output, which upstream must accept, and which a second run must leave as it is."""
    output = run_passes(text, pipeline)
    upstream.parse(output)
    assert run_passes(output, pipeline) == output
    return output


def interpret(text, *arguments):
    return [np.asarray(result) for result in Interpreter(parse(text)).run("main", list(arguments))]


def assert_same_bits(before, after, *arguments):
    for want, got in zip(interpret(before, *arguments), interpret(after, *arguments), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert got.tobytes() == want.tobytes(), f"{got} is not {want}"


def count(text, mnemonic):
    return len(re.findall(rf"(?:stablehlo\.|func\.|\s){mnemonic}\b[ (\"]", text))


def dense(array):
    """The literal of an array."""
    return f'dense<"0x{np.ascontiguousarray(array).tobytes().hex().upper()}">'


def floats(*shape, seed=0, scale=1.0, dtype=np.float32):
    return (np.random.default_rng(seed).normal(size=shape) * scale).astype(dtype)
