"""A function of arrays as a `torch.nn.Module`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from qdq.frontends.torch.signature import TorchSignature
from qdq.io.arguments import located_names
from qdq.io.program import Program
from qdq.wording import count
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, bf16
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.interpreter.elements import widen


class CompiledModule(torch.nn.Module):  # type: ignore[misc]
    """It has no parameters, and gives no gradients."""

    def __init__(self, function: Callable[[tuple[Any, ...], dict[str, Any]], list[Array]]) -> None:
        super().__init__()
        self._function = function

    def __deepcopy__(self, memo: object) -> CompiledModule:
        return CompiledModule(self._function)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        results = tuple(map(_as_tensor, self._function(args, kwargs)))
        return results[0] if len(results) == 1 else results


def sample_of_call(program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """A sample may hold labels, which are left out. A call has none, so here what is left over is an error."""
    signature = program.jax if isinstance(program.jax, TorchSignature) else None
    positions = signature.positions if signature else located_names(program)
    if len(args) > len(positions):
        raise Error(f"the program takes {count(len(positions), 'argument')} by position, and was given {len(args)}")
    call, keywords = dict(zip(positions, args, strict=False)), signature.keywords if signature else set(positions)
    for key in kwargs:
        if key in call:
            raise Error(f"'{key}' is given twice")
        if key not in keywords:
            raise Error(f"the program has no argument '{key}'{suggestion(key, filter(None, keywords))}")
    return call | kwargs if kwargs or signature else args


def _as_tensor(array: Array) -> Any:
    """A copy, since XLA's arrays cannot be written to. PyTorch reads none of the types that NumPy itself lacks."""
    tensor = torch.tensor(array if array.dtype == np.float16 else widen(array))
    return tensor.bfloat16() if array.dtype == bf16.dtype else tensor
