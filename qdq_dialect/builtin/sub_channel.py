"""MLIR's sub-channel `!quant.uniform`. No op of StableHLO takes it: only the casts of `quant` do, and signatures."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from qdq_dialect.builtin.types import DYNAMIC, OpaqueType, Shape
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.floats import spell_float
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
        self.block_sizes = dict(sizes)
        if len(self.block_sizes) < len(sizes) or any(dim < 0 or size < 1 for dim, size in sizes):
            raise VerifyError("quantized type: each dimension may have one block size, which must be positive")
        pairs = zip(self.listed.scales.tolist(), self.listed.zero_points.tolist(), strict=True)
        items = [spell_float(scale) + (f":{zero_point}" if zero_point else "") for scale, zero_point in pairs]
        for count in reversed(self.grid):
            items = [f"{{{', '.join(items[start : start + count])}}}" for start in range(0, len(items), count)]
        head = str(self.listed.replace(scales=1.0, zero_points=0, axis=None)).rpartition(",")[0]
        super()._define(f"{head}:{{{', '.join(f'{dim}:{size}' for dim, size in sizes)}}}, {items[0]}>")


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
        blocks, grid, rank = self.element.block_sizes, self.element.grid, len(self.shape)
        if len(grid) != rank or max(blocks, default=0) >= rank:
            raise VerifyError(f"quantized type: its blocks and its scales are not for a tensor of rank {rank}")
        fits = np.isin(self.shape, DYNAMIC) | np.equal(self.shape, self.sizes)
        if not fits.all() or any(count > 1 for dim, count in enumerate(grid) if dim not in blocks):
            raise VerifyError(f"quantized type: scales of shape {list(grid)} do not fit the blocks of the tensor")
