"""The matrix product of a task, a tile of accumulators at a time. A convolution differs only in its addresses."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import prod

from qdq.native.codegen.emitter import CACHE_LINE, I32, I64, Emitter, Index, Llvm, as_value, vector_of
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tiling import Tiling, blocks_of
from qdq.native.kernel import PICKED_FROM, WORD, Access, Kernel
from qdq_dialect.core.scalars import ScalarType, i32


class TiledProduct(ABC):
    """Fills `sums`, whose rows are `row_bytes` apart, with the product for a block of rows and columns."""

    def __init__(
        self,
        emit: Emitter,
        processor: InstructionSet,
        kernel: Kernel,
        tiling: Tiling,
        slots: Sequence[Llvm],
        batch: Sequence[Index],
    ) -> None:
        assert kernel.product is not None
        self._emit, self._processor, self._kernel, self._tiling = emit, processor, kernel, tiling
        self._node, self._slots = kernel.product, slots
        self._starts = {x: emit.at(slots[x.slot], *zip(batch, x.strides, strict=False)) for x in self._node.accesses}
        self._register, self._register_bytes = vector_of(i32, processor.lanes), WORD * processor.lanes
        widest = tiling.columns + kernel.columns % tiling.columns
        self.row_bytes = WORD * blocks_of(widest, kernel.panel) * kernel.panel
        self.sums = emit.scratch(tiling.rows * self.row_bytes)

    def run(self, rows: tuple[Index, Index], columns: tuple[Index, Index]) -> None:
        """`rows` and `columns` are each a first index and a count."""
        emit, width, height = self._emit, self._kernel.panel, self._tiling.tile.rows
        (first_row, row_count), (first_column, column_count) = rows, columns
        whole, rest = emit.quotient(row_count, height), prod(self._kernel.rows) % height
        with emit.loop(emit.quotient(emit.linear((column_count, 1), plus=width - 1), width)) as panels:
            panel = emit.linear((emit.quotient(first_column, width), 1), (panels.index, 1))
            sums = emit.at(self.sums, (panels.index, WORD * width))
            if prod(self._kernel.rows) >= height:
                with emit.loop(whole, may_be_empty=True) as tiles:
                    self._tile(panel, sums, first_row, tiles.index, height)
            if rest:
                with emit.if_then(emit.icmp_signed("!=", as_value(emit.linear((whole, height))), as_value(row_count))):
                    self._tile(panel, sums, first_row, whole, rest)

    def _tile(self, panel: Index, sums: Llvm, first_row: Index, number: Index, height: int) -> None:
        """Tile `number` of the block, which has `height` rows."""
        emit, (full_height, vectors) = self._emit, self._tiling.tile
        totals = self._totals(panel, emit.linear((first_row, 1), (number, full_height)), height)
        sums = emit.at(sums, (number, full_height * self.row_bytes))
        for index, total in enumerate(totals):
            row, vector = divmod(index, vectors)
            emit.write(total, emit.at(sums, plus=row * self.row_bytes + vector * self._register_bytes))

    @abstractmethod
    def _totals(self, panel: Index, first_row: Index, height: int) -> list[Llvm]:
        """Each vector of each row of a tile."""

    def _panel_pointer(self, panel: Index) -> Llvm:
        weights, kernel = self._starts[self._node.accesses[1]], self._kernel
        return self._emit.opaque(self._emit.at(weights, (panel, kernel.panel * kernel.column_bytes)))

    def _row_pointers(self, access: Access, first: Index, count: int) -> list[Llvm]:
        emit, sizes, lhs = self._emit, self._kernel.rows, self._starts[access]
        strides = access.strides[len(self._kernel.batch) : -1]
        if len(sizes) == 1:  # then one register serves for all
            start = emit.opaque(emit.at(lhs, (first, strides[0])))
            return [emit.at(start, plus=row * strides[0]) for row in range(count)]
        each = (emit.unravel(emit.linear((first, 1), plus=row), sizes) for row in range(count))
        return [emit.opaque(emit.at(lhs, *zip(indices, strides, strict=True))) for indices in each]

    def _vector_at(self, pointer: Llvm, index: int) -> Llvm:
        return self._emit.read(self._emit.at(pointer, plus=index * self._register_bytes), self._register)

    def _repeated(self, pointer: Llvm, element: ScalarType) -> Llvm:
        return self._emit.read_strided(pointer, element, 0, self._processor.lanes)


class IntegerProduct(TiledProduct):
    def _totals(self, panel: Index, first_row: Index, height: int) -> list[Llvm]:
        emit, (lhs, _, *further) = self._emit, self._node.accesses
        rows, tile = self._row_pointers(lhs, first_row, height), emit.quotient(first_row, self._tiling.tile.rows)
        totals = self._multiplied(rows, self._panel_pointer(panel), tile)
        for access in further:
            starts = emit.at(self._starts[access], (panel, WORD))
            first, end = self._offset_at(starts), self._offset_at(emit.at(starts, plus=WORD))
            steps = emit.at(self._slots[access.slot], (first, 1))
            totals = self._with_further_steps(totals, rows, steps, emit.sub(end, first))
        return totals

    def _multiplied(self, rows: Sequence[Llvm], weights: Llvm, tile: Index) -> list[Llvm]:
        emit, processor, vectors = self._emit, self._processor, self._tiling.tile.vectors
        lhs, rhs, *_ = self._node.accesses
        add = processor.add_bytes if lhs.element.bits == 8 else processor.add_halves
        *outer, words = self._node.window
        unrolled = 1 if words % 2 else 2
        # The tiles of this block of columns each fetch their share of the next block's weights.
        share = blocks_of(vectors * self._register_bytes, blocks_of(prod(self._kernel.rows), self._tiling.tile.rows))
        ahead = emit.at(
            weights, (tile, share * prod(self._node.window)), plus=self._tiling.columns * self._kernel.column_bytes
        )
        ahead = emit.opaque(ahead)
        with emit.loops([*outer, words // unrolled], [self._register(None)] * (len(rows) * vectors)) as steps:
            tap = [*steps.index[:-1], emit.linear((steps.index[-1], unrolled))]
            offset = emit.linear(*zip(tap, lhs.taps, strict=True))
            step = emit.linear(*zip(tap, [stride // rhs.taps[-1] for stride in rhs.taps], strict=True))
            for line in range(0, unrolled * share, CACHE_LINE) if self._tiling.rows_first else ():
                emit.prefetch(emit.at(ahead, (step, share), plus=line), cache=2)
            inputs, columns = [emit.at(row, (offset, 1)) for row in rows], emit.at(weights, (step, rhs.taps[-1]))
            totals = list(steps.carried)
            for word in range(unrolled):
                right = [self._vector_at(columns, word * vectors + vector) for vector in range(vectors)]
                for row, pointer in enumerate(inputs):
                    left = self._repeated(emit.at(pointer, plus=word * WORD), i32)
                    for vector, index in enumerate(range(row * vectors, (row + 1) * vectors)):
                        totals[index] = add(emit, totals[index], left, right[vector])
            steps.carried = totals
        return steps.carried

    def _with_further_steps(self, totals: list[Llvm], rows: Sequence[Llvm], start: Llvm, size: Llvm) -> list[Llvm]:
        emit, processor, vectors = self._emit, self._processor, self._tiling.tile.vectors
        step_bytes = (2 * vectors + 1) * self._register_bytes
        with emit.loop(emit.quotient(size, step_bytes), totals, may_be_empty=True) as steps:
            step, totals = emit.at(start, (steps.index, step_bytes)), list(steps.carried)
            for vector in range(vectors):
                picks, weights = self._vector_at(step, 2 * vector), self._vector_at(step, 2 * vector + 1)
                offset = self._offset_at(emit.at(step, plus=2 * vectors * self._register_bytes + vector * WORD))
                for index, pointer in zip(range(vector, len(totals), vectors), rows, strict=True):
                    source = emit.read(emit.at(pointer, (offset, 1)), vector_of(i32, PICKED_FROM // WORD))
                    totals[index] = processor.add_halves(
                        emit, totals[index], processor.pick_bytes(emit, source, picks), weights
                    )
            steps.carried = totals
        return steps.carried

    def _offset_at(self, pointer: Llvm) -> Llvm:
        return self._emit.zext(self._emit.read(pointer, I32), I64)
