"""Buffers, and values as strided views of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Op, Value, shape_of
from qdq_passes.layers.layouts import Axis, Layout, axes_of, layout_after

VIEWS = (hlo.BroadcastInDimOp, hlo.ReshapeOp, hlo.SliceOp, hlo.TransposeOp)


@dataclass(eq=False)
class Buffer:
    element: ScalarType
    size: int
    """In elements."""
    source: Value | None = None
    """The value that XLA has in it, if no kernel writes it."""
    writer: int = -1
    """The number of the last stage that does."""
    updated: Value | None = None
    """The value of XLA's that it starts as, if kernels write a part of it in place."""

    @property
    def bytes(self) -> int:
        return self.size * self.element.dtype.itemsize


class View(NamedTuple):
    """A tensor in a buffer. Its layout is against the buffer as one dimension, so an axis has a stride in memory."""

    buffer: Buffer
    layout: Layout
    offset: int = 0

    @staticmethod
    def dense(buffer: Buffer, shape: Shape) -> View:
        return View(buffer, strided(shape, dense_strides(shape)))

    @property
    def is_dense(self) -> bool:
        """Whether it is contiguous, in row-major order."""
        return [axis.stride for axis in axes_of(self.layout)] in ([], [1])

    @property
    def distinct_elements(self) -> int:
        return prod(axis.size for axis in axes_of(self.layout) if axis.stride)

    def after(self, op: Op) -> View | None:
        """The result of one of the `VIEWS`; `None` if that takes a copy."""
        shape = shape_of(op.output)
        if isinstance(op, hlo.SliceOp):
            return self.sliced(op.start_indices.data, shape, op.strides.data)
        if isinstance(op, hlo.BroadcastInDimOp):
            kept = dict(zip(op.broadcast_dimensions.data, self.layout, strict=True))
            repeated = strided(shape, [0] * len(shape))
            return self._replace(layout=tuple(kept.get(dim) or axes for dim, axes in enumerate(repeated)))
        layout = layout_after(op, self.layout)
        return None if layout is None else self._replace(layout=layout)

    def sliced(self, starts: Sequence[int], shape: Sequence[int], steps: Sequence[int]) -> View | None:
        layout, offset = [], self.offset
        for axes, start, size, step in zip(self.layout, starts, shape, steps, strict=True):
            if size != prod(axis.size for axis in axes):
                whole, *others = axes_of([axes])
                if others:
                    return None
                offset += start * whole.stride
                (axes,) = strided([size], [step * whole.stride])
            layout.append(axes)
        return View(self.buffer, tuple(layout), offset)


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [prod(shape[dim + 1 :]) for dim in range(len(shape))]


def strided(shape: Sequence[int], strides: Sequence[int]) -> Layout:
    """The layout in memory of a tensor with one stride for each dimension."""
    return tuple(() if size == 1 else (Axis(0, stride, size),) for size, stride in zip(shape, strides, strict=True))


def inside_and_borders(
    padded: View, shape: Shape, source: Shape, lows: Sequence[int], gaps: Sequence[int]
) -> tuple[View, list[View]]:
    """Where a tensor of shape `source` goes in the dense view `padded`, and views that cover all the rest of that."""
    inside = padded.sliced(lows, source, [gap + 1 for gap in gaps])
    assert inside is not None

    def borders() -> Iterator[View]:
        for dim, (low, gap, count) in enumerate(zip(lows, gaps, source, strict=True)):
            inner, end = prod(shape[dim + 1 :]), low + (count - 1) * (gap + 1) + 1
            for start, repeats, length in ((0, 1, low), (low + 1, count - 1, gap), (end, 1, shape[dim] - end)):
                if repeats and length:
                    sizes = (prod(shape[:dim]), repeats, length * inner)
                    layout = strided(sizes, (shape[dim] * inner, (gap + 1) * inner, 1))
                    yield View(padded.buffer, layout, start * inner)

    return inside, list(borders())
