"""The nodes of a kernel along one row. Each reduction ends a pass over the columns."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import inf, prod

from llvmlite import ir

from qdq.native.codegen.dots import dot
from qdq.native.codegen.elementwise import combine, compute, convert
from qdq.native.codegen.emitter import I8, I32, Emitter, Index, Llvm, as_value, filled, scalar_of, vector_of
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.kernel import DEPTHWISE_GROUP, PRODUCTS, WORD, Kernel, Node, split_window
from qdq_dialect.core.scalars import ScalarType, f64, i1, i16, i32, i64, ui8

_TERMS_IN_F32 = 32
"""As many as XLA adds in a run."""


class RowProgram:
    """Emits a row in steps of `width` columns. The last step moves back to end with the row, and so repeats some."""

    def __init__(
        self,
        emit: Emitter,
        processor: InstructionSet,
        kernel: Kernel,
        width: int,
        slots: Sequence[Llvm],
        parameters: Llvm,
    ) -> None:
        self._emit, self._processor, self._width, self._slots = emit, processor, width, slots
        self._nodes, self._columns = kernel.nodes, kernel.columns
        self._varies: list[bool] = []
        """Whether a node differs from column to column."""
        self._passes: list[int] = []
        """How many passes must have ended before a node is known."""
        for node in self._nodes:
            varies = node.kind in PRODUCTS or any(access.strides[-1] for access in node.accesses)
            varies |= any(self._varies[operand] for operand in node.operands)
            self._varies.append(varies and node.kind != "reduce")
            passes = max((self._passes[operand] for operand in node.operands), default=0)
            self._passes.append(passes + 1 if node.kind == "reduce" else passes)
        self._kept = {
            operand: emit.scratch(self._columns * self._nodes[operand].element.dtype.itemsize)
            for index, node in enumerate(self._nodes)
            for operand in node.operands
            if self._varies[index] and self._varies[operand] and self._passes[operand] < self._passes[index]
            if self._nodes[operand].kind not in ("load", *PRODUCTS)
        }
        """A row of each value that a later pass needs."""
        self._uniform = {
            index: self._load(emit.at(parameters, plus=8 * int(str(node.detail))), node.element, 0, 1)
            for index, node in enumerate(self._nodes)
            if node.kind == "parameter"
        }
        """A vector of one lane for each node that does not vary."""

    def run(self, indices: Sequence[Index], first: Index, count: Index, sums: Llvm | None) -> None:
        """The `count` columns from `first`, of the row at `indices`. `sums` has the product for those columns."""
        emit = self._emit
        self._rows = {
            access.slot: emit.opaque(emit.at(self._slots[access.slot], *zip(indices, access.strides, strict=False)))
            for node in self._nodes
            for access in (node.accesses if node.kind not in PRODUCTS else ())
        }
        self._sums, self._first = sums, first
        for number in range(max(self._passes) + 1):
            now = [index for index, passes in enumerate(self._passes) if passes == number]
            for index in now:
                if not self._varies[index] and self._nodes[index].kind not in ("parameter", "reduce"):
                    self._uniform[index] = self._evaluate(self._nodes[index], self._uniform, 0, 1)
            ending = [
                i for i, node in enumerate(self._nodes) if node.kind == "reduce" and self._passes[i] == number + 1
            ]
            self._pass([index for index in now if self._varies[index]], ending, count)

    def _pass(self, varying: list[int], reductions: list[int], count: Index) -> None:
        if not varying and not reductions:
            return
        emit, width, nodes = self._emit, self._width, self._nodes
        earlier = sorted({x for index in (*varying, *reductions) for x in nodes[index].operands} - set(varying))
        values = {index: emit.splat(self._uniform[index], width) for index in earlier if not self._varies[index]}
        steps = emit.quotient(emit.linear((count, 1), plus=width - 1), width)
        wide = {index: _accumulator(nodes[index], self._columns // width) for index in reductions}
        is_ragged = self._columns % width > 0
        with emit.loop(steps, [_identity(nodes[index], wide[index], width) for index in reductions]) as step:
            start = due = emit.linear((step.index, width))
            if is_ragged:
                start = emit.least(due, emit.linear((count, 1), plus=-width))
            for index in (*earlier, *varying):
                element = nodes[index].element
                kept = emit.at(self._kept[index], (start, element.dtype.itemsize)) if index in self._kept else None
                if kept is not None and index in earlier:
                    values[index] = self._load(kept, element, element.dtype.itemsize, width)
                elif self._varies[index]:
                    values[index] = self._evaluate(nodes[index], values, start, width)
                    if kept is not None:
                        self._store(values[index], kept, element, element.dtype.itemsize)
            totals = []
            for index, total in zip(reductions, step.carried, strict=True):
                node = nodes[index]
                term = convert(emit, values[node.operands[0]], node.element, wide[index])
                if is_ragged and node.detail == "add":
                    term = emit.select(self._is_new(emit.linear((due, 1), (start, -1))), term, term.type(None))
                totals.append(combine(emit, node, total, term))
            step.carried = totals
        for index, total in zip(reductions, step.carried, strict=True):
            while total.type.count > 1:
                total = combine(emit, nodes[index], *emit.split(total, total.type.count // 2))
            self._uniform[index] = convert(emit, total, wide[index], nodes[index].element)

    def _is_new(self, repeated: Index) -> Llvm:
        """The lanes after the first so many, which the step before has seen."""
        emit = self._emit
        least = emit.splat(emit.gathered([emit.trunc(as_value(repeated), I32)]), self._width)
        return emit.icmp_signed(">=", least.type(list(range(self._width))), least)

    def _evaluate(self, node: Node, values: dict[int, Llvm], start: Index, width: int) -> Llvm:
        emit, operands = self._emit, [values[operand] for operand in node.operands]
        if node.kind in PRODUCTS:
            return emit.read(emit.at(self._sums, (start, WORD)), vector_of(node.element, width))
        if not node.accesses:
            return compute(emit, self._processor, node, self._nodes[node.operands[0]].element, operands)
        column = emit.linear((self._first, 1), (start, 1))
        places = [emit.at(self._rows[access.slot], (column, access.strides[-1])) for access in node.accesses]
        if node.kind == "load":
            return self._load(places[0], node.element, node.accesses[0].strides[-1], width)
        if node.kind == "dot":
            return dot(emit, self._processor.lanes, node, places[0], places[1], width)
        if node.kind == "store":
            for taps, size, stride in zip(operands[1:], node.window, node.accesses[0].taps, strict=True):
                index = emit.extract_element(self._clamped(taps, size), I32(0))
                places[0] = emit.at(places[0], (index, stride))
            return self._store(operands[0], places[0], node.element, node.accesses[0].strides[-1])
        if node.kind == "lookup":
            return self._look_up(node, places[0], operands[0])
        if node.kind == "depthwise":
            return self._depthwise(node, places[0], places[1], width)
        return self._over_window(node, places[0], width)

    def _load(self, pointer: Llvm, element: ScalarType, stride: int, width: int) -> Llvm:
        emit, stored = self._emit, ui8 if element is i1 else element
        vector = emit.read_strided(pointer, stored, stride, width)
        return convert(emit, vector, stored, i1) if element is i1 else vector

    def _store(self, vector: Llvm, pointer: Llvm, element: ScalarType, stride: int) -> None:
        emit = self._emit
        if element is i1:
            vector = emit.zext(vector, ir.VectorType(I8, vector.type.count))
        if stride == element.dtype.itemsize:
            emit.write(vector, pointer)
        else:
            for lane in range(vector.type.count):
                emit.write(emit.extract_element(vector, I32(lane)), emit.at(pointer, plus=lane * stride))

    def _clamped(self, indices: Llvm, size: int) -> Llvm:
        """Signed indices in `i64`, brought within `size` as a gather or an update does."""
        emit = self._emit
        indices = emit.lanewise("smax", indices, indices.type(None))
        indices = emit.lanewise("smin", indices, filled(indices.type, size - 1))
        return convert(emit, indices, ScalarType.integer(indices.type.element.width), i64)

    def _look_up(self, node: Node, table: Llvm, indices: Llvm) -> Llvm:
        emit, indices = self._emit, self._clamped(indices, node.window[0])
        entries = (emit.extract_element(indices, I32(lane)) for lane in range(indices.type.count))
        places = [emit.at(table, (entry, node.accesses[0].taps[0])) for entry in entries]
        return emit.gathered([emit.read(place, scalar_of(node.element)) for place in places])

    def _over_window(self, node: Node, place: Llvm, width: int) -> Llvm:
        element = _accumulator(node, prod(node.window))
        with self._emit.loops(split_window(node.window)[0], [_identity(node, element, width)]) as outer:
            for term in self._unrolled_taps(node, place, outer.index, element, width):
                outer.carried = [combine(self._emit, node, outer.carried[0], term)]
        return convert(self._emit, outer.carried[0], element, node.element)

    def _depthwise(self, node: Node, inputs: Llvm, weights: Llvm, width: int) -> Llvm:
        emit, lanes, half = self._emit, self._processor.lanes, DEPTHWISE_GROUP // 2
        words = vector_of(i32, width // 2)
        sides = [[lane for lane in range(width) if lane // half % 2 == side] for side in (0, 1)]
        with emit.loops(split_window(node.window)[0], [words(None)] * 2) as outer:
            taps, totals = self._unrolled_taps(node, inputs, outer.index, i16, width), list(outer.carried)
            weights = emit.at(weights, *zip(outer.index, node.accesses[1].taps, strict=False))
            for pair, (first, second) in enumerate(zip(taps[::2], [*taps[1::2], taps[-1]], strict=False)):
                for side, columns in enumerate(sides):
                    x = emit.lanes(first, [lane + tap * width for lane in columns for tap in (0, 1)], second)
                    w = emit.read(emit.at(weights, plus=(2 * pair + side) * 2 * self._columns), words)
                    parts = zip(
                        *(emit.split(each, lanes) for each in (totals[side], emit.bitcast(x, words), w)), strict=True
                    )
                    totals[side] = emit.joined([self._processor.add_halves(emit, *part) for part in parts], words.count)
            outer.carried = totals
        order = [*sides[0], *sides[1]]
        return emit.lanes(outer.carried[0], list(map(order.index, range(width))), outer.carried[1])

    def _unrolled_taps(
        self, node: Node, place: Llvm, outer: Sequence[Index], element: ScalarType, width: int
    ) -> list[Llvm]:
        emit, access, taps = self._emit, node.accesses[0], []
        for inner in product(*map(range, split_window(node.window)[1])):
            pointer = emit.at(place, *zip((*outer, *inner), access.taps, strict=True))
            taps.append(
                convert(emit, self._load(pointer, access.element, access.strides[-1], width), access.element, element)
            )
        return taps


def _accumulator(node: Node, terms: int) -> ScalarType:
    """The type in which a lane combines so many terms. One after another, floats add up their rounding errors."""
    return f64 if node.detail == "add" and node.element.is_float and terms > _TERMS_IN_F32 else node.element


def _identity(node: Node, element: ScalarType, width: int) -> Llvm:
    """What a reduction starts from."""
    least, greatest = (-inf, inf) if element.is_float else (element.min, element.max)
    starts = {"maximum": least, "minimum": greatest, "and": -1}
    return filled(vector_of(element, width), starts.get(str(node.detail), 0))
