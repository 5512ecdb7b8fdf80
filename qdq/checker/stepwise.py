"""Bounds for a reduction or a scatter whose body rounds at each step.

The interpreter's own kernel decides which elements are combined, and in what order. It runs on the numbers of rows in
a table of bounds, in place of values, and each use of the body adds rows for the bounds of its results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import Region

from qdq.checker import op_kinds
from qdq.checker.bounds import Bounds
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array, i64
from qdq_dialect.interpreter.elements import store
from qdq_dialect.interpreter.kernels import kernel_of
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op, Value, block_of, clone_region, insert, region_of, type_of

Body = Callable[[list[Bounds]], list[Bounds]]
"""From the bounds of a body's arguments to those of its results."""


def fold_bounds(op: Op, operands: Sequence[Bounds], body: Body) -> list[Bounds]:
    """The bounds of the results of `op`. The operands that it combines have the types of its body already."""
    combined = op_kinds.combined_operands(op)
    tables = [_Table() for _ in op.outputs]
    arrays = [
        tables[combined[position]].add(x) if position in combined else store(x.exact, type_of(value))
        for position, (x, value) in enumerate(zip(operands, op.inputs, strict=True))
    ]
    on_rows = _on_rows(op)
    kernel = kernel_of(on_rows)
    assert kernel is not None
    results = _RowScope(on_rows.regions[-1], body, tables).execute(on_rows, kernel, arrays)
    return [table.at(rows) for table, rows in zip(tables, results, strict=True)]


class _Table:
    """The bounds of all the terms and partial results that go into one result of the op."""

    def __init__(self) -> None:
        self._rows: Array = np.empty((0, 3), np.bool_)  # its dtype widens to that of the first bounds
        self._count = 0

    def add(self, bounds: Bounds) -> Array:
        """Add a row for each element, and give their numbers."""
        rows = np.stack(np.broadcast_arrays(*bounds), axis=-1)
        start, self._count = self._count, self._count + rows.size // 3
        if self._count > len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty((self._count, 3), rows.dtype)])
        self._rows[start : self._count] = rows.reshape(-1, 3)
        return np.arange(start, self._count).reshape(rows.shape[:-1])

    def at(self, numbers: Array) -> Bounds:
        rows = self._rows[numbers]
        return Bounds(rows[..., 0], rows[..., 1], rows[..., 2])


class _RowScope(Scope):
    """Answers for `region` by computing on bounds."""

    def __init__(self, region: Region, body: Body, tables: list[_Table]) -> None:
        super().__init__()
        self._region, self._body, self._tables = region, body, tables

    def apply(self, region: Region, arguments: Sequence[Array], results: Sequence[Value] | None = None) -> list[Array]:
        if region is not self._region:
            return Scope().apply(region, arguments, results)
        pairs = zip(self._tables * 2, np.broadcast_arrays(*arguments), strict=True)
        given = [table.at(rows) for table, rows in pairs]
        shape = given[0].exact.shape
        found = zip(self._tables, self._body(given), strict=True)
        return [np.broadcast_to(table.add(bounds), shape) for table, bounds in found]


def _on_rows(op: Op) -> Op:
    """A copy of `op` that combines `i64` elements, with a body that only holds the place of the real one."""
    combined, count = op_kinds.combined_operands(op), len(op.outputs)
    types = [type_of(x).with_element(i64) if i in combined else x.type for i, x in enumerate(op.inputs)]
    body = region_of(argument_types=[TensorType((), i64)] * (2 * count))
    insert(hlo.ReturnOp.make(body.block.args[:count], []), body.block)
    regions = [*(clone_region(region, {}) for region in op.regions[:-1]), body]
    results = [type_of(result).with_element(i64) for result in op.outputs]
    return op.make(block_of(types).args, results, dict(op.properties), regions, op.location)
