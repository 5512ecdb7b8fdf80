"""A function of arrays as a `torch.nn.Module`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from qdq_dialect.core.scalars import Array, bf16
from qdq_dialect.interpreter.elements import widen


class CompiledModule(torch.nn.Module):  # type: ignore[misc]
    """It has no parameters, and gives no gradients."""

    def __init__(self, function: Callable[[tuple[Any, ...], dict[str, Any]], list[Array]]) -> None:
        super().__init__()
        self._function = function

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        results = tuple(map(_as_tensor, self._function(args, kwargs)))
        return results[0] if len(results) == 1 else results


def _as_tensor(array: Array) -> Any:
    """A copy, since XLA's arrays cannot be written to. PyTorch reads none of the types that NumPy itself lacks."""
    tensor = torch.tensor(array if array.dtype == np.float16 else widen(array))
    return tensor.bfloat16() if array.dtype == bf16.dtype else tensor
