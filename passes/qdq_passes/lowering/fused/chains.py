"""A chain of elementwise ops is one table, with an entry for each input and, where constants vary, each channel."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused import ChainOp
from qdq_dialect.ir import Op, Value, block_of, clone, set_type, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis import budgets
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.layers.chains import is_elementwise
from qdq_passes.lowering.tables import every_input, read_table
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr, Lowering

_STEPS = (hlo.FloorOp, hlo.CeilOp, hlo.RoundNearestAfzOp, hlo.RoundNearestEvenOp, hlo.SignOp, hlo.RemainderOp)


class ChainTable(Lowering[ChainOp, None]):
    root = ChainOp
    form = "table"

    def match(self, op: ChainOp) -> Declined | None:
        if type_of(op.output).rank == MAX_RANK:
            return Declined("filling the table would take one dimension too many")
        bits = sum(type_of(x).stored.bits for x in op.inputs if x.type.has_quantized)
        if bits > budgets.TABLE_BITS:
            return Declined(f"its operands have {bits} bits, and a table takes at most {budgets.TABLE_BITS}")
        for inner in op.source_ops:
            if isinstance(inner, hlo.CustomCallOp | UnknownOp) and not is_elementwise(inner):
                return Declined(f"{inner.name} is no elementwise function that is known")
        return None

    def rewrite(self, op: ChainOp, found: None, build: ConversionBuilder) -> Expr:
        inputs = [x for x in op.inputs if x.type.has_quantized]
        return read_table(build, inputs, chain_values(op), type_of(op.output).stored)


def chain_values(chain: ChainOp, result: QuantizedType | None = None) -> Array:
    """The result for each input, in its own type or in `result`. The other dimensions are those of the constants.

    It is computed in f64, so that the region's own rounding errors stay out of the table. But where a function leaps,
    the last bit picks the side, so those ops read values that are computed in the region's own types.
    """
    entries = every_input([type_of(x).stored for x in chain.inputs if x.type.has_quantized])
    block, arguments = chain.body.block, [entry.reshape(-1, *(1,) * type_of(chain.output).rank) for entry in entries]
    inputs = block_of(map(type_of, block.args)).args  # so that the copies are no users of the region's values
    narrow: dict[Value, Value] = dict(zip(block.args, inputs, strict=True))
    wide, ops = dict(narrow), list[Op]()
    given: dict[Value, Array] = dict(zip(inputs, arguments, strict=False))
    has_leaps = any(map(_leaps, chain.source_ops))
    for op in chain.source_ops:
        constant = constant_array(op.output)
        for mapping in (wide, narrow) if has_leaps else (wide,):
            copy = clone(op, {x: (narrow if _leaps(op) else mapping)[x] for x in op.inputs})
            mapping[op.output] = copy.output
            if constant is not None:
                given[copy.output] = constant
            elif is_elementwise(op):  # any other op computes a dynamic shape
                ops.append(copy)
        if not is_float(op.output, least_bits=0):
            narrow[op.output] = wide[op.output]
        elif not _rounds_on_purpose(op):
            set_type(wide[op.output], type_of(op.output).with_element(f64))
    if result is not None:
        set_type(wide[chain.returned], type_of(chain.output).with_element(result))
    values = evaluate_ops(ops, given)[wide[chain.returned]]
    return np.broadcast_to(values, np.broadcast_shapes(values.shape, arguments[0].shape))


def _leaps(op: Op) -> bool:
    """Whether it is a step function of floats."""
    return any(is_float(x, least_bits=0) for x in op.inputs) and (is_discrete(op.output) or isinstance(op, _STEPS))


def _rounds_on_purpose(op: Op) -> bool:
    is_narrowing = isinstance(op, hlo.ConvertOp) and type_of(op.result).stored.bits < 32
    return is_narrowing or isinstance(op, hlo.ReducePrecisionOp)
