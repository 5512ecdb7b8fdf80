"""Mutate valid programs, and hold qdq's verdict on each to that of upstream's verifier.

A program that qdq accepts is also printed, read back and lowered. Bad input may be refused with a
`qdq.Error`; any other exception, a hang, or output that is not valid is a fault.

example:
  python -m fuzz.mutations --count 100000 --keep findings tests/lit more/programs
"""

import argparse
import signal
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from fuzz.judge import Judge, Verdict, limit_memory
from fuzz.mutator import Mutator
from fuzz.seeds import LIT_TESTS, seeds_in
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.syntax import parse, to_text
from qdq_passes.pipelines.parser import parse_pipeline

AGREED, DISAGREED, UNJUDGED, FAULT = "agreed", "disagreed", "upstream crashed", "fault"
REQUIRED_AGREEMENT = 0.99
_CPU_SECONDS = 10


class Trial(NamedTuple):
    outcome: str
    program: str
    is_accepted: bool
    detail: str


@contextmanager
def _time_limit() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError(f"no answer in {_CPU_SECONDS} s of CPU time")

    previous = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def exercise(text: str, pipeline: str = "qdq-lower") -> Verdict:
    """qdq's verdict. Whatever this raises is a fault."""
    try:
        module = parse(text)
    except Error as error:
        return Verdict(False, str(error))
    printed = to_text(module)
    assert to_text(parse(printed)) == printed, "the printed program reads back as another"
    try:
        for step in parse_pipeline(pipeline):
            step.run(module)
    except Error:
        return Verdict(True)
    parse(to_text(module))
    return Verdict(True)


def trials(seeds: Sequence[str], count: int, seed: int, pipeline: str = "qdq-lower") -> Iterator[Trial]:
    """Of `seeds`, only those that upstream accepts are used."""
    with Judge() as judge:
        mutator = Mutator([text for text in seeds if judge(text) == Verdict(True)], Random(seed))
        for _ in range(count):
            text = mutator.mutant()
            try:
                with _time_limit(), warnings.catch_warnings(action="ignore", category=QdqWarning):
                    ours = exercise(text, pipeline)
            except Exception:
                yield Trial(FAULT, text, False, traceback.format_exc(limit=-6))
                continue
            theirs = judge(text)
            if theirs is None:
                yield Trial(UNJUDGED, text, ours.is_valid, "")
            else:
                outcome = AGREED if ours.is_valid == theirs.is_valid else DISAGREED
                yield Trial(outcome, text, ours.is_valid, ours.message or theirs.message)


def agreement(counts: Counter[str]) -> float:
    """The share of equal verdicts among the programs on which upstream gave one."""
    return counts[AGREED] / (counts.total() - counts[UNJUDGED])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", nargs="*", type=Path, default=[LIT_TESTS], help="files or folders; tests/lit if none")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pipeline", default="qdq-lower", help="the passes that accepted programs go through")
    parser.add_argument("--keep", type=Path, help="a folder for each fault and disagreement")
    options = parser.parse_args()
    limit_memory()
    counts, accepted = Counter(), 0
    for index, trial in enumerate(trials(seeds_in(*options.seeds), options.count, options.seed, options.pipeline)):
        counts[trial.outcome] += 1
        accepted += trial.is_accepted
        if options.keep and trial.outcome in (DISAGREED, FAULT):
            options.keep.mkdir(parents=True, exist_ok=True)
            comment = "".join(f"\n// {line}" for line in trial.detail.splitlines())
            (options.keep / f"{trial.outcome}-{index}.mlir").write_text(f"{trial.program}\n{comment}\n")
    outcomes = ", ".join(f"{outcome}: {counts[outcome]}" for outcome in (AGREED, DISAGREED, UNJUDGED, FAULT))
    print(f"{options.count} programs, of which qdq accepts {accepted}; {outcomes}; agreement {agreement(counts):.2%}")
    return int(counts[FAULT] > 0 or agreement(counts) < REQUIRED_AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())
