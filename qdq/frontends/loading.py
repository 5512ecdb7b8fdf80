"""From whatever holds a program to a module of our own."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, cast

from xdsl.dialects.builtin import ModuleOp as XdslModuleOp

from qdq.io import formats
from qdq.io.chunks import weights_beside
from qdq.io.entries import joined
from qdq.io.files import STANDARD_STREAM, StrPath, read_binary
from qdq.io.program import Program
from qdq.io.samples import SamplesLike
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.errors import Error, ParseError
from qdq_dialect.core.location import Source
from qdq_dialect.ir import collector_paused
from qdq_dialect.verifier import verified_copy


class JaxExported(Protocol):
    """A `jax.export.Exported`."""

    def mlir_module(self) -> object: ...


class JaxLowered(Protocol):
    """A `jax.stages.Lowered`."""

    def as_text(self, *, debug_info: bool) -> str: ...


class MlirModule(Protocol):
    """A module of MLIR's Python bindings."""

    @property
    def operation(self) -> object: ...


class TorchModel(Protocol):
    """A `torch.export.ExportedProgram`, or a `torch.nn.Module` where there are samples."""

    def parameters(self) -> object: ...


_Modules: TypeAlias = Program | ModuleOp | XdslModuleOp | MlirModule
_Single: TypeAlias = StrPath | bytes | bytearray | memoryview | _Modules | JaxExported | JaxLowered | TorchModel
ProgramLike: TypeAlias = _Single | Mapping[str, _Single]
"""Text, a path, the bytes of a file, a `Program`, a module (ours, xDSL's or MLIR's), or a model of JAX or PyTorch.
A dictionary of those is one module, with a public function for each."""

_MARKS_OF_TEXT = re.compile(r'[\n{"]|\A\s*(//|\Z)')
_LONGEST_PATH = 4096


def load(program: ProgramLike) -> ModuleOp:
    """A verified module that shares nothing changeable with `program`.

    A `str` is a path, unless it is blank, starts with `//`, or holds a line end, a `{` or a `"`, and no file has that
    name. Then it is the text of the program.
    """
    return load_program(program).module


def load_with_samples(
    program: ProgramLike, samples: SamplesLike, like: ModuleOp | None = None
) -> tuple[Program, SamplesLike]:
    """As `load_program`, but a PyTorch module is traced on the samples, which are then to be taken from here.

    It gets the dynamic dimensions of `like`, if that is given.
    """
    if not _is_of_torch(program, "nn", "Module") or samples is None:
        return load_program(program), samples
    conversion, exporting = _torch_frontend()
    listed = exporting.listed_samples(program, samples)
    shapes = (getattr(type, "shape", ()) for type in like.main.signature.inputs) if like else None
    axes = shapes and [{axis for axis, size in enumerate(shape) if size == DYNAMIC} for shape in shapes]
    with exporting.evaluating(program):  # until the weights are copied
        exported = exporting.export_module(program, listed, axes)
        return conversion.convert(exported, f"<{type(program).__name__}>", program), listed


def load_program(program: ProgramLike) -> Program:
    """As `load`, keeping what is known of the framework's function."""
    if _is_of_torch(program, "export", "ExportedProgram") or _is_pt2(program):
        return _from_torch(program)
    with collector_paused():
        if isinstance(program, Program):
            return Program(verified_copy(program.module), program.jax)
        if isinstance(program, Mapping):
            return Program(joined({name: load(part) for name, part in program.items()}))
        if isinstance(program, ModuleOp | XdslModuleOp):
            return Program(verified_copy(program))
        if any(kind.__module__.partition(".")[0] == "jax" for kind in type(program).__mro__):
            return _from_jax(getattr(program, "plain", lambda: program)())  # of one with kernels, the plain program
        source = source_of(program)
        if not source.text or source.text.isspace():
            raise ParseError(f"'{source.name}' is empty")
        return Program(syntax.parse(source.text, source.name, open_weights=weights_beside(path_of(program))))


def path_of(program: ProgramLike) -> StrPath | None:
    is_path = isinstance(program, os.PathLike) or (isinstance(program, str) and not _is_text(program))
    return cast(StrPath, program) if is_path else None


def source_of(program: ProgramLike) -> Source:
    """The text of a program that is given as text, a path, bytes or a module of MLIR's."""
    if isinstance(program, str) and _is_text(program):
        return Source(formats.with_unix_line_ends(program.removeprefix("\ufeff")))
    if isinstance(program, str | os.PathLike):
        return read_source(program)
    if isinstance(program, bytes | bytearray | memoryview):
        return formats.read_stream(io.BytesIO(program), "<bytes>")
    get_asm = getattr(getattr(program, "operation", None), "get_asm", None)
    if get_asm is None:
        raise _not_a_program(program)
    return Source(get_asm(enable_debug_info=True), "<module>")


def read_source(path: StrPath) -> Source:
    """The text of the program in a file. `-` is standard input."""
    if _is_pt2(path):
        return Source(str(_from_torch(path)), os.fspath(path))
    with read_binary(path) as stream:
        return formats.read_stream(stream, "<stdin>" if path == STANDARD_STREAM else os.fspath(path))


def _is_text(string: str) -> bool:
    return _MARKS_OF_TEXT.search(string) is not None and not os.path.exists(string[:_LONGEST_PATH])


def _from_jax(function: object) -> Program:
    from qdq.frontends.jax.stages import load_stage

    program = load_stage(function)
    if program is None:
        raise _not_a_program(function)
    return program


def _is_of_torch(thing: object, package: str, name: str) -> bool:
    """It imports nothing: whoever has such a thing has imported PyTorch."""
    return isinstance(thing, getattr(sys.modules.get(f"torch.{package}"), name, ()))


def _is_pt2(program: ProgramLike) -> bool:
    """Such a file may run code, so it is known by its name and never by what it holds."""
    return os.fsdecode(path_of(program) or "").lower().endswith(".pt2")


def _torch_frontend() -> tuple[Any, Any]:
    try:
        from qdq.frontends.torch import conversion, exporting
    except ModuleNotFoundError as error:
        raise Error(f"a PyTorch model needs '{error.name}': pip install 'qdq-dialect[torch]'") from None
    return conversion, exporting


def _from_torch(given: Any) -> Program:
    conversion, exporting = _torch_frontend()
    is_file = isinstance(given, str | os.PathLike)
    program: Program = conversion.convert(
        exporting.read_exported(given) if is_file else given, f"<{os.fspath(given) if is_file else 'exported'}>"
    )
    return program


def _not_a_program(thing: object) -> Error:
    if _is_of_torch(thing, "nn", "Module"):
        return Error("a PyTorch module is not yet a program: give samples, or pass torch.export.export(model, example)")
    if callable(thing):
        return Error("a function is not yet a program: pass jax.export.export(jax.jit(function))(*example_arguments)")
    return Error(f"expected text, a path, a module, or a model of JAX or PyTorch, not {type(thing).__name__}")
