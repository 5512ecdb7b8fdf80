"""How a kernel is cut into tasks, tiles and steps. All follows from its shape and the instruction set."""

from __future__ import annotations

from math import lcm, prod
from typing import NamedTuple

from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.kernel import SCALED_VECTORS, WORD, Kernel

FIRST_CACHE, SECOND_CACHE = 32 << 10, 512 << 10
"""The bytes that a core of any recent processor has."""
_TASK_ELEMENTS = FIRST_CACHE // 2 // WORD
"""The sums of a task stay in half of the first cache."""
_TASK_PRODUCTS = 1 << 15
"""Of whole registers, in a task: about ten microseconds, which is the longest that a thread waits for another."""
_STEP_VECTORS = 4
"""So many registers of i32 narrow to one of bytes."""


class Tile(NamedTuple):
    """Accumulators that stay in registers."""

    rows: int
    vectors: int


class Tiling(NamedTuple):
    """A task takes a block of rows and a block of columns. The last block of columns also takes what is left over."""

    tile: Tile
    step: int
    """The columns that the nodes take at once."""
    rows: int
    columns: int
    blocks: tuple[int, int, int]
    """How many batches, blocks of rows and blocks of columns there are."""
    rows_first: bool
    """Whether consecutive tasks differ in their rows, and so share their weights."""

    @property
    def tasks(self) -> int:
        return prod(self.blocks)


def tile_for(columns: int, processor: InstructionSet) -> Tile:
    """The tile that takes a row the least time. A step of it is bound by its products, or else by its loads."""

    def cost(tile: Tile) -> float:
        panels = blocks_of(columns, tile.vectors * processor.lanes)
        return panels * max(tile.rows * tile.vectors, tile.rows + tile.vectors) / tile.rows

    return min((Tile(*tile) for tile in processor.tiles), key=cost)


def tiling_of(kernel: Kernel, processor: InstructionSet) -> Tiling:
    all_rows, product = prod(kernel.rows), kernel.product
    step = _step(kernel, processor)
    if product is None:
        depths = (node.window[0] for node in kernel.nodes if node.kind == "dot")
        tile, columns, words = Tile(1, 0), _TASK_ELEMENTS, max(depths, default=1)
    else:
        is_scaled, words = product.kind == "scaled", blocks_of(kernel.column_bytes, WORD)
        tile = Tile(processor.scaled_rows, SCALED_VECTORS) if is_scaled else tile_for(kernel.columns, processor)
        # As many columns as keep their weights in half of the first cache.
        least = lcm(step, kernel.panel)
        columns = max(_TASK_ELEMENTS // words // least, 1) * least
        columns = min(columns, _TASK_ELEMENTS // tile.rows // least * least)
    if kernel.reduces or kernel.columns < 2 * columns:
        columns = kernel.columns
    most_tiles = max(min(_TASK_ELEMENTS, _TASK_PRODUCTS * processor.lanes // words) // (columns * tile.rows), 1)
    tiles = blocks_of(all_rows, tile.rows)
    rows = blocks_of(tiles, blocks_of(tiles, most_tiles)) * tile.rows
    blocks = (prod(kernel.batch), blocks_of(all_rows, rows), kernel.columns // columns)
    # A thread then reads only its share of the weights, and each once.
    has_many_weights = kernel.columns > all_rows or 2 * WORD * words * kernel.columns > SECOND_CACHE
    return Tiling(tile, step, rows, columns, blocks, rows_first=product is not None and has_many_weights)


def _step(kernel: Kernel, processor: InstructionSet) -> int:
    """The power of two that repeats the least work at the end of a row. A step itself costs half a vector."""
    widths = [
        1 << bits for bits in range((_STEP_VECTORS * processor.lanes).bit_length()) if 1 << bits <= kernel.columns
    ]
    return min(widths, key=lambda width: blocks_of(kernel.columns, width) * (blocks_of(width, processor.lanes) + 0.5))


def blocks_of(total: int, size: int) -> int:
    return -(-total // size)
