"""The windows that convolutions and poolings slide over a tensor."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.floats import bits_of
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.movement import padded
from qdq_dialect.stablehlo.attributes import Window


def windows(operand: Array, padding_value: Any, sizes: Shape, window: Window, first: int = 0) -> Array:
    """A view with the windowed dimensions, which start at `first`, replaced by positions and then by offsets."""
    end = first + len(sizes)
    before, after = [0] * first, [0] * (operand.ndim - end)
    low, high = ([*before, *(pair[side] for pair in window.padding), *after] for side in (0, 1))
    interior = [*before, *(dilation - 1 for dilation in window.base_dilations), *after]
    # Padding that removes more than there is leaves no window.
    high = [
        max(h, -(lo + n + max(n - 1, 0) * i)) for n, lo, h, i in zip(operand.shape, low, high, interior, strict=True)
    ]
    base = padded(operand, padding_value, low, high, interior)

    spans = [
        (size - 1) * dilation + 1 if size else 0 for size, dilation in zip(sizes, window.window_dilations, strict=True)
    ]
    extents, steps = base.shape[first:end], base.strides[first:end]
    counts = [
        (extent - span) // stride + 1 if extent and extent >= span else 0
        for extent, span, stride in zip(extents, spans, window.strides, strict=True)
    ]
    # A step that is never taken may be too large for NumPy.
    moves = [step * stride if n > 1 else 0 for step, stride, n in zip(steps, window.strides, counts, strict=True)]
    offsets = [step * gap if n > 1 else 0 for step, gap, n in zip(steps, window.window_dilations, sizes, strict=True)]
    shape = (*base.shape[:first], *counts, *sizes, *base.shape[end:])
    strides = (*base.strides[:first], *moves, *offsets, *base.strides[end:])
    # Unsigned integers stand in for the element type, which `as_strided` may not know.
    plain = base if base.dtype.kind in "biufc" and base.dtype.isbuiltin == 1 else bits_of(base)
    return np.asarray(as_strided(plain, shape, strides, writeable=False)).view(base.dtype)
