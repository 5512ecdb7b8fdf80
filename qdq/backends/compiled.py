"""What XLA and IREE have in common: a program is checked, and compiled for the shapes at hand."""

from collections.abc import Callable, Sequence

import numpy as np

from qdq.backends.model import BackendError, Model
from qdq.backends.plain_signature import plain_type, with_plain_signature
from qdq.wording import first_lines
from qdq_dialect.builtin import arith
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TOKEN, Shape, TensorType, leaves
from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_ELEMENTS
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import type_of, walk
from qdq_passes.transforms.jax_convention import refuse_host_callbacks

Compiler = Callable[[ModuleOp, Sequence[Array] | None], Model]
"""Takes a program whose `@main` has static arguments and, if there are dynamic shapes inside, a sample of them."""


class CompiledModel:
    """A `Model` that compiles the program once for each set of shapes that it is called with."""

    def __init__(self, module: ModuleOp, backend: str, compile_program: Compiler) -> None:
        self._module, self._backend, self._compile = module, backend, compile_program
        self._signature = module.main.signature
        self._models: dict[tuple[Shape, ...], Model] = {}
        refuse_host_callbacks(module)
        outputs = [type for type in leaves(*self._signature.outputs) if type is not TOKEN]
        for type in outputs:
            if not isinstance(type, TensorType):
                raise BackendError(f"{backend} can return only tensors, not {type}", module.main.location)
        self._arith_ops = [op for op in walk(module) if op.name in arith.NAMES]
        for op in self._arith_ops:
            if why := arith.why_unreadable(op):
                raise BackendError(f"cannot run {op.name}: {why}", op.location)
        made = [(op, type_of(v)) for op in walk(module) for v in op.outputs if isinstance(v.type, TensorType)]
        for op, type in made:
            if type.size > MAX_ELEMENTS:
                raise BackendError(f"{type.size:,} elements are over the limit of {MAX_ELEMENTS:,}", op.location)
        self._inputs = [type for type in self._signature.inputs if isinstance(type, TensorType)]
        self._outputs = [type for type in outputs if isinstance(type, TensorType)]
        self._is_dynamic = not all(type.is_static for type in (*self._inputs, *(type for _, type in made)))

    def __call__(self, arguments: Sequence[Array]) -> list[Array]:
        arguments = [x for x, type in zip(arguments, self._signature.inputs, strict=True) if type is not TOKEN]
        shapes = tuple(x.shape for x in arguments)
        plain = [x.astype(plain_type(t.stored).dtype, copy=False) for x, t in zip(arguments, self._inputs, strict=True)]
        try:
            if shapes not in self._models:
                wrapped = with_plain_signature(self._module, shapes)
                self._models[shapes] = self._compile(wrapped, plain if self._is_dynamic else None)
            results = self._models[shapes](plain)
        except Error:
            raise
        except Exception as error:  # each back end has many types of its own
            raise self._failure(first_lines(error)) from None
        pairs = zip(results, self._outputs, strict=True)
        # IREE has no unsigned buffers, so the bits are taken as they are.
        return [np.asarray(x).view(plain_type(t.stored).dtype).astype(t.stored.dtype, copy=False) for x, t in pairs]

    def _failure(self, message: str) -> BackendError:
        """The back end's error. If it is about an `arith` op that was left to it, the error has that op's place."""
        op = next((op for op in self._arith_ops if f"'{op.name}'" in message), None)
        if op is None:
            return BackendError(f"{self._backend} cannot run the program: {message}")
        why = "StableHLO has no scalars, and does not compute on index or on integers of odd widths"
        return BackendError(f"{self._backend} cannot run this {op.name}: {why}", op.location)
