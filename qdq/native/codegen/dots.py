"""Float dots with few rows, as attention's are in a decoding step. Both operands are read where they lie."""

from __future__ import annotations

from qdq.native.codegen.emitter import Emitter, Llvm, vector_of
from qdq.native.kernel import WORD, Node
from qdq_dialect.core.scalars import f32


def dot(emit: Emitter, lanes: int, node: Node, lhs: Llvm, rhs: Llvm, width: int) -> Llvm:
    """For `width` columns from `rhs`. Vectors run along the sum if both sides are contiguous there."""
    (depth,), (left, right) = node.window, node.accesses
    if left.taps == right.taps == (WORD,) and depth % lanes == 0:
        count, stride = min(width, lanes), right.strides[-1]
        firsts = (emit.at(rhs, plus=first * stride) for first in range(0, width, count))
        return emit.joined([_along_depth(emit, lanes, depth, lhs, first, stride, count) for first in firsts], width)
    with emit.loop(depth, [vector_of(f32, width)(None)]) as terms:
        row = emit.read_strided(emit.at(lhs, (terms.index, left.taps[0])), f32, 0, width)
        columns = emit.read_strided(emit.at(rhs, (terms.index, right.taps[0])), f32, right.strides[-1], width)
        terms.carried = [emit.lanewise("fmuladd", row, columns, terms.carried[0])]
    return terms.carried[0]


def _along_depth(emit: Emitter, lanes: int, depth: int, lhs: Llvm, rhs: Llvm, stride: int, count: int) -> Llvm:
    vector = vector_of(f32, lanes)
    with emit.loop(depth // lanes, [vector(None)] * count) as terms:
        row, columns = (emit.at(pointer, (terms.index, lanes * WORD)) for pointer in (lhs, rhs))
        left = emit.read(row, vector)
        terms.carried = [
            emit.lanewise("fmuladd", left, emit.read(emit.at(columns, plus=column * stride), vector), total)
            for column, total in enumerate(terms.carried)
        ]
    # Each round adds the neighbours within a column, until one lane is left of each.
    sums = emit.joined(terms.carried, count * lanes)
    while sums.type.count > count:
        sums = emit.fadd(*(emit.lanes(sums, range(first, sums.type.count, 2)) for first in (0, 1)))
    return sums
