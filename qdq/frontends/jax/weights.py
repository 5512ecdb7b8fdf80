"""Weights as arguments of `@main`, so that they need not be written as text and read again."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.core.scalars import f32, i8, i16, i32
from qdq_dialect.ir import erase, insert, ops_of, replace_uses, type_of
from qdq_dialect.stablehlo.constant_values import SMALL


def take_out_weights(main: FuncOp) -> list[DenseAttr]:
    """Make further arguments of the large constants, as far as JAX always has their types, and give their values."""
    weights = []
    for op in ops_of(main.block):
        is_large = isinstance(op, hlo.ConstantOp) and not op.value.is_splat and type_of(op.output).size > SMALL
        if is_large and type_of(op.output).element in (i8, i16, i32, f32):
            replace_uses(op.output, main.block.insert_arg(op.output.type, len(main.block.args)))
            weights.append(op.properties["value"])
            erase(op)
    _fit_signature(main)
    return weights


def put_back_weights(main: FuncOp, weights: list[DenseAttr]) -> None:
    for value in reversed(weights):
        argument = main.block.args[-1]
        constant = hlo.ConstantOp.make([], [type_of(argument)], {"value": value})
        insert(constant, main.block, ops_of(main.block)[0])
        replace_uses(argument, constant.output)
        main.block.erase_arg(argument)
    _fit_signature(main)


def _fit_signature(main: FuncOp) -> None:
    attributes, count = main.properties.get("arg_attrs"), len(main.block.args)
    if attributes is not None:
        main.properties["arg_attrs"] = ArrayAttr([*attributes.data, *[DictAttr({})] * count][:count])
    main.update_signature()
