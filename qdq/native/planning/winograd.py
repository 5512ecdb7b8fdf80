"""A 3x3 convolution by Winograd's F(4x4, 3x3): 36 products for 16 results, where the direct form has 144.

Along one axis, four results are `A (G w * B x)`. Here `G` is whole, and its denominators of 24 have moved to `A`.
Both operands then fit 16 bits, and all is exact modulo 2^32. There 3 has an inverse, so only the 8 of each axis is left
over: the result is 64 times the sum, which must fit 32 bits.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from qdq.native.codegen.tiling import blocks_of
from qdq_dialect.core.scalars import Array, i16, i32
from qdq_passes.rewriting import Expr

_POINTS = np.array([0, 1, -1, 2, -2])
_B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_G = np.vstack([np.vander(_POINTS, 3, increasing=True), [0, 0, 1]])
_A = np.vstack([np.vander(_POINTS, 4, increasing=True), [0, 0, 0, 1]]).T * [6, -4, -4, 1, 1, 24] * pow(3, -1, 2**32)
_RESULTS, _INPUTS = 4, 6
_EXCESS_BITS = 6
_MOST_BYTES = 4 << 20
"""The products go through memory, so they should stay in the last cache."""


def pays(shape: tuple[int, ...], kernel: Array) -> bool:
    """For a result of `shape` and a `kernel` of bytes, both with their channels last, on a processor without VNNI."""
    (count, height, width, outputs), inputs = shape, kernel.shape[-1]
    products = _INPUTS**2 * count * blocks_of(height, _RESULTS) * blocks_of(width, _RESULTS)
    if 128 * np.abs(kernel.astype(i16.dtype)).sum((1, 2, 3)).max() << _EXCESS_BITS > i32.max:
        return False
    # In cycles of AVX2: 30 products of bytes a cycle, or 24 of halves; the two transforms; and weights from memory.
    direct = count * height * width * kernel.size / 30
    transformed = products * (inputs * outputs / 24 + 0.5 * inputs + 1.2 * outputs) + 2 * 4 * kernel.size / 4
    return bool(transformed < direct and 4 * products * outputs <= _MOST_BYTES)


def more_padding(shape: tuple[int, ...]) -> list[int]:
    """What makes whole tiles of the image."""
    return [0, -shape[1] % _RESULTS, -shape[2] % _RESULTS, 0]


def convolve(image: Expr, kernel: Array, shape: tuple[int, ...], multiply: Callable[[Expr, Expr], Expr]) -> Expr:
    """`image` is padded halves. `multiply` takes (6, 6, rows..., depth) and (6, 6, columns, depth)."""
    count, height, width, outputs = shape
    rows, columns = blocks_of(height, _RESULTS), blocks_of(width, _RESULTS)
    weights = np.einsum("ap,bq,opqi->aboi", _G.astype(np.float32), _G.astype(np.float32), kernel, optimize=True)
    for dim, tiles in ((2, columns), (2, rows)):
        ends = range((tiles - 1) * _RESULTS + 1, (tiles - 1) * _RESULTS + 1 + _INPUTS)
        image = _combined(_B, [image.slice_along(dim, first, end, _RESULTS) for first, end in enumerate(ends)])
    sums = multiply(image, image.build.constant(weights.astype(i16.dtype), i16))
    for dim in (0, 1):
        parts = [sums.slice_along(dim, index, index + 1) for index in range(_INPUTS)]
        sums = _combined(_A, [part.reshape([*sums.shape[:dim], *sums.shape[dim + 1 :]]) for part in parts])
    sums = (sums >> _EXCESS_BITS).transpose([2, 3, 1, 4, 0, 5])
    return sums.reshape([count, rows * _RESULTS, columns * _RESULTS, outputs]).slice([0] * 4, shape)


def _combined(matrix: Array, parts: list[Expr]) -> Expr:
    """The sums of `parts` with each row of `matrix` as their factors, along a new first dimension."""
    shape, terms = (len(matrix), *parts[0].shape), []
    for part, factors in zip(parts, matrix.T, strict=True):
        terms.append(part.broadcast(shape, range(1, len(shape))) * factors.reshape(-1, *(1,) * part.rank))
    total: Expr = reduce(add, terms)
    return total
