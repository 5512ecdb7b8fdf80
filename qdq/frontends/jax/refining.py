"""A program of dynamic shapes, made static by the pass with which JAX does that."""

from __future__ import annotations

from collections.abc import Sequence

from jax.extend import mlir

from qdq.frontends.jax import bytecode
from qdq_dialect import stablehlo as hlo
from qdq_dialect import syntax
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.ir import erase, insert, ops_of, replace_uses, set_operand, set_type, type_of
from qdq_dialect.stablehlo.constant_values import SMALL
from qdq_passes.transforms.fold import Fold


def refined(module: ModuleOp, shapes: Sequence[Shape] = ()) -> ModuleOp:
    """`module`, which it uses up, for these shapes of the last arguments of `@main`."""
    main = module.main
    for argument, shape in zip(reversed(main.block.args), reversed(shapes), strict=False):
        if shape != type_of(argument).shape:
            cast = hlo.ConvertOp.make([argument], [type_of(argument)])
            insert(cast, main.block, ops_of(main.block)[0])
            replace_uses(argument, cast.output)
            set_operand(cast, 0, argument)
            set_type(argument, type_of(argument).with_shape(shape))
    # The weights wait outside, so that they need not be written and read again.
    weights = [op for op in ops_of(main.block) if isinstance(op, hlo.ConstantOp) and len(op.value.data) > 8 * SMALL]
    for op in weights:
        replace_uses(op.output, main.block.insert_arg(op.output.type, len(main.block.args)))
        erase(op)
    attributes = main.properties.get("arg_attrs")
    if attributes is not None:
        main.properties["arg_attrs"] = ArrayAttr([*attributes.data, *(DictAttr({}) for _ in weights)])
    main.update_signature()

    text = syntax.to_text(module).encode()
    static = mlir.refine_polymorphic_shapes(text, enable_shape_assertions=True, validate_static_shapes=True)
    module = syntax.parse(bytecode.to_text(static), verify=False)
    main = module.main
    for op in reversed(weights):
        insert(op, main.block, ops_of(main.block)[0])
        replace_uses(main.block.args[-1], op.output)
        main.block.erase_arg(main.block.args[-1])
    main.properties.pop("arg_attrs", None)
    if attributes is not None:
        main.properties["arg_attrs"] = attributes
    main.update_signature()
    Fold().run(module)
    return module
