"""The matrix product of a task, a tile of accumulators at a time. A convolution differs only in its addresses."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from qdq.native.codegen.emitter import I32, I64, Emitter, Index, Llvm, as_value, vector_of
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tiling import Tiling
from qdq.native.kernel import WORD, Kernel
from qdq_dialect.core.scalars import i32


class BlockProduct:
    """Fills `sums`, whose rows are `row_bytes` apart, with the product for a block of rows and columns."""

    def __init__(self, emit: Emitter, processor: InstructionSet, kernel: Kernel, tiling: Tiling) -> None:
        assert kernel.product is not None
        self._emit, self._processor, self._kernel, self._tiling = emit, processor, kernel, tiling
        self._window, (self._lhs, self._rhs, *self._further) = kernel.product.window, kernel.product.accesses
        widest = tiling.columns + kernel.columns % tiling.columns
        self.row_bytes = WORD * -(-widest // kernel.panel) * kernel.panel
        self.sums = emit.scratch(tiling.rows * self.row_bytes)

    def run(
        self, slots: Sequence[Llvm], batch: Sequence[Index], rows: tuple[Index, Index], columns: tuple[Index, Index]
    ) -> None:
        """`rows` and `columns` are each a first index and a count."""
        emit, panel, height = self._emit, self._kernel.panel, self._tiling.tile.rows
        (first_row, row_count), (first_column, column_count) = rows, columns
        lhs, rhs = (emit.at(slots[x.slot], *zip(batch, x.strides, strict=False)) for x in (self._lhs, self._rhs))
        column_bytes = WORD * prod(self._window)
        whole, rest = emit.quotient(row_count, height), prod(self._kernel.rows) % height
        with emit.loop(emit.quotient(emit.linear((column_count, 1), plus=panel - 1), panel)) as panels:
            weights = emit.at(rhs, (first_column, column_bytes), (panels.index, panel * column_bytes))
            sums = emit.at(self.sums, (panels.index, WORD * panel))
            for access in self._further:
                number = emit.linear((emit.quotient(first_column, panel), 1), (panels.index, 1))
                starts = emit.at(slots[access.slot], *zip(batch, access.strides, strict=False), (number, WORD))
                first, end = (emit.zext(emit.read(emit.at(starts, plus=at), I32), I64) for at in (0, WORD))
                self._steps = emit.at(slots[access.slot], (first, 1)), emit.sub(end, first)
            if prod(self._kernel.rows) >= height:
                with emit.loop(whole, may_be_empty=True) as tiles:
                    self._tile(lhs, weights, sums, first_row, tiles.index, height)
            if rest:
                with emit.if_then(emit.icmp_signed("!=", as_value(emit.linear((whole, height))), as_value(row_count))):
                    self._tile(lhs, weights, sums, first_row, whole, rest)

    def _tile(self, lhs: Llvm, weights: Llvm, sums: Llvm, first_row: Index, number: Index, height: int) -> None:
        emit, processor, (full_height, vectors) = self._emit, self._processor, self._tiling.tile
        register, register_bytes = vector_of(i32, processor.lanes), WORD * processor.lanes
        add = processor.add_bytes if self._lhs.element.bits == 8 else processor.add_halves
        rows = self._row_pointers(lhs, emit.linear((first_row, 1), (number, full_height)), height)
        *outer, words = self._window
        unrolled = next(count for count in (4, 3, 2, 1) if words % count == 0)
        with emit.loops([*outer, words // unrolled], [register(None)] * (height * vectors)) as steps:
            tap = [*steps.index[:-1], emit.linear((steps.index[-1], unrolled))]
            offset = emit.linear(*zip(tap, self._lhs.taps, strict=True))
            inputs = [emit.at(row, (offset, 1)) for row in rows]
            columns = emit.at(weights, *zip(tap, self._rhs.taps, strict=True))
            totals = list(steps.carried)
            for word in range(unrolled):
                places = [emit.at(columns, plus=(word * vectors + vector) * register_bytes) for vector in range(vectors)]
                right = [emit.read(place, register) for place in places]
                for row, pointer in enumerate(inputs):
                    left = emit.gathered([emit.read(emit.at(pointer, plus=word * WORD), I32)])
                    left = emit.splat(left, processor.lanes)
                    for vector, index in enumerate(range(row * vectors, (row + 1) * vectors)):
                        totals[index] = add(emit, totals[index], left, right[vector])
            steps.carried = totals
        if self._further:
            start, size = self._steps
            step_bytes = (vectors + 1) * register_bytes
            with emit.loop(emit.quotient(size, step_bytes), steps.carried, may_be_empty=True) as steps:
                step, totals = emit.at(start, (steps.index, step_bytes)), list(steps.carried)
                for vector in range(vectors):
                    right = emit.read(emit.at(step, plus=vector * register_bytes), register)
                    offset = emit.zext(emit.read(emit.at(step, plus=vectors * register_bytes + vector * WORD), I32), I64)
                    for row, pointer in enumerate(rows):
                        left = emit.splat(emit.gathered([emit.read(emit.at(pointer, (offset, 1)), I32)]), processor.lanes)
                        totals[row * vectors + vector] = add(emit, totals[row * vectors + vector], left, right)
                steps.carried = totals
        sums = emit.at(sums, (number, full_height * self.row_bytes))
        for index, total in enumerate(steps.carried):
            row, vector = divmod(index, vectors)
            emit.write(total, emit.at(sums, plus=row * self.row_bytes + vector * register_bytes))

    def _row_pointers(self, lhs: Llvm, first: Index, count: int) -> list[Llvm]:
        emit, sizes = self._emit, self._kernel.rows
        strides = self._lhs.strides[len(self._kernel.batch) : -1]
        if len(sizes) == 1:  # then one register serves for all
            start = emit.at(lhs, (first, strides[0]))
            return [emit.at(start, plus=row * strides[0]) for row in range(count)]
        each = (emit.unravel(emit.linear((first, 1), plus=row), sizes) for row in range(count))
        return [emit.at(lhs, *zip(indices, strides, strict=True)) for indices in each]
