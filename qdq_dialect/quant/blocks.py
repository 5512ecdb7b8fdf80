"""Tensors that are cut into blocks, each with a scale of its own, and integers that are packed two to a byte."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq_dialect.core.scalars import Array

PACKED_BITS = 4


def split_shape(shape: Sequence[int], block_shape: Sequence[int]) -> tuple[int, ...]:
    """`shape`, with each dimension that has blocks as two: the count of its blocks, and their size."""
    pairs = zip(shape, block_shape, strict=True)
    return tuple(part for size, block in pairs for part in ((size,) if block == 1 else (size // block, block)))


def grid_dims(block_shape: Sequence[int]) -> list[int]:
    """For each dimension, the one of `split_shape` that counts its blocks."""
    return [dim + sum(block > 1 for block in block_shape[:dim]) for dim in range(len(block_shape))]


def within_dims(block_shape: Sequence[int]) -> tuple[int, ...]:
    """The dimensions of `split_shape` that run within a block."""
    return tuple(dim + 1 for dim, block in zip(grid_dims(block_shape), block_shape, strict=True) if block > 1)


def reshaped_blocks(shape: Sequence[int], block_shape: Sequence[int], new: Sequence[int]) -> tuple[int, ...] | None:
    """The same blocks after a reshape to `new`; `None` if they are then no boxes of one shape."""
    runs: list[tuple[bool, int]] = []  # whether a run of dimensions lies within a block, and its size
    for size, block in zip(shape, block_shape, strict=True):
        for is_within, length in ((False, size // block), (True, block)):
            if runs and runs[-1][0] == is_within:
                runs[-1] = is_within, runs[-1][1] * length
            elif length > 1:
                runs.append((is_within, length))
    blocks = []
    for size in reversed(new):
        block, is_counting = 1, False
        while size > 1:
            is_within, length = runs.pop()
            taken = min(size, length)
            if size % taken or length % taken or (is_within and is_counting):
                return None
            if length > taken:
                runs.append((is_within, length // taken))
            size, block, is_counting = size // taken, block * (taken if is_within else 1), not is_within
        blocks.append(block)
    return tuple(reversed(blocks))


def pack(integers: Array) -> Array:
    """Each two neighbours along the last dimension in one byte, the first in its low bits. The sign is kept."""
    low, high = integers[..., 0::2], integers[..., 1::2]
    packed: Array = low & 15
    packed[..., : high.shape[-1]] |= high << PACKED_BITS
    return packed


def unpack(packed: Array, size: int) -> Array:
    """The inverse of `pack`, for rows of `size` integers."""
    pairs = np.empty((*packed.shape[:-1], 2 * packed.shape[-1]), packed.dtype)
    pairs[..., 0::2], pairs[..., 1::2] = (packed << PACKED_BITS) >> PACKED_BITS, packed >> PACKED_BITS
    return pairs[..., :size]
