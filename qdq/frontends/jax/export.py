"""Putting a program of ours inside a `jax.export.Exported`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import jax
from jax import numpy as jnp

from qdq.frontends.jax.signature import JaxSignature, argument_types, platforms_of, refuse_references
from qdq.io import bytecode
from qdq.io.program import Program
from qdq.wording import first_lines
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.ir import Value, insert, ops_of, replace_uses, set_operand, set_type, type_of
from qdq_passes.transforms.jax_convention import drop_misfit_aliases, refuse_host_callbacks
from qdq_passes.transforms.sizes.naming import symbolic_shapes

# The fields of an `Exported` with an entry for each argument. Which of them exist depends on JAX's version.
_SHARDING_FIELDS = ("in_shardings_hlo", "_in_named_shardings")


def export(program: Program) -> jax.export.Exported:
    """Wrap a program without quantized types, with the trees of the JAX function that it came from, if any."""
    main = program.module.main
    if main.symbol != "main":
        raise Error(f"JAX calls @main, but the program's function is @{main.symbol}", main.location)
    refuse_host_callbacks(program.module)
    signature = program.jax
    if not isinstance(signature, JaxSignature):
        _narrow_integer_arguments(main)
        shapes = symbolic_shapes(program.module) if signature is None else signature.symbolic_shapes()
        signature = _flat_signature(main, shapes)
    refuse_references(signature.original)
    try:
        artifact = bytecode.to_artifact(program.module)
    except bytecode.Unreadable as error:
        raise Error(f"JAX cannot take the program: {error}") from None
    return _exported(signature, artifact, main.signature.inputs, main.signature.outputs)


def _narrow_integer_arguments(main: FuncOp) -> None:
    """PyTorch's ids have 64 bits. Unless `jax_enable_x64` is set, JAX passes them in 32."""
    for argument in main.block.args:
        type = argument.type
        if isinstance(type, TensorType) and type.element is i64 and not jax.config.jax_enable_x64:
            retype_argument(main, argument, type.with_element(i32))
    main.update_signature()
    drop_misfit_aliases(main)


def retype_argument(main: FuncOp, argument: Value, type: TensorType) -> None:
    """Its users read a convert to the old type. The signature is left to the caller."""
    convert = hlo.ConvertOp.make([argument], [type_of(argument)])
    insert(convert, main.block, ops_of(main.block)[0])
    replace_uses(argument, convert.output)
    set_operand(convert, 0, argument)
    set_type(argument, type)


def _flat_signature(main: FuncOp, shapes: tuple[list[str], list[str]] | None) -> JaxSignature:
    """The signature of a function that takes the arguments of `@main`, and gives one array or a tuple."""
    scope = jax.export.SymbolicScope()

    def spec(type: Type, symbolic: str | None) -> Any:
        if not isinstance(type, TensorType) or not (type.is_static or symbolic):
            cure = "start from JAX's Exported or the PyTorch model, not from its text"
            raise Error(f"JAX cannot tell what {type} stands for: {cure}")
        if jax.dtypes.canonicalize_dtype(type.stored.dtype) != type.stored.dtype:
            raise Error(f"JAX has no {type.stored} unless jax_enable_x64 is set")
        shape = type.shape if type.is_static else jax.export.symbolic_shape(symbolic, scope=scope)
        return jax.ShapeDtypeStruct(shape, type.stored.dtype)

    argument_shapes, result_shapes = shapes or (repeat(None), repeat(None))
    try:
        arguments = tuple(map(spec, main.signature.inputs, argument_shapes))
        results = tuple(map(spec, main.signature.outputs, result_shapes))
        return JaxSignature.of(_export_with_trees((arguments, {}), results[0] if len(results) == 1 else results))
    except (ValueError, KeyError) as error:
        raise Error(f"JAX cannot express the model's dynamic shapes: {first_lines(error, 1)}") from None


def _export_with_trees(arguments: Any, results: Any, platforms: Sequence[str] | None = None) -> Any:
    """An `Exported` with the right trees and types, whose module is there to be replaced."""

    def main(*_: Any, **__: Any) -> Any:
        return jax.tree.map(lambda result: jnp.zeros(result.shape, result.dtype), results)

    args, kwargs = jax.tree.map(lambda aval: jax.ShapeDtypeStruct(aval.shape, aval.dtype), arguments)
    return jax.export.export(jax.jit(main, keep_unused=True), platforms=platforms)(*args, **kwargs)


def _exported(signature: JaxSignature, artifact: bytes, inputs: Sequence[Type], outputs: Sequence[Type]) -> Any:
    original = signature.original
    if not isinstance(original, jax.export.Exported):
        original = _export_with_trees(argument_types(original), original.out_info, platforms_of(original))
    leaves, in_tree = jax.tree.flatten(signature.remaining())
    kept = [leaf for leaf in signature.kept if leaf is not None]
    types = dict(zip(reversed(kept), reversed(inputs), strict=False))  # tokens and a platform index come first
    places = {leaf: place for place, leaf in enumerate(leaves)}
    shardings = {name: value for name, value in vars(original).items() if name in _SHARDING_FIELDS}
    return dataclasses.replace(
        original,
        mlir_module_serialized=artifact,
        in_tree=in_tree,
        in_avals=tuple(_retyped(original.in_avals[leaf], types.get(leaf)) for leaf in leaves),
        out_avals=tuple(map(_retyped, original.out_avals, outputs[len(original.ordered_effects) :])),
        module_kept_var_idx=tuple(places[leaf] for leaf in kept),
        _get_vjp=None,  # it would be the float function's
        **{name: tuple(old[leaf] for leaf in leaves) for name, old in shardings.items()},
    )


def with_flat_arguments(exported: Any, module: ModuleOp, results: Sequence[Shape], weights: int) -> Any:
    """`exported` around a static `module`, whose arguments are the leaves that it keeps, and then so many `weights`."""
    kept, inputs = exported.module_kept_var_idx, module.main.signature.inputs
    types = [type for type in inputs[len(inputs) - len(kept) - weights :] if isinstance(type, TensorType)]
    avals = [exported.in_avals[leaf].update(shape=type.shape) for leaf, type in zip(kept, types, strict=False)]
    avals += [jax.core.ShapedArray(type.shape, type.stored.dtype) for type in types[len(kept) :]]
    shardings = {name: value for name, value in vars(exported).items() if name in _SHARDING_FIELDS}
    return dataclasses.replace(
        exported,
        mlir_module_serialized=bytecode.to_artifact(module),
        in_tree=jax.tree.structure((tuple(avals), {})),
        in_avals=tuple(avals),
        out_avals=tuple(aval.update(shape=shape) for aval, shape in zip(exported.out_avals, results, strict=True)),
        module_kept_var_idx=tuple(range(len(avals))),
        **{name: (*(old[leaf] for leaf in kept), *[None] * weights) for name, old in shardings.items()},
    )


def _retyped(aval: Any, type: Type | None) -> Any:
    """`aval` with the integer type that `quantized_io` gave a float argument or result, if it did."""
    if isinstance(type, TensorType) and type.stored.is_integer and jnp.issubdtype(aval.dtype, jnp.floating):
        return aval.update(dtype=type.stored.dtype, weak_type=False)
    return aval
