"""A program of dynamic shapes, made static by the pass with which JAX does that."""

from __future__ import annotations

from collections.abc import Sequence

from jax.extend import mlir

from qdq.frontends.jax.export import retype_argument
from qdq.frontends.jax.weights import put_back_weights, take_out_weights
from qdq.io import bytecode
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.ir import type_of
from qdq_passes.transforms.fold import Fold


def refined(module: ModuleOp, shapes: Sequence[Shape] = ()) -> ModuleOp:
    """`module`, which it uses up, for these shapes of the last arguments of `@main`."""
    main = module.main
    for argument, shape in zip(reversed(main.block.args), reversed(shapes), strict=False):
        if shape != type_of(argument).shape:
            retype_argument(main, argument, type_of(argument).with_shape(shape))
    weights = take_out_weights(main)
    static = refined_bytecode(syntax.to_text(module).encode())
    module = syntax.parse(bytecode.to_text(static), verify=False)
    put_back_weights(module.main, weights)
    Fold().run(module)
    return module


def refined_bytecode(program: bytes) -> bytes:
    """Refine text or bytecode whose `@main` has static arguments. It raises if a shape assertion fails."""
    return bytes(mlir.refine_polymorphic_shapes(program, enable_shape_assertions=True, validate_static_shapes=True))
