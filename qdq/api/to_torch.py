"""`qdq.to_torch`: a program as a module that PyTorch can call."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from qdq.backends import Model, load_model
from qdq.frontends.loading import ProgramLike, load_program
from qdq.io.arguments import as_path, located_names
from qdq.io.entries import keep_only
from qdq.io.program import Program
from qdq.io.samples import Samples
from qdq.wording import count
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import tensors_in
from qdq_dialect.ir import clone

if TYPE_CHECKING:
    from torch.nn import Module


def to_torch(program: ProgramLike, *, entry: str | None = None) -> Module:
    """A `torch.nn.Module` for inference on the CPU, which gives one tensor or a tuple.

    It takes tensors by position or by the names that they have in `forward`, and is compiled for each new shape.
    A program that is still quantized is lowered for `xla-native`. Of several public functions, `entry` names one.
    """
    try:
        from qdq.frontends.torch.module import CompiledModule
    except ModuleNotFoundError as error:
        raise Error(f"qdq.to_torch needs '{error.name}': pip install 'qdq-dialect[torch,xla]'") from None
    loaded = load_program(program)
    keep_only(loaded.module, entry)
    copy = clone(loaded.module)
    assert isinstance(copy, ModuleOp)
    return CompiledModule(partial(_call, loaded, load_model(copy, "native")))


def _call(program: Program, model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Array]:
    """A sample may hold labels, which are left out. A call has none, so here what is left over is an error."""
    names = located_names(program)
    if len(args) > len(names):
        raise Error(f"the program takes {count(len(names), 'tensor')}, and was given {len(args)}")
    unknown = [key for key in kwargs if as_path(key) not in names]
    if unknown and program.jax is None:  # a model's own signature knows which keywords its `forward` ignores
        keywords = ", ".join(filter(None, names)) or "no keywords"
        raise Error(f"the program has no argument '{unknown[0]}'; it takes {keywords}")
    sample = dict(zip(names, args, strict=False)) | kwargs if kwargs else args
    (arguments,) = Samples([sample], program, once=True)
    return tensors_in(model(arguments))
