"""The product with packed weights in blocks: a sum for each block, which is scaled and added to the tile's floats."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import gcd

from qdq.native.codegen.emitter import CACHE_LINE, Index, Llvm, filled, vector_of
from qdq.native.codegen.products import TiledProduct
from qdq.native.kernel import RUN, SCALED_VECTORS, WORD, Packing
from qdq_dialect.core.scalars import f32, i32

_AHEAD = 2048
"""How many bytes of weights are on their way from memory, while earlier ones are multiplied."""


class ScaledProduct(TiledProduct):
    """Tile sums are lists, with an entry for each vector of each row."""

    @property
    def _packing(self) -> Packing:
        assert isinstance(self._node.detail, Packing)
        return self._node.detail

    def _totals(self, panel: Index, first_row: Index, height: int) -> list[Llvm]:
        emit, (lhs, rhs, *per_block) = self._emit, self._node.accesses
        floats = vector_of(f32, self._processor.lanes)
        rows, *parameters = (self._row_pointers(access, first_row, height) for access in (lhs, *per_block))
        weights = self._panel_pointer(panel)
        with emit.loop(self._node.window[0], [floats(None)] * (height * SCALED_VECTORS)) as blocks:
            block = emit.at(weights, (blocks.index, rhs.taps[0]))
            inputs = [emit.at(row, (blocks.index, lhs.taps[0])) for row in rows]
            of_rows = [[emit.at(row, (blocks.index, WORD)) for row in pointers] for pointers in parameters]
            # Bytes bring a scale for each row, and a first sum too if the weights have an offset.
            row_scales = of_rows[0] if of_rows else []
            first_sums = of_rows[1] if len(of_rows) > 1 else []
            if row_scales:
                starts = [self._repeated(x, i32) for x in first_sums] or [self._register(None)] * height
                sums = [emit.sitofp(total, floats) for total in self._integer_sums(block, inputs, starts)]
            else:
                sums = self._float_sums(block, inputs)
            column_scales, totals = self._scales(block), []
            for index, (total, term) in enumerate(zip(blocks.carried, sums, strict=True)):
                row, vector = divmod(index, SCALED_VECTORS)
                factors = [column_scales[vector]] if column_scales else []
                factors += [self._repeated(row_scales[row], f32)] if row_scales else []
                totals.append(self._add_scaled(total, term, factors))
            blocks.carried = totals
        return blocks.carried

    def _add_scaled(self, total: Llvm, term: Llvm, factors: Sequence[Llvm]) -> Llvm:
        """`total` plus `term` times the factors. The last multiply is fused with the add."""
        if not factors:
            return self._emit.fadd(total, term)
        return self._emit.lanewise("fmuladd", reduce(self._emit.fmul, factors[:-1], term), factors[-1], total)

    def _scales(self, block: Llvm) -> list[Llvm]:
        emit, packing = self._emit, self._packing
        first = SCALED_VECTORS * self._node.window[1] // packing.per_word
        words = [self._vector_at(block, first + index) for index in range(SCALED_VECTORS * packing.scale_bytes // WORD)]
        if words:
            emit.prefetch(emit.at(block, plus=first * self._register_bytes + _AHEAD))
        if packing.scale_bytes == 2:
            (both,) = words
            words = [emit.shl(both, filled(both.type, 16)), emit.and_(both, filled(both.type, -1 << 16))]
        return [emit.bitcast(each, vector_of(f32, self._processor.lanes)) for each in words]

    def _words(self, run: Llvm, index: int) -> list[Llvm]:
        """Word `index` of each column of the panel."""
        first = index * SCALED_VECTORS
        for offset in range(0, SCALED_VECTORS * self._register_bytes, CACHE_LINE):
            self._emit.prefetch(self._emit.at(run, plus=first * self._register_bytes + offset + _AHEAD))
        return [self._vector_at(run, first + vector) for vector in range(SCALED_VECTORS)]

    def _integer_sums(self, block: Llvm, inputs: Sequence[Llvm], starts: Sequence[Llvm]) -> list[Llvm]:
        emit, packing, length = self._emit, self._packing, gcd(self._node.window[1], RUN)
        run_bytes = length // packing.per_word * SCALED_VECTORS * self._register_bytes
        # In a long block, the narrow sums of one run are widened before the next.
        with emit.loop(self._node.window[1] // length, [x for x in starts for _ in range(SCALED_VECTORS)]) as runs:
            run, rows = emit.at(block, (runs.index, run_bytes)), [emit.at(x, (runs.index, length)) for x in inputs]
            add = self._add_nibbles if packing.bits == 4 else self._add_bytes
            runs.carried = add(list(runs.carried), run, rows, length // packing.per_word)
        return runs.carried

    def _add_bytes(self, totals: list[Llvm], run: Llvm, rows: Sequence[Llvm], words: int) -> list[Llvm]:
        emit, processor = self._emit, self._processor
        add = processor.add_bytes if self._packing.offset else processor.add_signed_bytes
        for word in range(words):
            weights = self._words(run, word)
            for row, pointer in enumerate(rows):
                inputs = self._repeated(emit.at(pointer, plus=word * WORD), i32)
                for vector, index in enumerate(range(row * SCALED_VECTORS, (row + 1) * SCALED_VECTORS)):
                    totals[index] = add(emit, totals[index], weights[vector], inputs)
        return totals

    def _add_nibbles(self, totals: list[Llvm], run: Llvm, rows: Sequence[Llvm], words: int) -> list[Llvm]:
        emit, processor = self._emit, self._processor
        mask = filled(self._register, 0x0F0F0F0F)
        partial = [processor.nibble_sums(total) for total in totals]
        for word in range(words):
            both = self._words(run, word)
            for half in (0, 1):
                weights = [emit.and_(emit.lshr(x, filled(x.type, 4)) if half else x, mask) for x in both]
                for row, pointer in enumerate(rows):
                    inputs = self._repeated(emit.at(pointer, plus=(2 * word + half) * WORD), i32)
                    for vector, index in enumerate(range(row * SCALED_VECTORS, (row + 1) * SCALED_VECTORS)):
                        partial[index] = processor.add_nibbles(emit, partial[index], weights[vector], inputs)
        return [processor.with_nibble_sums(emit, *pair) for pair in zip(totals, partial, strict=True)]

    def _float_sums(self, block: Llvm, inputs: Sequence[Llvm]) -> list[Llvm]:
        emit, packing = self._emit, self._packing
        floats, count = vector_of(f32, self._processor.lanes), len(inputs) * SCALED_VECTORS
        ways = 2 if len(inputs) <= 2 else 1  # with so few sums, each add would wait for the one before
        with emit.loop(self._node.window[1] // packing.per_word, [floats(None)] * (count * ways)) as words:
            both = self._words(emit.at(block, (words.index, SCALED_VECTORS * self._register_bytes)), 0)
            totals = list(words.carried)
            for field in range(packing.per_word):
                top = 8 * (field % WORD) + packing.bits * (field // WORD + 1)
                highest = [emit.shl(x, filled(x.type, 32 - top)) for x in both]
                weights = [emit.sitofp(emit.ashr(x, filled(x.type, 32 - packing.bits)), floats) for x in highest]
                for row, pointer in enumerate(inputs):
                    x = self._repeated(emit.at(pointer, (words.index, packing.per_word * WORD), plus=field * WORD), f32)
                    for vector in range(SCALED_VECTORS):
                        index = field % ways * count + row * SCALED_VECTORS + vector
                        totals[index] = emit.lanewise("fmuladd", weights[vector], x, totals[index])
            words.carried = totals
        sums = words.carried
        return sums if ways == 1 else list(map(emit.fadd, sums[:count], sums[count:]))
