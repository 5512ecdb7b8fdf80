"""`qdq.test`: run programs that state their own results with `check.*` ops."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qdq.frontends.loading import ProgramLike, load, path_of, source_of
from qdq.io.chunks import split
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error, UnknownSyntaxError
from qdq_dialect.core.location import Location
from qdq_dialect.interpreter import Interpreter, UnsupportedError
from qdq_dialect.ir import walk
from qdq_passes.transforms.importer.calls import import_foreign_ops

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Outcome:
    """What became of one function, or of a chunk or file that could not be read."""

    name: str
    status: Status
    reason: Error | None = None

    def __str__(self) -> str:
        if self.reason is None:
            return f"{self.status}: {self.name}"
        if self.status == "skipped":
            return f"skipped: {self.name}: {self.reason.message}"
        return f"failed: {self.name}\n{self.reason}"


@dataclass(frozen=True)
class Outcomes:
    outcomes: list[Outcome]

    def count(self, status: Status) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    @property
    def passed(self) -> bool:
        """Whether nothing failed."""
        return not self.count("failed")

    def __str__(self) -> str:
        return f"{self.count('passed')} passed, {self.count('failed')} failed, {self.count('skipped')} skipped"


def test(*programs: ProgramLike, on_outcome: Callable[[Outcome], None] | None = None) -> Outcomes:
    """Run each function without arguments in each `// -----` chunk. A folder stands for the `.mlir` files in it.

    A private function that another one calls runs as a part of that one, and is not counted apart.
    """
    outcomes = []
    for outcome in (outcome for program in programs for outcome in _test_program(program)):
        outcomes.append(outcome)
        if on_outcome:
            on_outcome(outcome)
    return Outcomes(outcomes)


test.__test__ = False  # type: ignore[attr-defined]  # pytest would collect it wherever it is imported


def _test_program(program: ProgramLike) -> Iterator[Outcome]:
    if isinstance(program, str | os.PathLike) and os.path.isdir(program):
        for path in sorted(Path(program).rglob("*.mlir")):
            yield from _test_program(path)
        return
    if not isinstance(program, str | bytes | os.PathLike):
        yield from _test_module(load(program))
        return
    try:
        source = source_of(program)
    except Error as error:
        yield Outcome(str(program), "failed", error)
        return
    for chunk in split(source, at_separators=True, path=path_of(program)):
        try:
            module = chunk.parse()
        except Error as error:
            status: Status = "skipped" if isinstance(error, UnknownSyntaxError) else "failed"
            yield Outcome(Location(source, chunk.span[0]).place, status, error)
        else:
            yield from _test_module(module)


def _test_module(module: ModuleOp) -> Iterator[Outcome]:
    import_foreign_ops(module)
    interpreter, functions = Interpreter(module), module.functions
    called = {op.get("callee") or op.get("decomposition") for op in walk(module)}
    for name, function in functions.items():
        if function.signature.inputs or function.is_declaration or (name in called and not function.is_public):
            continue
        title = f"@{name} at {function.location.place}"
        try:
            interpreter.run(name)
        except Error as error:
            yield Outcome(title, "skipped" if isinstance(error, UnsupportedError) else "failed", error)
        else:
            yield Outcome(title, "passed")
