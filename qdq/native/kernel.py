"""What a kernel computes. It holds no addresses and no numbers but sizes, so that layers of one shape share code."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from qdq_dialect.core.scalars import ScalarType, f32, f64, i1, i8, i16, i32, i64, ui8, ui16, ui32, ui64

DATA_TYPES = {i1: 1, i8: 2, i16: 3, i32: 4, i64: 5, ui8: 6, ui16: 7, ui32: 8, ui64: 9, f32: 11, f64: 12}
"""The element types that kernels compute in, each with its number in XLA's interface for foreign functions."""
WORD = 4
"""The bytes of an accumulator, and of the operands that one step of a product adds to it: four bytes, or two halves."""
PICKED_FROM = 16
"""The bytes among which a lane picks, in the further steps of a product; see `planning/large_pairs.py`."""
DEPTHWISE_GROUP = 8
"""A depthwise product takes two taps at once, and interleaves their halves within each 16 bytes. So its weights are
packed as (looped taps..., pairs of taps, first and last four of each group of columns, groups, 4, 2) halves."""
PRODUCTS = ("product", "scaled")
"""The kinds of node that a task computes for its whole block, before all others."""
RUN = 32
"""So many products of a nibble and a byte add up within 16 bits, in pairs."""
SCALED_VECTORS = 2
"""In a panel of weights in blocks. It is the same for any number of rows, so that all share the packed weights."""
_UNROLLED_TAPS = 32


class Packing(NamedTuple):
    """Weights in blocks are packed as (panels, blocks): the block's words for each column, and then its scales.

    A word holds four bytes, or eight nibbles with the first four in the low halves. Scales of two bytes are the upper
    halves of `f32`, and a word holds that of the same lane in both vectors.
    """

    bits: int
    scale_bytes: int
    offset: int
    """What was added to each weight, to make it unsigned."""

    @property
    def per_word(self) -> int:
        return 8 * WORD // self.bits

    def block_bytes(self, length: int) -> int:
        """For one column."""
        return length * self.bits // 8 + self.scale_bytes


def split_window(window: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """The axes that are loops, and those that are unrolled."""
    looped = next(axis for axis in range(len(window) + 1) if prod(window[axis:]) <= _UNROLLED_TAPS)
    return window[:looped], window[looped:]


class Access(NamedTuple):
    """Where a node reads or writes, from the start of one of the kernel's slots."""

    slot: int
    element: ScalarType
    strides: tuple[int, ...]
    """In bytes, for each axis of the kernel."""
    taps: tuple[int, ...] = ()
    """In bytes, for each axis of the node's window."""


class Node(NamedTuple):
    """One value at each point of the kernel's axes.

    | `kind` | Meaning |
    |---|---|
    | `parameter` | The scalar whose index is `detail` |
    | `load`, `store` | Of the one access. Further operands of a store are its indices in the window. |
    | `product` | Over the window, the sum of products of two accesses' words; see `Kernel.panel` |
    | `scaled` | The same over (blocks, block), by the `Packing` in `detail`. Bytes bring scales, and first sums. |
    | `dot` | Over the window, the sum of products of two accesses' floats |
    | `depthwise` | Over the window, the sum of products of an input and weights; see `DEPTHWISE_GROUP` |
    | `window` | The elementwise op `detail`, over the window of one access |
    | `reduce` | The elementwise op `detail`, over the columns of the operand |
    | `lookup` | The entry of a table that is as long as the window |
    | `quantize` | A float between two whole limits, rounded; `detail` says whether it is known to fit 32 bits |
    | `clamp` | As in StableHLO; `detail` says whether the limits are numbers, and in order |
    | Any other | The elementwise op of StableHLO; for `compare`, `detail` is the direction |
    """

    kind: str
    element: ScalarType
    operands: tuple[int, ...] = ()
    accesses: tuple[Access, ...] = ()
    window: tuple[int, ...] = ()
    detail: int | str | Packing | None = None


class Kernel(NamedTuple):
    """Nodes, each after its operands, over the axes `batch`, `rows` and `columns`. Vectors run along the columns."""

    batch: tuple[int, ...]
    """The axes along which the right side of the product changes."""
    rows: tuple[int, ...]
    columns: int
    nodes: tuple[Node, ...]
    panel: int = 0
    """The right side of the product is packed as (panels, window, `panel` columns) words."""

    @property
    def axes(self) -> tuple[int, ...]:
        return (*self.batch, *self.rows, self.columns)

    @property
    def slot_count(self) -> int:
        return sum(len(node.accesses) for node in self.nodes)

    @property
    def product(self) -> Node | None:
        return next((node for node in self.nodes if node.kind in PRODUCTS), None)

    @property
    def column_bytes(self) -> int:
        """Of the right side of the product."""
        node = self.product
        assert node is not None
        if isinstance(node.detail, Packing):
            return node.window[0] * node.detail.block_bytes(node.window[1])
        return WORD * prod(node.window)

    @property
    def reduces(self) -> bool:
        return any(node.kind == "reduce" for node in self.nodes)

    def extents(self) -> dict[int, int]:
        """For each slot, how many bytes from its start the kernel may touch."""
        found = {}
        for node in self.nodes:
            for side, access in enumerate(node.accesses):
                sizes, strides = (*self.axes, *node.window), (*access.strides, *access.taps)
                assert min(strides) >= 0
                last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
                found[access.slot] = last + (WORD if node.kind == "product" else access.element.dtype.itemsize)
                if node.kind == "product" and side == 1:
                    later_panels = (self.columns - 1) // self.panel
                    found[access.slot] += WORD * (later_panels * self.panel * prod(node.window) + self.panel - 1)
                if node.kind == "scaled" and side == 1:
                    found[access.slot] = -(-self.columns // self.panel) * self.panel * self.column_bytes
                if node.kind == "depthwise" and side == 1:
                    taps = prod(split_window(node.window)[1])
                    found[access.slot] += (taps + taps % 2 - 1) * self.columns * access.strides[-1]
        return found
