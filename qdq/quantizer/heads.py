"""The head of a language model: the last layer, with an output for each row of a table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from qdq.quantizer.algorithms.table_rounding import row_dims
from qdq.quantizer.algorithms.weight_rounding import pieces
from qdq.quantizer.candidates import find_tables
from qdq.quantizer.editing import append
from qdq.quantizer.equal_weights import constant_key, function_of
from qdq.quantizer.keep_float import is_kept
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, captured_by, clone, producer, replace_uses, shape_of, type_of, walk
from qdq_dialect.stablehlo.attributes import DotDimensions, DotDimensionsAttr
from qdq_dialect.stablehlo.constant_values import constant_array, constant_chain
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.layers.contractions import FloatContraction, float_contractions
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.greedy import erase_with_feeders


def find_heads(module: ModuleOp) -> dict[Op, list[Op]]:
    """Each head, with the ops that read a table of as many rows as it has outputs: of its own function, if any do."""
    readers = [op for op in find_tables(module) if type_of(op.inputs[0]).rank == 2 and row_dims(op) == (0,)]
    if not readers:
        return {}
    before_products, heads = _before_products(module), {}
    for layer in float_contractions(module):
        op = layer.op
        if not layer.is_convolution and layer.weight_side is not None and op.output not in before_products:
            outputs = [layer.weights.shape[dim] for dim in layer.channels]
            if fitting := [x for x in readers if [shape_of(x.inputs[0])[0]] == outputs]:
                heads[op] = [x for x in fitting if function_of(x) is function_of(op)] or fitting
    return heads


def _before_products(module: ModuleOp) -> set[Value]:
    """The floats from which a dot or a convolution is computed. A token that is picked by them does not count."""
    found: set[Value] = set()
    for op in reversed(list(walk(module))):
        has_product = any(isinstance(inner, Contraction) for inner in walk(op))
        if op.outputs and (has_product or not found.isdisjoint(op.outputs)):
            found.update(x for x in (*op.inputs, *captured_by(op)) if is_float(x))
    return found


def tied_heads(module: ModuleOp) -> dict[Op, Op]:
    """Each head whose weights are a table itself, with an op that reads that."""
    pairs = ((head, reader) for head, readers in find_heads(module).items() for reader in readers)
    return {
        head: x
        for head, x in pairs
        if _sums_rows(head) and constant_key(FloatContraction(head).weight_edge.value) == constant_key(x.inputs[0])
    }


def _sums_rows(head: Op) -> bool:
    return list(FloatContraction(head).channels) == [0]


def heads_to_tie(module: ModuleOp) -> Iterator[tuple[Op, Op, float]]:
    """Each head whose weights are a table in another form, transposed or times a number; its reader; that number."""
    tied = tied_heads(module)
    for head, readers in find_heads(module).items():
        layer = FloatContraction(head)
        if head in tied or is_kept(head) or layer.weights.ndim != 2:
            continue
        weights = layer.weights if _sums_rows(head) else layer.weights.T
        for reader in readers:
            if (ratio := _ratio(weights, constant_array(reader.inputs[0]))) is not None:
                yield head, reader, ratio
                break


def _ratio(weights: Array, table: Array | None) -> float | None:
    if table is None or (weights.shape, weights.dtype) != (table.shape, table.dtype) or not table.any():
        return None
    first = np.unravel_index(table.argmax() if table.max() > 0 else table.argmin(), table.shape)
    ratio, rounding = float(weights[first]) / float(table[first]), 4 * np.finfo(table.dtype).eps
    return ratio if all(np.allclose(weights[x], table[x] * ratio, rounding, 0) for x in pieces(table)) else None


def tie_heads(module: ModuleOp) -> None:
    """Let each such head read the table itself."""
    for head, reader, ratio in list(heads_to_tie(module)):
        assert isinstance(head, hlo.DotOp | hlo.DotGeneralOp)
        side, operands, dimensions = FloatContraction(head).weight_edge.side, list(head.inputs), list(head.dimensions)
        operands[side], dimensions[2 + side] = _in_reach(reader.inputs[0], head), (1,)
        numbers = DotDimensionsAttr(DotDimensions(*dimensions))
        tied = Builder(head).op(hlo.DotGeneralOp, operands, [head.output.type], dot_dimension_numbers=numbers)
        replace_uses(head.output, tied.output)
        erase_with_feeders(head)
        if ratio != 1:
            append(tied, hlo.MultiplyOp, np.full((1,) * type_of(tied.output).rank, ratio))


def _in_reach(constant: Value, op: Op) -> Value:
    """`constant` if it is defined before `op`, or else a copy of it."""
    source = producer(constant)
    user = None if source is None or source.parent is None else source.parent.find_ancestor_op_in_block(op)
    if source is not None and user is not None and source.is_before_in_block(user):
        return constant
    build, copies = Builder(op), dict[Value, Value]()
    for step in constant_chain(constant):
        build.insert(clone(step, copies))
    return copies[constant]
