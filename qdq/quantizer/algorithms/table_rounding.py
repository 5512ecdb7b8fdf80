"""Rounding a table, which is weights that are read by index.

No op that picks takes a per-axis type, and rows are best picked while narrow. So the type has one scale, and rows and
columns get factors that apply to what was picked.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from qdq.quantizer.algorithms.weight_rounding import (
    ChannelWeights,
    nearest_integers,
    peaks_along,
    per_channel,
    scales_for,
)
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.attributes import Dims
from qdq_dialect.stablehlo.constant_values import constant_array

_FACTOR_BITS = 16
"""Of the factors of rows, in a program without floats."""
_OUTLIER_COLUMN = 2
_TRIED_ROWS = 1024


@dataclass(frozen=True)
class StoredTable:
    weights: ChannelWeights
    row_factors: Array | ChannelWeights | None = None
    """Laid out as the table, with size one along each row."""
    column_factors: Array | None = None
    """Laid out as what is picked."""

    def real(self) -> Array:
        """The table with the factors of its rows, and without those of its columns."""
        rows = self.row_factors.real() if isinstance(self.row_factors, ChannelWeights) else self.row_factors
        real = self.weights.real()
        return real if rows is None else np.multiply(real, rows, out=real)


def plain_table(reader: Op, bits: int, powers_of_two: bool) -> StoredTable:
    """With one scale and no factors."""
    return StoredTable(per_channel(_table_of(reader), (), bits, powers_of_two))


def type_for_table(reader: Op, bits: int, powers_of_two: bool) -> QuantizedType:
    """The type of `plain_table`. It holds whatever is picked, also the rows that no sample picks."""
    return per_channel(peaks_along(_table_of(reader), ()), (), bits, powers_of_two).element


def as_layer_weights(reader: Op, bits: int) -> ChannelWeights:
    """The table, for a layer that is tied to it and has an output for each row."""
    table = quantize_embedding(reader, bits, is_tied=True)
    assert not isinstance(table.row_factors, ChannelWeights)
    return replace(table.weights, factor=table.row_factors)


def quantize_embedding(
    reader: Op, bits: int, is_integer_only: bool = False, is_tied: bool = False, powers_of_two: bool = False
) -> StoredTable:
    """Round with a factor for each row, and for each column too if a few of them would set the scales for all.

    Without floats it is one or the other: a second product would round to a value that the float model does not have.
    A table that a layer is tied to has only the first.
    """
    table, rows = _table_of(reader), row_dims(reader)
    last, columns = table.ndim - 1, None
    dim = None if is_tied else sliced_dims(reader).get(last)
    if dim is not None and shape_of(reader.output)[dim] == table.shape[last]:
        rows_beside = () if is_integer_only else rows
        if (factors := _column_factors(table, rows, rows_beside)) is not None:
            rows = rows_beside
            table, columns = table / factors, align(factors, [dim], type_of(reader.output).rank)
    storage = ScalarType.integer(bits)
    peaks = peaks_along(table, rows)
    element, scales = per_channel(peaks, (), bits, powers_of_two).element, scales_for(peaks, storage.max)
    stored_factors: Array | ChannelWeights | None
    if (scales == scales.max()).all():
        stored_factors, scales = None, np.full_like(scales, element.scale)
    elif is_integer_only:
        stored_factors = _rounded_up(scales / element.scale, powers_of_two)
        scales = stored_factors.real() * element.scale
    else:
        stored_factors = scales / scales.max()
    return StoredTable(ChannelWeights(nearest_integers(table, scales, storage), element), stored_factors, columns)


def sliced_dims(reader: Op) -> dict[int, int]:
    """Each dimension of the table of which the result has a slice, and the dimension of the result that holds it."""
    rank = type_of(reader.inputs[0]).rank
    if isinstance(reader, hlo.GatherOp | hlo.DynamicGatherOp):
        numbers = reader.dimension_numbers.data
        kept = (dim for dim in range(rank) if dim not in numbers.collapsed_slice_dims + numbers.operand_batching_dims)
        return dict(zip(kept, numbers.offset_dims, strict=True))
    if isinstance(reader, hlo.TorchIndexSelectOp):
        picked, batches = reader.get("dim") % rank, reader.get("batch_dims")
        batches += type_of(reader.index).rank if batches < 0 else 0
        added = type_of(reader.output).rank - rank
        return {dim: dim + added if dim > picked else dim for dim in range(batches, rank) if dim != picked}
    return {dim: dim for dim in range(rank)}


def _table_of(reader: Op) -> Array:
    table = constant_array(reader.inputs[0])
    assert table is not None
    return table


def row_dims(reader: Op) -> Dims:
    """The dimensions that number the rows: those of which a pick takes one index, or else those that it takes in part.

    There are none if a row would be one element, since the factors would then be the table over again.
    """
    shape, result, sliced = shape_of(reader.inputs[0]), shape_of(reader.output), sliced_dims(reader)
    taken = [result[sliced[dim]] if dim in sliced else 1 for dim in range(len(shape))]
    partial = tuple(dim for dim, size in enumerate(shape) if size not in (1, taken[dim]))
    rows = tuple(dim for dim in partial if taken[dim] == 1) or partial
    return rows if prod(shape[dim] for dim in rows) < prod(shape) else ()


def _column_factors(table: Array, rows: Dims, rows_beside: Dims) -> Array | None:
    """Those that make the steps finest, if some column stands out. With them, `rows_beside` stand in for `rows`.

    The peaks of the columns suit a table of even rows. Their medians are not misled by a few large rows.
    """
    lines = table.reshape(-1, table.shape[-1])
    drawn = np.random.default_rng(0).permutation(len(lines))[:_TRIED_ROWS]
    sizes = (peaks_along(lines, (1,)).ravel(), np.median(np.abs(lines[drawn]), axis=0))
    choices = [scales_for(size, size.max()) for size in sizes if size.max() > _OUTLIER_COLUMN * np.median(size)]

    def coarseness(factors: Array | None) -> float:
        """The mean logarithm of the steps, in which a small row or column counts as much as a large one."""
        if factors is None:
            return float(np.log(scales_for(peaks_along(table, rows), 1)).mean())
        with np.errstate(over="ignore"):
            return float(
                np.log(scales_for(peaks_along(table / factors, rows_beside), 1)).mean() + np.log(factors).mean()
            )

    return min([None, *choices], key=coarseness) if choices else None


def _rounded_up(factors: Array, powers_of_two: bool) -> ChannelWeights:
    """Up, so that no row is clipped. Rows are rounded after their factors, so this rounding adds no error."""
    element = per_channel(factors, (), _FACTOR_BITS, powers_of_two).element
    data = np.clip(np.ceil(factors / element.scale), 1, element.storage_max)
    return ChannelWeights(data.astype(element.storage.dtype), element)
