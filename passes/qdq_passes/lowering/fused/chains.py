"""A chain of elementwise ops is one table, with an entry for each input and, where constants vary, each channel."""

from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused import ChainOp
from qdq_dialect.ir import Op, Value, clone_region, ops_of, set_type, type_of
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.lowering.tables import every_input, lookup, table_index
from qdq_passes.rewriting import ConversionBuilder, Expr, Lowering


class ChainTable(Lowering[ChainOp]):
    root = ChainOp
    form = "table"

    def rewrite(self, op: ChainOp, found: None, build: ConversionBuilder) -> Expr:
        inputs, rank = [build.stored(x) for x in op.inputs if x.type.has_quantized], type_of(op.output).rank
        entries = every_input([x.element for x in inputs])
        values = _evaluate(op, [entry.reshape(-1, *(1,) * rank) for entry in entries])
        channels, index = values.shape[1:], table_index(inputs)
        if prod(channels) > 1:
            index = index * prod(channels) + np.arange(prod(channels)).reshape(channels)
        return lookup(build, index, values.ravel(), type_of(op.output).stored)


def _evaluate(chain: ChainOp, arguments: list[Array]) -> Array:
    """The region in f64, so that its own rounding errors stay out of the table. Constants broadcast as they are."""
    from qdq_dialect.interpreter import evaluate  # slow to load, and only tables need it

    block = clone_region(chain.body, {}).block
    *ops, end = ops_of(block)
    arrays: dict[Value, Array] = dict(zip(block.args, arguments, strict=False))
    arrays |= {op.output: array for op in ops if (array := constant_array(op.output)) is not None}
    for op in ops:
        if type_of(op.output).stored.is_float and not _rounds_on_purpose(op):
            set_type(op.output, type_of(op.output).with_element(f64))
        is_shape = not isinstance(op, hlo.ElementwiseOp | hlo.CustomCallOp) and op.name.startswith("stablehlo.")
        if op.output not in arrays and not is_shape:
            (arrays[op.output],) = evaluate(op, [arrays[x] for x in op.inputs])
    result = arrays[end.inputs[0]]
    return np.broadcast_to(result, np.broadcast_shapes(result.shape, arguments[0].shape))


def _rounds_on_purpose(op: Op) -> bool:
    return isinstance(op, hlo.ReducePrecisionOp) or (
        isinstance(op, hlo.ConvertOp) and type_of(op.result).stored.bits < 32
    )
