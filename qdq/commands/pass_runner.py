"""The work of `qdq-opt`: read, run the passes and print, one chunk of the file at a time."""

from __future__ import annotations

import argparse
import gc
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.passes import ModulePass

from qdq.commands.expectations import mismatches, read_expectations
from qdq.commands.ir_dumps import dumped_around, needs_generic
from qdq.commands.process import FAILED, only_errors, say
from qdq.explaining import explanation
from qdq.frontends.loading import read_source
from qdq.io.chunks import Chunk, split
from qdq.io.files import write_text
from qdq.io.saving import is_bytecode_path, save
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Diagnostic, Error, QdqWarning
from qdq_dialect.verifier import verify
from qdq_passes.rewriting import LoweringError
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import run_any_pass


class _ChunkFailed(Exception):
    """Leaves the block that writes the output, so that an existing file stays as it was."""


class PassRunner:
    def __init__(self, passes: Sequence[ModulePass], options: argparse.Namespace) -> None:
        self.passes = passes
        self.options = options
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def run(self) -> int:
        with self.timed("read"):
            chunks = split(read_source(self.options.input), self.options.split_input_file, self.options.input)
        try:
            if self.options.external_weights or is_bytecode_path(self.options.output):
                if len(chunks) > 1:
                    raise Error("bytecode and external weights are for one program, and the input has several")
                return 0 if self.run_chunk(chunks[0], None) else FAILED
            with write_text(self.options.output) as output:
                passed = [self.run_chunk(chunk, output) for chunk in chunks]
                if not all(passed):
                    raise _ChunkFailed
        except _ChunkFailed:
            return FAILED
        finally:
            if self.options.time_passes:
                self.print_times()
        return 0

    def run_chunk(self, chunk: Chunk, output: syntax.TextSink | None) -> bool:
        """Whether all went as expected. Without a stream of text, a program that did is saved by itself."""
        if chunk.span[0] and output is not None:
            output.write("// -----\n")
            gc.collect(0)  # the chunk before, since the command runs without the collector
        expectations = read_expectations(chunk.source, chunk.span) if self.options.verify_diagnostics else None
        module, diagnostics = self.compile(chunk)
        if expectations is not None:
            diagnostics = mismatches(expectations, diagnostics, self.options.verify_diagnostics == "only-expected")
        for diagnostic in diagnostics:
            say(diagnostic)
        options, has_passed = self.options, not any(isinstance(diagnostic, Error) for diagnostic in diagnostics)
        if module is not None:
            with self.timed("print"):
                is_verified = options.verify_each or not self.passes
                if output is not None:
                    self.print_module(module, output, is_verified)
                elif has_passed:
                    generic = needs_generic(module, options, is_verified)
                    save(module, options.output, options.external_weights, generic, options.print_debuginfo)
        return has_passed

    def compile(self, chunk: Chunk) -> tuple[ModuleOp | None, Sequence[Diagnostic]]:
        """The module after the passes, unless an error stopped them, and what they had to say."""
        module, errors = None, []
        with warnings.catch_warnings(record=True) as caught:
            try:
                with only_errors():
                    module = self.run_passes(chunk)
            except LoweringError as error:
                errors = [Error(message, location) for location, message in error.faults]
            except Error as error:
                errors = [error]
        issued = [warning.message for warning in caught]
        return module, [*(w if isinstance(w, QdqWarning) else QdqWarning(str(w)) for w in issued), *errors]

    def run_passes(self, chunk: Chunk) -> ModuleOp:
        with self.timed("parse and verify"):
            module = chunk.parse()
        for step in self.passes:
            with dumped_around(step, module, self.options):
                self.run_pass(step, module)
        return module

    def run_pass(self, step: ModulePass, module: ModuleOp) -> None:
        with self.timed(step.name), self.explained() as journal:
            run_any_pass(step, module, journal)
        if self.options.print_between_passes:
            say(f"// IR after {step.name}:")
            self.print_module(module, sys.stderr, is_verified=False)
        if self.options.verify_each:
            with self.timed("verify each"):
                verify(module)

    def print_module(self, module: ModuleOp, stream: syntax.TextSink, is_verified: bool) -> None:
        generic = needs_generic(module, self.options, is_verified)
        syntax.write(module, stream, generic=generic, debug_info=self.options.print_debuginfo)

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
