"""The work of `qdq-opt`: read, run the passes and print, one chunk of the file at a time."""

from __future__ import annotations

import argparse
import gc
import re
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from qdq.commands.process import FAILED, only_errors, say
from qdq.explaining import explanation
from qdq.files import write_text
from qdq.loading import read_source
from qdq_dialect import syntax
from qdq_dialect.builtin import ModuleOp
from qdq_dialect.errors import Error, QdqWarning
from qdq_dialect.location import Source
from qdq_dialect.verifier import verify
from qdq_passes.passes import Journal, Pass

Span = tuple[int, int]

_SEPARATOR = re.compile(r"^[ \t]*// -----.*\n?", re.MULTILINE)


class _ChunkFailed(Exception):
    """Leaves the block that writes the output, so that an existing file stays as it was."""


def chunk_spans(text: str) -> list[Span]:
    bounds = [0, *(offset for separator in _SEPARATOR.finditer(text) for offset in separator.span()), len(text)]
    return list(zip(bounds[::2], bounds[1::2], strict=True))


class PassRunner:
    def __init__(self, passes: Sequence[Pass], options: argparse.Namespace) -> None:
        self.passes = passes
        self.options = options
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def run(self) -> int:
        with self.timed("read"):
            source = read_source(self.options.input)
        try:
            with write_text(self.options.output) as output:
                if not self.run_chunks(source, output):
                    raise _ChunkFailed
        except _ChunkFailed:
            return FAILED
        finally:
            if self.options.time_passes:
                self.print_times()
        return 0

    def run_chunks(self, source: Source, output: TextIO) -> bool:
        """Whether all went as expected."""
        spans = chunk_spans(source.text) if self.options.split_input_file else [(0, len(source.text))]
        all_passed = True
        for index, span in enumerate(spans):
            if index:
                output.write("// -----\n")
                gc.collect(0)  # the chunk before, since the command runs without the collector
            module, diagnostics = self.compile(source, span)
            if self.options.verify_diagnostics:
                diagnostics = _mismatches(source, span, diagnostics)
            for diagnostic in diagnostics:
                say(diagnostic)
                all_passed &= not isinstance(diagnostic, Error)
            if module is not None:
                with self.timed("print"):
                    self.print_module(module, output)
        return all_passed

    def compile(self, source: Source, span: Span) -> tuple[ModuleOp | None, Sequence[Error | QdqWarning]]:
        """The module after the passes, unless an error stopped them, and what they had to say."""
        module, errors = None, []
        with warnings.catch_warnings(record=True) as caught:
            try:
                with only_errors():
                    module = self.run_passes(source, span)
            except Error as error:
                errors.append(error)
        issued = [warning.message for warning in caught]
        return module, [*(w if isinstance(w, QdqWarning) else QdqWarning(str(w)) for w in issued), *errors]

    def run_passes(self, source: Source, span: Span) -> ModuleOp:
        with self.timed("parse and verify"):
            module = syntax.parse(source.text, source.name, span=span)
        for step in self.passes:
            with self.timed(step.name), self.explained() as journal:
                step.run(module, journal)
            if self.options.print_between_passes:
                say(f"// IR after {step.name}:")
                self.print_module(module, sys.stderr)
            if self.options.verify_each:
                with self.timed("verify each"):
                    verify(module)
        return module

    def print_module(self, module: ModuleOp, stream: TextIO) -> None:
        locations = {"locations": True} if self.options.print_debuginfo else {}
        syntax.write(module, stream, generic=self.options.print_op_generic, **locations)

    @contextmanager
    def explained(self) -> Iterator[Journal | None]:
        """A journal under `--explain`, printed even if the pass fails."""
        journal = Journal() if self.options.explain else None
        try:
            yield journal
        finally:
            for line in explanation(journal) if journal else ():
                say(line)

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[step] += time.perf_counter() - start

    def print_times(self) -> None:
        total = sum(self.seconds.values())
        for step, seconds in (*self.seconds.items(), ("total", total)):
            say(f"{seconds:9.4f} s {seconds / total:7.1%}  {step}")


def _mismatches(source: Source, span: Span, diagnostics: Sequence[Error | QdqWarning]) -> list[Error]:
    from qdq.commands.expectations import mismatches

    try:
        return mismatches(source, span, diagnostics)
    except Error as error:
        return [error]
