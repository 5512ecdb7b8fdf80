"""Writing rounded tables out: the integers are picked first, and the factors that go with them are applied after."""

from typing import NamedTuple

import numpy as np

from qdq.quantizer.algorithms.table_rounding import StoredTable, plain_table, sliced_dims, type_for_table
from qdq.quantizer.algorithms.weight_rounding import ChannelWeights
from qdq.quantizer.editing import after, broadcast_to, replace_operand
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import I64Array
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.ir import Op, Value, set_operand, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis.movement import follow_axis
from qdq_passes.analysis.values import Edge, uses_of
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import Builder, Expr

OperandTypes = dict[Edge, QuantizedType]


class _Place(NamedTuple):
    """A value to multiply by the factors of a table."""

    value: Value
    dims: dict[int, int]
    """Which of its dimensions stands for each one of what was picked."""


def quantize_tables(
    tables: dict[Op, StoredTable], types: OperandTypes, is_integer_only: bool, powers_of_two: bool
) -> None:
    """Let each reader pick from its rounded table. Operands that then take its integers as they are leave `types`."""
    readers = {reader: table.weights.element.bits for reader, table in tables.items()}
    # Without floats, the result of a layer would need a type before its factors, and no sample has shown a range.
    behind = {} if is_integer_only else {reader: _behind_layers(reader, tables[reader], types) for reader in readers}
    # Factors gain nothing if all that is picked is at once rounded to the one scale that the table has without them.
    with_factors = {
        reader.inputs[0]
        for reader, bits in readers.items()
        if behind.get(reader)
        or {types.get(use) for use in _data_uses(reader.output)} != {type_for_table(reader, bits, powers_of_two)}
    }
    for reader, bits in readers.items():
        table = tables[reader] if reader.inputs[0] in with_factors else plain_table(reader, bits, powers_of_two)
        as_picked = _Place(reader.output, {dim: dim for dim in range(type_of(reader.output).rank)})
        places, edges = behind.get(reader) or ([as_picked], [])
        for edge in edges:
            types.pop(edge, None)
        for place in places:
            _apply_factors(reader, table, place)
        replace_operand(Edge(reader, 0), table.weights.build(Builder(reader)).value)


def _data_uses(value: Value) -> list[Edge]:
    return [use for use in uses_of(value) if not isinstance(use.op, hlo.GetDimensionSizeOp)]


def _behind_layers(reader: Op, table: StoredTable, types: OperandTypes) -> tuple[list[_Place], list[Edge]] | None:
    """For weights that are picked at run time: the results of their layers, and the operands on the way there.

    `None` unless only quantized layers read them, and sum over no dimension along which a factor varies.
    """
    shapes = [_picked_shape(reader, table), () if table.column_factors is None else table.column_factors.shape]
    varying = {dim: dim for shape in shapes for dim, size in enumerate(shape) if size != 1}
    places: list[_Place] = []
    edges, pending = [], [_Place(reader.output, varying)]
    while pending:
        value, dims = pending.pop()
        for edge in _data_uses(value):
            op = edge.op
            if isinstance(op, (*RESHAPES, hlo.TransposeOp)):
                moved, found = {dim: follow_axis(op, now) for dim, now in dims.items()}, pending
            elif edge in types and is_float_contraction(op) and FloatContraction(op).weight_side is None:
                assert isinstance(op, Contraction)
                # The groups of a convolution mix dimensions that are kept.
                is_grouped = op.get("batch_group_count", 1) != 1
                kept = {} if is_grouped else op.geometry.operands[edge.side].kept
                moved, found = {dim: kept.get(now) for dim, now in dims.items()}, places
            else:
                return None
            followed = {dim: now for dim, now in moved.items() if now is not None}
            if len(followed) < len(dims):
                return None
            found.append(_Place(op.output, followed))
            edges.append(edge)
    return places, edges


def _apply_factors(reader: Op, table: StoredTable, place: _Place) -> None:
    rows, columns = table.row_factors, table.column_factors
    uses, build = uses_of(place.value), after(place.value)
    result = build.expr(place.value)

    def times(factors: Expr) -> Expr:
        kept = [dim for dim in range(factors.rank) if dim in place.dims]
        spread = broadcast_to(_with_dims(factors, kept, build), [place.dims[dim] for dim in kept], place.value)
        return result.apply(hlo.MultiplyOp, spread)

    if rows is not None:
        factors = rows.build(build) if isinstance(rows, ChannelWeights) else build.constant(rows, result.element)
        result = times(_pick_alike(reader, factors, _picked_shape(reader, table), build))
    if columns is not None:
        result = times(build.constant(columns, result.element))
    for use in uses:
        set_operand(*use, result.value)


def _picked_shape(reader: Op, table: StoredTable) -> Shape:
    """That of the factors of the rows that are picked."""
    if (rows := table.row_factors) is None:
        return ()
    is_row = np.equal((rows.data if isinstance(rows, ChannelWeights) else rows).shape, table.weights.data.shape)
    ones = {result for dim, result in sliced_dims(reader).items() if not is_row[dim]}
    return tuple(1 if dim in ones else size for dim, size in enumerate(shape_of(reader.output)))


def _pick_alike(reader: Op, factors: Expr, shape: Shape, build: Builder) -> Expr:
    """The op `reader` again, on the factors of its rows. So it treats an index that is out of range alike too."""
    is_row = np.equal(factors.shape, shape_of(reader.inputs[0]))
    operands: list[Expr] = [factors, *map(build.expr, reader.inputs[1:])]

    def only_for_rows(side: int, otherwise: int) -> None:
        operands[side] = operands[side] * is_row.astype(int) + np.where(is_row, 0, otherwise)

    if isinstance(reader, hlo.DynamicGatherOp):
        only_for_rows(2, 1)
    elif isinstance(reader, hlo.RealDynamicSliceOp):
        only_for_rows(1, 0)
        only_for_rows(2, 1)
    picked = build.like(reader, operands, [type_of(reader.output).with_shape(shape)])
    if isinstance(picked, hlo.GatherOp | hlo.DynamicSliceOp):
        picked.slice_sizes = I64Array(tuple(np.where(is_row, picked.slice_sizes.data, 1).tolist()))
    return build.expr(picked.output)


def _with_dims(factors: Expr, kept: list[int], build: Builder) -> Expr:
    """Without the other dimensions, which have size one."""
    shape = [factors.shape[dim] for dim in kept]
    if len(kept) == factors.rank:
        return factors
    if factors.type.is_static:
        return factors.reshape(shape)
    sizes = build.expr(build.sizes(factors))
    vector = build.concatenate([sizes.slice([dim], [dim + 1]) for dim in kept], 0)
    return build.make(hlo.DynamicReshapeOp, [factors, vector], TensorType(tuple(shape), factors.element))
