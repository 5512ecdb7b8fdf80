"""A `jax.export.Exported` whose call runs kernels."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax

from qdq.frontends.jax import bytecode
from qdq.frontends.jax.export import export
from qdq.frontends.jax.refining import refined
from qdq.io.program import Program
from qdq.native.swapping import swap_in_kernels
from qdq.wording import first_lines
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.ir import clone, collector_paused
from qdq_passes.transforms.kernel_layers import open_kernel_layers

_CACHED_SHAPES = 16
"""For calls outside `jit`, which has a cache of its own. Each entry holds the packed weights."""


@dataclasses.dataclass(frozen=True)
class ExportedWithKernels(jax.export.Exported):  # type: ignore[misc]
    """Kernels exist only in the process that made them, so what it serializes is the plain program."""

    plain: Callable[[], Any] = dataclasses.field(repr=False, compare=False)
    for_shapes: Callable[..., Any] | None = dataclasses.field(repr=False, compare=False)
    """If shapes are dynamic, the module is the plain one, and this makes another from those of a call."""

    __hash__ = jax.export.Exported.__hash__

    def serialize(self, *args: Any, **kwargs: Any) -> Any:
        return self.plain().serialize(*args, **kwargs)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        call = partial(jax.export.Exported.call, self)
        if self.for_shapes is not None:
            results = jax.eval_shape(call, *args, **kwargs)  # which also holds the arguments to the signature
            shapes = [tuple(map(jax.numpy.shape, jax.tree.leaves(tree))) for tree in ((args, kwargs), results)]
            if not any(jax.export.is_symbolic_dim(size) for shape in shapes[0] for size in shape):
                call = self.for_shapes(*shapes).call
        return call(*args, **kwargs)


def export_with_kernels(program: Program) -> ExportedWithKernels:
    """As `export`, for a program with the layers of `xla-native`."""
    open_kernel_layers(program.module)
    if all(getattr(type, "is_static", True) for type in program.module.main.signature.inputs):
        exported = export(dataclasses.replace(program, module=_with_kernels(_copy(program.module))))
        return ExportedWithKernels(**_fields(exported), plain=lambda: export(program), for_shapes=None)
    plain = export(program)
    for_shapes = lru_cache(_CACHED_SHAPES)(partial(_for_shapes, plain, program.module))
    return ExportedWithKernels(**_fields(plain), plain=lambda: plain, for_shapes=for_shapes)


def _for_shapes(plain: Any, module: ModuleOp, arguments: tuple[Shape, ...], results: tuple[Shape, ...]) -> Any:
    try:
        with collector_paused():
            static = refined(_copy(module), [arguments[leaf] for leaf in plain.module_kept_var_idx])
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"the program does not take these shapes: {first_lines(error)}") from None
    return dataclasses.replace(
        plain,
        mlir_module_serialized=bytecode.to_artifact(syntax.to_text(_with_kernels(static))),
        in_avals=tuple(aval.update(shape=shape) for aval, shape in zip(plain.in_avals, arguments, strict=True)),
        out_avals=tuple(aval.update(shape=shape) for aval, shape in zip(plain.out_avals, results, strict=True)),
    )


def _with_kernels(module: ModuleOp) -> ModuleOp:
    swap_in_kernels(module)
    return module


def _copy(module: ModuleOp) -> ModuleOp:
    copy = clone(module)
    assert isinstance(copy, ModuleOp)
    return copy


def _fields(exported: Any) -> dict[str, Any]:
    return {field.name: getattr(exported, field.name) for field in dataclasses.fields(exported)}
