"""A tensor of the source as one of TOSA, with steps that are put off until an op needs them.

Reshapes and transposes are put off, so that those between two convolutions cancel and layouts are settled here.
An added number and a clamp are put off too, since TOSA's ops take them as zero points and as saturation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array, ScalarType, i8, i16, i32
from qdq_dialect.ir import Value, shape_of, type_of
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.rewriting.intervals import Interval
from qdq_passes.targets.tosa.graph import MOST_DIMENSIONS, Graph


@dataclass(frozen=True)
class Tensor:
    """`clamp(value + offset, *limits)`, reshaped to `split`, transposed by `order` and broadcast to `shape`."""

    graph: Graph
    value: Value
    split: Shape
    order: tuple[int, ...]
    shape: Shape
    offset: int = 0
    limits: Interval | None = None

    @staticmethod
    def of(graph: Graph, value: Value) -> Tensor:
        shape = shape_of(value)
        return Tensor(graph, value, shape, tuple(range(len(shape))), shape)

    @property
    def element(self) -> ScalarType:
        return type_of(self.value).stored

    @property
    def bounds(self) -> Interval:
        """The least and the greatest element. They may lie beyond i32, though no value of the source does."""
        return self.limits or (self.element.min + self.offset, self.element.max + self.offset)

    @property
    def filler(self) -> int:
        """A number to pad with where any will do. It needs no wider type, and adding the offset does not overflow."""
        return max(self.bounds[0], i32.min)

    @property
    def own_shape(self) -> Shape:
        """Before the broadcast."""
        return tuple(self.split[dim] for dim in self.order)

    @property
    def inverse_order(self) -> list[int]:
        return inverse(self.order)

    def plus(self, number: int) -> Tensor:
        limits = self.limits and intervals.add(self.limits, (number, number))
        return replace(self, offset=self.offset + number, limits=limits)

    def clamped(self, low: int, high: int) -> Tensor:
        """With a clamp, which is put off. Less the offset, its limits always lie within the type of `value`."""
        least, greatest = (min(max(bound, low), high) for bound in self.bounds)
        if (least, greatest) == self.bounds:
            return self
        # A clamp beyond all that the type holds gives one number: the nearest that it does hold, plus the rest.
        nearest = min(max(least - self.offset, self.element.min), self.element.max)
        return replace(self, offset=least - nearest, limits=(least, greatest))

    def computed(self, value: Value) -> Tensor:
        """For a result that is laid out as this tensor's `value` is."""
        return replace(self, value=value, offset=0, limits=None)

    def moved(self, value: Value, order: Sequence[int] | None = None) -> Tensor:
        """For an op that moves or chooses the elements of `value`. Its result is then transposed by `order`."""
        result = replace(Tensor.of(self.graph, value), offset=self.offset, limits=self.limits)
        return result if order is None else result.transpose(order)

    def transpose(self, order: Sequence[int]) -> Tensor:
        return replace(
            self, order=tuple(self.order[dim] for dim in order), shape=tuple(self.shape[dim] for dim in order)
        )

    def reshape(self, shape: Sequence[int]) -> Tensor:
        shape = tuple(shape)
        old, new = ([dim for dim, size in enumerate(sizes) if size != 1] for sizes in (self.shape, shape))
        if [self.shape[dim] for dim in old] != [shape[dim] for dim in new]:
            flat = self.whole().in_order()
            return replace(flat, split=shape, order=tuple(range(len(shape))), shape=shape)
        split, order = [1] * len(shape), list(range(len(shape)))
        for place, index in zip(new, np.argsort([self.order[dim] for dim in old]).tolist(), strict=True):
            split[place], order[new[index]] = self.own_shape[old[index]], place
        return replace(self, split=tuple(split), order=tuple(order), shape=shape)

    def broadcast(self, shape: Shape, dims: Sequence[int]) -> Tensor:
        sizes = dict(zip(dims, self.shape, strict=True))
        aligned = self.transpose(inverse(dims)).reshape([sizes.get(dim, 1) for dim in range(len(shape))])
        return replace(aligned, shape=shape)

    def in_order(self) -> Tensor:
        """With its transpose done."""
        kept = [dim for dim in self.order if self.split[dim] != 1]
        value = self.value
        if kept != sorted(kept) and len(self.split) <= MOST_DIMENSIONS:
            value = self.graph.transpose(self.in_memory(), self.order)
        elif kept != sorted(kept):
            dims = sorted(kept)
            value = self.graph.reshape(value, [self.split[dim] for dim in dims])
            value = self.graph.transpose(value, [dims.index(dim) for dim in kept])
        return replace(self, value=value, split=self.own_shape, order=tuple(range(len(self.shape))))

    def whole(self) -> Tensor:
        """With its broadcast done."""
        if self.own_shape == self.shape:
            return self
        if len(self.shape) > MOST_DIMENSIONS and 1 in self.shape:
            return self.reshape([size for size in self.shape if size != 1]).whole().reshape(self.shape)
        full = tuple(self.shape[dim] for dim in self.inverse_order)
        multiples = self.graph.sizes([size // own for size, own in zip(full, self.split, strict=True)])
        tiled = self.graph.like("tile", self.graph.reshape(self.value, self.split), multiples, shape=full)
        return self.moved(tiled, self.order)

    def viewed(self) -> Value:
        """`value` in `own_shape`."""
        return self.graph.reshape(self.in_order().value, self.own_shape)

    def in_memory(self) -> Value:
        """`value` in the shape `split`, for an op that takes any order of dimensions."""
        return self.graph.reshape(self.value, self.split)

    def beside_value(self, constant: Array) -> Array | None:
        """A constant of this tensor's shape, laid out as `value` is; `None` if it would grow or does not fit there."""
        least, stored = without_repeats(constant).transpose(self.inverse_order), shape_of(self.value)
        if least.size == 1:
            return least.reshape((1,) * len(stored))
        if np.broadcast_shapes(least.shape, self.split) != self.split:
            return None
        moved = without_repeats(np.broadcast_to(least, self.split).reshape(stored))
        return moved if moved.size <= max(least.size, moved.shape[-1]) else None

    def per_channel(self, constant: Array) -> Array | None:
        """A constant as a vector, if it varies only along the last dimension of `value`."""
        moved = self.beside_value(constant)
        return None if moved is None or moved.size not in (1, *moved.shape[-1:]) else moved.ravel()


Operand = Tensor | Array
"""A constant stays an array of its whole shape, which is a view where it repeats."""


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def bounds_of(x: Operand) -> Interval:
    return x.bounds if isinstance(x, Tensor) else intervals.of(without_repeats(x))


def narrowest_for(bounds: Interval) -> ScalarType:
    """The narrowest integer type of TOSA that holds `bounds`."""
    for element in (i8, i16, i32):
        if intervals.fits(bounds, element):
            return element
    raise Unfit("TOSA's integer profile has no number beyond i32")
