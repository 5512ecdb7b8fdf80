"""A `jax.export.Exported` whose call runs kernels."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax

from qdq.frontends.jax.export import export, with_flat_arguments
from qdq.frontends.jax.refining import refined
from qdq.frontends.jax.weights import take_out_weights
from qdq.io.program import Program
from qdq.native.swapping import swap_in_kernels
from qdq.wording import first_lines
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.ir import clone, collector_paused
from qdq_passes.transforms.kernel_layers import open_kernel_layers


@dataclasses.dataclass(frozen=True, eq=False)
class ExportedWithKernels(jax.export.Exported):  # type: ignore[misc]
    """Kernels exist only in the process that made them, so what it serializes or pickles is the plain program."""

    plain: Callable[[], Any] = dataclasses.field(repr=False)
    for_shapes: Callable[..., Any] | None = dataclasses.field(repr=False)
    """If shapes are dynamic, the module is the plain one, and this gives a function of the leaves for their shapes."""

    def serialize(self, *args: Any, **kwargs: Any) -> Any:
        return self.plain().serialize(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return dataclasses.replace, (self.plain(),)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        plain = partial(jax.export.Exported.call, self)
        if self.for_shapes is not None:
            leaves = jax.tree.leaves((args, kwargs))
            results = jax.eval_shape(plain, *args, **kwargs)  # which also holds the arguments to the signature
            shapes = [tuple(map(jax.numpy.shape, each)) for each in (leaves, jax.tree.leaves(results))]
            if not any(jax.export.is_symbolic_dim(size) for shape in shapes[0] for size in shape):
                return self.for_shapes(*shapes)(leaves)
        return plain(*args, **kwargs)


def export_with_kernels(program: Program) -> ExportedWithKernels:
    """As `export`, for a program with the layers of `xla-native`."""
    open_kernel_layers(program.module)
    if all(getattr(type, "is_static", True) for type in program.module.main.signature.inputs):
        module = _copy(program.module)
        swap_in_kernels(module)
        exported = export(dataclasses.replace(program, module=module))
        return ExportedWithKernels(**_fields(exported), plain=lambda: export(program), for_shapes=None)
    plain = export(program)
    for_shapes = cache(partial(_for_shapes, plain, program.module, cache(_on_device)))
    return ExportedWithKernels(**_fields(plain), plain=lambda: plain, for_shapes=for_shapes)


def _for_shapes(
    plain: Any,
    module: ModuleOp,
    shared: Callable[[DenseAttr], Any],
    arguments: tuple[Shape, ...],
    results: tuple[Shape, ...],
) -> Callable[[list[Any]], Any]:
    """The packed weights are arguments, so that all shapes have the same."""
    kept = plain.module_kept_var_idx
    try:
        with collector_paused():
            module = refined(_copy(module), [arguments[leaf] for leaf in kept])
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"the program does not take these shapes: {first_lines(error)}") from None
    swap_in_kernels(module)
    weights = list(map(shared, take_out_weights(module.main)))
    static = with_flat_arguments(plain, module, results, len(weights))
    return lambda leaves: static.call(*(leaves[leaf] for leaf in kept), *weights)


def _on_device(weights: DenseAttr) -> Any:
    with jax.ensure_compile_time_eval():
        return jax.numpy.asarray(weights.array)


def _copy(module: ModuleOp) -> ModuleOp:
    copy = clone(module)
    assert isinstance(copy, ModuleOp)
    return copy


def _fields(exported: Any) -> dict[str, Any]:
    return {field.name: getattr(exported, field.name) for field in dataclasses.fields(exported)}
