"""From whatever holds a program to a module of our own."""

from __future__ import annotations

import io
import os
import re
from dataclasses import dataclass
from typing import Any

from qdq.io.files import STANDARD_STREAM, StrPath, read_binary
from qdq.io.formats import decode, normalize
from qdq.io.program import Program
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error, ParseError
from qdq_dialect.core.location import Source
from qdq_dialect.ir import clone, collector_paused

ProgramLike = Any
"""Text, a path, the bytes of a file, a `Program`, a module of ours or of MLIR's, or JAX's `Exported` or `Lowered`."""

_SEPARATOR = re.compile(r"^[ \t]*// -----.*\n?", re.MULTILINE)
_MARKS_OF_TEXT = re.compile(r'[\n{"]|\A\s*(//|\Z)')


def load(program: ProgramLike) -> ModuleOp:
    """A verified module that shares nothing changeable with `program`."""
    return load_program(program).module


def load_program(program: ProgramLike) -> Program:
    """As `load`, keeping what is known of the JAX function."""
    with collector_paused():
        if isinstance(program, Program):
            return Program(_copy(program.module), program.jax)
        if isinstance(program, ModuleOp):
            return Program(_copy(program))
        if type(program).__module__.partition(".")[0] == "jax":
            return _from_jax(program)
        source = source_of(program)
        if not source.text or source.text.isspace():
            raise ParseError(f"'{source.name}' is empty")
        return Program(syntax.parse(source.text, source.name))


def read_source(path: StrPath) -> Source:
    name = "<stdin>" if path == STANDARD_STREAM else os.fspath(path)
    with read_binary(path) as stream:
        return Source(decode(stream, name), name)


@dataclass
class Chunk:
    """A part of a file between `// -----` lines."""

    source: Source
    span: tuple[int, int]

    def parse(self) -> ModuleOp:
        """Also lets go of the text, which can be twice the size of the weights."""
        source, self.source = self.source, Source("")
        return syntax.parse(source.text, source.name, span=self.span)


def split(source: Source, at_separators: bool) -> list[Chunk]:
    separators = _SEPARATOR.finditer(source.text) if at_separators else ()
    bounds = [0, *(offset for separator in separators for offset in separator.span()), len(source.text)]
    return [Chunk(source, span) for span in zip(bounds[::2], bounds[1::2], strict=True)]


def _copy(module: ModuleOp) -> ModuleOp:
    copy = clone(module)
    assert isinstance(copy, ModuleOp)
    return copy


def source_of(program: ProgramLike) -> Source:
    if isinstance(program, str) and _MARKS_OF_TEXT.search(program) and not os.path.exists(program[:4096]):
        return Source(normalize(program, "<string>"))
    if isinstance(program, str | os.PathLike):
        return read_source(program)
    if isinstance(program, bytes | bytearray | memoryview):
        return Source(decode(io.BytesIO(program), "<bytes>"), "<bytes>")
    if hasattr(getattr(program, "operation", None), "get_asm"):  # MLIR's Python bindings
        return Source(program.operation.get_asm(enable_debug_info=True), "<module>")
    raise _not_a_program(program)


def _from_jax(function: Any) -> Program:
    import jax

    from qdq.frontends.jax.signature import JaxSignature

    if isinstance(function, jax.export.Exported):
        text, name = function.mlir_module(), f"<exported {function.fun_name}>"
    elif isinstance(function, jax.stages.Lowered):
        text, name = function.as_text(debug_info=True), "<lowered>"
    else:
        raise _not_a_program(function)
    return Program(syntax.parse(text, name), JaxSignature.of(function))


def _not_a_program(thing: object) -> Error:
    if callable(thing):
        return Error("a function is not yet a program: pass jax.export.export(jax.jit(function))(*example_arguments)")
    return Error(f"expected text, a path, a module, or JAX's exported or lowered function, not {type(thing).__name__}")
