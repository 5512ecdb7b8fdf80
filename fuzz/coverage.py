"""Coverage-guided fuzzing with atheris (`pip install atheris`). What follows the target goes to libFuzzer.

targets:
  parser    edits bytes, and reads and prints the text
  verifier  edits types and attributes, which keeps most programs readable, and verifies them
  pipeline  edits the argument of `qdq-opt -p`

example:
  python -m fuzz.coverage verifier -max_total_time=600
"""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris

from fuzz.mutator import Mutator
from fuzz.seeds import LIT_TESTS, seeds_in

with atheris.instrument_imports(include=["qdq_dialect", "qdq_passes"]):
    from qdq_dialect.core.errors import Error, QdqWarning
    from qdq_dialect.syntax import parse, to_text
    from qdq_passes.pipelines.parser import parse_pipeline
    from qdq_passes.pipelines.registry import PASSES

_PROGRAMS = seeds_in(LIT_TESTS)
_PIPELINES = [*PASSES, "builtin.module(func.func(inline,qdq-strip{bits=16 clamp=true}),qdq-lower{target=xla-cpu})"]
_MUTATOR = Mutator(_PROGRAMS, Random())


def read_program(data: bytes) -> None:
    try:
        module = parse(data.decode(errors="replace"))
    except Error as error:
        assert str(error)
    else:
        parse(to_text(module))


def read_pipeline(data: bytes) -> None:
    with suppress(Error):
        parse_pipeline(data.decode(errors="replace"))


def edit_program(data: bytes, longest: int, seed: int) -> bytes:
    _MUTATOR.random.seed(seed)
    return _MUTATOR.edit(data.decode(errors="replace")).encode()[:longest]


TARGETS = {
    "parser": (read_program, _PROGRAMS, {}),
    "verifier": (read_program, _PROGRAMS, {"custom_mutator": edit_program}),
    "pipeline": (read_pipeline, _PIPELINES, {}),
}


def main() -> None:
    program, *arguments = sys.argv
    if not arguments or arguments[0] not in TARGETS:
        sys.exit(__doc__)
    target, seeds, settings = TARGETS[arguments[0]]
    warnings.simplefilter("ignore", QdqWarning)
    with TemporaryDirectory() as folder:
        for index, seed in enumerate(seeds):
            Path(folder, str(index)).write_text(seed)
        atheris.Setup([program, "-timeout=10", *arguments[1:], folder], target, **settings)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
