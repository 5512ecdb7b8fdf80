"""`qdq.to_torch`: a program as a module that PyTorch can call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qdq.backends import load_model
from qdq.frontends.loading import ProgramLike, load_program
from qdq.io.entries import keep_only
from qdq.io.samples import Samples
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
        from qdq.frontends.torch.module import CompiledModule, sample_of_call
    except ModuleNotFoundError as error:
        raise Error(f"qdq.to_torch needs '{error.name}': pip install 'qdq-dialect[torch,xla]'") from None
    loaded = load_program(program)
    keep_only(loaded.module, entry)
    copy = clone(loaded.module)
    assert isinstance(copy, ModuleOp)
    model = load_model(copy, "native")

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Array]:
        (arguments,) = Samples([sample_of_call(loaded, args, kwargs)], loaded, once=True)
        return tensors_in(model(arguments))

    return CompiledModule(call)
