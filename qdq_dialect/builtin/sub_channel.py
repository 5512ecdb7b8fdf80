"""MLIR's sub-channel `!quant.uniform`. No op of StableHLO takes it: only the casts of `quant` do, and signatures."""

from __future__ import annotations

from typing import Any, Self

from qdq_dialect.builtin.types import DYNAMIC, OpaqueType, Shape
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import i64
from qdq_dialect.quant import QuantizedType


class SubChannelType(OpaqueType):
    """A scale and a zero point for each block. A dimension without a block size is one block."""

    listed: QuantizedType
    """The storage and the expressed type, and all the parameters in row-major order."""
    block_sizes: dict[int, int]
    grid: Shape
    """How many blocks there are along each dimension."""

    def __new__(cls, listed: QuantizedType, block_sizes: tuple[tuple[int, int], ...], grid: Shape) -> Self:
        return super().__new__(cls, listed, block_sizes, grid)

    def _define(self, *fields: Any) -> None:
        self.listed, sizes, self.grid = fields
        self.block_sizes = {}
        for dim, size in sizes:
            if dim < 0:
                raise VerifyError(f"quantized type: the dimension {dim} of a block size is negative")
            if size < 1 or dim in self.block_sizes:
                raise VerifyError(f"quantized type: dimension {dim} may have one block size, which must be positive")
            self.block_sizes[dim] = size
        items = self.listed.spell_pairs()
        for count in reversed(self.grid):
            items = [f"{{{', '.join(items[start : start + count])}}}" for start in range(0, len(items), count)]
        blocks = ", ".join(f"{dim}:{size}" for dim, size in sizes)
        super()._define(f"!quant.uniform<{self.listed.spell_types()}:{{{blocks}}}, {items[0]}>")


class SubChannelTensorType(OpaqueType):
    shape: Shape
    element: SubChannelType

    def __new__(cls, spelling: str, shape: Shape, element: SubChannelType) -> Self:
        return super().__new__(cls, spelling, shape, element)

    def _define(self, *fields: Any) -> None:
        spelling, self.shape, self.element = fields
        super()._define(spelling)

    @property
    def sizes(self) -> Shape:
        """The shape, with each dynamic size that the blocks settle."""
        blocks, grid = self.element.block_sizes, self.element.grid
        return tuple(blocks[dim] * grid[dim] if dim in blocks else size for dim, size in enumerate(self.shape))

    def check_blocks(self) -> None:
        """Check that the blocks tile the shape, with one scale each."""
        blocks, grid, rank = self.element.block_sizes, self.element.grid, len(self.shape)
        if len(grid) != rank or max(blocks, default=0) >= rank:
            raise VerifyError(f"quantized type: its blocks and its scales are not for a tensor of rank {rank}")
        for dim, (declared, covered) in enumerate(zip(self.shape, self.sizes, strict=True)):
            if dim not in blocks and grid[dim] > 1:
                fault = f"dimension {dim} has no block size"
            elif declared not in (DYNAMIC, covered):
                fault = f"they cover {covered} elements along dimension {dim}, not {declared}"
            elif covered > i64.max:
                fault = f"the size of dimension {dim} does not fit in 64 bits"
            else:
                continue
            message = f"scales of shape {list(grid)} do not fit the blocks of the tensor: {fault}"
            raise VerifyError(f"quantized type: {message}")
