"""`qdq.to_jax`: a program as a function that JAX can call."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from qdq.loading import ProgramLike, load_program
from qdq.lowering import lower
from qdq.program import Program
from qdq_dialect.attribute import Type
from qdq_dialect.errors import Error
from qdq_dialect.ir import walk
from qdq_dialect.types import TensorType
from qdq_passes.lowering.legalize import is_legal

try:
    import jax
    from jax import numpy as jnp

    from qdq import jax_bytecode
    from qdq.jax_signature import PLATFORM_INDEX, JaxSignature
except ImportError:
    raise Error("qdq.to_jax needs JAX: pip install 'qdq-dialect[xla]'") from None


def to_jax(program: ProgramLike) -> Any:
    """A `jax.export.Exported`, whose `call` works under `jit`. A program that is still quantized is lowered first.

    If the program came from JAX, the result has the original's trees, less the arguments that were bound as weights.
    Otherwise it takes the arguments of `@main`, and gives one array or a tuple.
    """
    loaded = program if isinstance(program, Program) else load_program(program)
    if not all(map(is_legal, walk(loaded.module))):
        loaded = lower(loaded, target="xla-cpu" if jax.default_backend() == "cpu" else "portable")
    main = loaded.module.main
    if main.symbol != "main":
        raise Error(f"JAX calls @main, but the program's function is @{main.symbol}", main.location)
    signature = loaded.jax or _flat_signature(main.signature.inputs, main.signature.outputs)
    try:
        artifact = jax_bytecode.to_artifact(str(loaded))
    except jax_bytecode.Unreadable as error:
        raise Error(f"JAX cannot take the program: {error}") from None
    return _exported(signature, artifact, main.signature.inputs, main.signature.outputs)


def _flat_signature(inputs: Sequence[Type], outputs: Sequence[Type]) -> JaxSignature:
    def spec(type: Type) -> Any:
        if not isinstance(type, TensorType) or not type.is_static:
            raise Error(f"JAX cannot tell what {type} stands for: start from JAX's Exported, not from its text")
        if jax.dtypes.canonicalize_dtype(type.stored.dtype) != type.stored.dtype:
            raise Error(f"JAX has no {type.stored} unless jax_enable_x64 is set")
        return jax.ShapeDtypeStruct(type.shape, type.stored.dtype)

    results = spec(outputs[0]) if len(outputs) == 1 else tuple(map(spec, outputs))
    return JaxSignature.of(_export_with_trees((tuple(map(spec, inputs)), {}), results))


def _export_with_trees(arguments: Any, results: Any) -> Any:
    """An `Exported` with the right trees and types, whose module is there to be replaced."""

    def main(*_: Any, **__: Any) -> Any:
        return jax.tree.map(lambda result: jnp.zeros(result.shape, result.dtype), results)

    args, kwargs = jax.tree.map(lambda aval: jax.ShapeDtypeStruct(aval.shape, aval.dtype), arguments)
    return jax.export.export(jax.jit(main, keep_unused=True))(*args, **kwargs)


def _exported(signature: JaxSignature, artifact: bytes, inputs: Sequence[Type], outputs: Sequence[Type]) -> Any:
    original = signature.original
    if not isinstance(original, jax.export.Exported):
        original = _export_with_trees(original.in_avals, original.out_info)
    leaves, in_tree = jax.tree.flatten(signature.remaining())
    kept = [leaf for leaf in signature.kept if leaf != PLATFORM_INDEX]
    types = dict(zip(reversed(kept), reversed(inputs), strict=False))  # tokens and a platform index come first
    places = {leaf: place for place, leaf in enumerate(leaves)}
    return dataclasses.replace(
        original,
        mlir_module_serialized=artifact,
        in_tree=in_tree,
        in_avals=tuple(_retyped(original.in_avals[leaf], types.get(leaf)) for leaf in leaves),
        out_avals=tuple(map(_retyped, original.out_avals, outputs[len(original.ordered_effects) :])),
        module_kept_var_idx=tuple(places[leaf] for leaf in kept),
        in_shardings_hlo=tuple(original.in_shardings_hlo[leaf] for leaf in leaves),
        _in_named_shardings=tuple(original._in_named_shardings[leaf] for leaf in leaves),
        _get_vjp=None,  # it would be the float function's
    )


def _retyped(aval: Any, type: Type | None) -> Any:
    """`quantized_io` turns a float argument or result into its stored integers."""
    if isinstance(type, TensorType) and type.stored.is_integer and jnp.issubdtype(aval.dtype, jnp.floating):
        return aval.update(dtype=type.stored.dtype, weak_type=False)
    return aval
