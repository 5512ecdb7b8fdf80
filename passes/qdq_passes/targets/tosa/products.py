"""Dots and convolutions as TOSA's, which have their channels last and sums of 32 or 48 bits."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from qdq_dialect.builtin.attributes import OpaqueAttr
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import ScalarType, i8, i16, i32
from qdq_dialect.ir import Value, type_of
from qdq_dialect.stablehlo.attributes import DotDimensions, Window
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.targets.tosa.elementwise import as_tensor, rescaled, settled, with_zero_point
from qdq_passes.targets.tosa.graph import Graph
from qdq_passes.targets.tosa.movement import concatenate, cut_along, pad
from qdq_passes.targets.tosa.tensors import Operand, Tensor, bounds_of

i48 = ScalarType.integer(48)
MOST_EXTENT = 8192
"""Of a window, a stride and a padding, at TOSA's level 8K."""
SINGLE_TAP = (1, (0, 0), 1, 1, False)
"""The fields of a window along a dimension that it leaves as it is."""


def window_of(dimensions: Sequence[Sequence[Any]]) -> Window:
    return Window(*zip(*dimensions, strict=True))


class _Factor(NamedTuple):
    value: Value
    zero_point: Value

    @property
    def element(self) -> ScalarType:
        return type_of(self.value).stored


def _in_bytes(graph: Graph, x: Operand) -> _Factor | None:
    low, high = bounds_of(x)
    if not isinstance(x, Tensor):
        zero_point = min(max(0, i8.min - low), i8.max - high)
        if not intervals.fits((min(low, 0) + zero_point, max(high, 0) + zero_point), i8):
            return None
        return _Factor(graph.constant(x.astype(np.int16) + zero_point, i8), graph.constant([zero_point], i8))
    found = with_zero_point(x) or ((settled(x, i8), 0) if intervals.fits(x.bounds, i8) else None)
    return found and _Factor(found[0].whole().viewed(), graph.constant([found[1]], i8))


def _in_halves(graph: Graph, x: Operand) -> _Factor:
    if not intervals.fits(bounds_of(x), i16):
        raise Unfit("TOSA multiplies operands of up to 16 bits")
    value = settled(x, i16).whole().viewed() if isinstance(x, Tensor) else graph.constant(x, i16)
    return _Factor(value, graph.constant([0], i16))


def _in_32_bits(graph: Graph, total: Value) -> Tensor:
    return Tensor.of(graph, rescaled(graph, total, i32, [2**14], [14]) if type_of(total).stored is i48 else total)


def dot(graph: Graph, lhs: Operand, rhs: Operand, dimensions: DotDimensions) -> Tensor:
    """A dense layer is a convolution of one tap, which has a bias and whose weights Vela compresses."""
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = dimensions
    rows, columns = (
        [dim for dim in range(len(x.shape)) if dim not in (*batch, *summed)]
        for x, batch, summed in ((lhs, lhs_batch, lhs_summed), (rhs, rhs_batch, rhs_summed))
    )
    if not isinstance(lhs, Tensor) and not lhs_batch:
        swapped = dot(graph, as_tensor(graph, rhs), lhs, DotDimensions((), (), rhs_summed, lhs_summed))
        return swapped.transpose([*range(len(columns), len(columns) + len(rows)), *range(len(columns))])
    shape = [*(lhs.shape[dim] for dim in (*lhs_batch, *rows)), *(rhs.shape[dim] for dim in columns)]
    a = _grouped(lhs, lhs_batch, rows, lhs_summed)
    if not isinstance(rhs, Tensor) and not lhs_batch and _in_bytes(graph, rhs):
        kernel = _grouped(rhs, columns, (), (), rhs_summed)
        window = window_of([SINGLE_TAP] * 2)
        return convolve(as_tensor(graph, a).reshape([1, 1, *a.shape[1:]]), kernel, window).reshape(shape)
    b = _grouped(rhs, rhs_batch, rhs_summed, columns)
    x, y = _in_bytes(graph, a), _in_bytes(graph, b)
    if x is None or y is None:
        x, y = _in_halves(graph, a), _in_halves(graph, b)
    operands, wide = [x.value, y.value, x.zero_point, y.zero_point], i32 if x.element is i8 else i48
    return _in_32_bits(graph, graph.op("matmul", operands, (*a.shape[:2], b.shape[2]), wide)).reshape(shape)


def _grouped(x: Operand, *groups: Sequence[int]) -> Operand:
    """With one dimension for each group."""
    sizes = [prod(x.shape[dim] for dim in group) for group in groups]
    return x.transpose([dim for group in groups for dim in group]).reshape(sizes)


def convolve(image: Tensor, kernel: Operand, window: Window, groups: int = 1) -> Tensor:
    """`image` is (batch, space, channels), and `kernel` is (outputs, space, inputs) and not reversed."""
    graph, rank, outputs = image.graph, len(image.shape), kernel.shape[0]
    if rank < 4:
        window = window_of([SINGLE_TAP, *zip(*window, strict=True)])
        image, kernel = (
            image.reshape([image.shape[0], 1, *image.shape[1:]]),
            kernel.reshape([outputs, 1, *kernel.shape[1:]]),
        )
        flat = convolve(image, kernel, window, groups)
        return flat.reshape([flat.shape[0], *flat.shape[2:]])
    if rank > 5:
        raise Unfit("TOSA convolves over three dimensions at most")
    is_depthwise = groups > 1 and kernel.shape[-1] == 1 and rank == 4
    if groups > 1 and not is_depthwise:
        parts = [convolve(*_group(image, kernel, index, groups), window) for index in range(groups)]
        return concatenate(graph, parts, rank - 1, i32)
    taps = kernel.shape[1:-1]
    is_dilated = max(window.base_dilations) > 1
    if is_dilated and rank == 4 and not is_depthwise and _is_transposed(window) and not isinstance(kernel, Tensor):
        return _transposed(image, kernel, window)

    image, padding, sizes = fitted_to_windows(image, taps, window, 0)
    name = "depthwise_conv2d" if is_depthwise else f"conv{rank - 2}d"
    if is_depthwise:
        kernel = kernel.transpose([1, 2, 3, 0]).reshape([*taps, groups, outputs // groups])
    properties = {"pad": padding, "stride": window.strides, "dilation": window.window_dilations}
    return _convolution(name, image, kernel, (image.shape[0], *sizes, outputs), properties)


def _group(image: Tensor, kernel: Operand, index: int, groups: int) -> tuple[Tensor, Operand]:
    inputs, outputs = kernel.shape[-1], kernel.shape[0] // groups
    first, last = index * outputs, (index + 1) * outputs
    own = cut_along(kernel, 0, first, last) if isinstance(kernel, Tensor) else kernel[first:last]
    return cut_along(image, len(image.shape) - 1, index * inputs, (index + 1) * inputs), own


def fitted_to_windows(image: Tensor, taps: Shape, window: Window, fill: int) -> tuple[Tensor, list[int], list[int]]:
    """The image, the padding that is left to TOSA's op, and the number of windows along each spatial dimension.

    TOSA's padding is never negative, and its last window must end with the image.
    """
    low, high, padding, counts = [0], [0], list[int](), []
    for size, tap, (stride, (first, last), holes, step, _) in zip(
        image.shape[1:], taps, zip(*window, strict=True), strict=False
    ):
        extent = (tap - 1) * step + 1
        steps, unused = divmod((size - 1) * holes + 1 + first + last - extent, stride)
        if max(tap * step, stride, first, last) > MOST_EXTENT:
            raise Unfit(f"TOSA's windows, strides and paddings reach {MOST_EXTENT:,} at most")
        last -= unused
        is_explicit = min(first, last) <= -size  # all that is left is padding
        own = [0 if is_explicit else max(edge, 0) for edge in (first, last)]
        low, high, padding = [*low, first - own[0]], [*high, last - own[1]], padding + own
        counts.append(steps + 1)
    return (
        pad(image, fill, [*low, 0], [*high, 0], [0, *(holes - 1 for holes in window.base_dilations)]),
        padding,
        counts,
    )


def _is_transposed(window: Window) -> bool:
    return max(*window.strides, *window.window_dilations) == 1 and min(map(min, window.padding)) >= 0


def _transposed(image: Tensor, kernel: Any, window: Window) -> Tensor:
    edges = [[edge - tap + 1 for edge in pair] for pair, tap in zip(window.padding, kernel.shape[1:], strict=False)]
    steps = zip(image.shape[1:], window.base_dilations, edges, kernel.shape[1:], strict=False)
    sizes = [(size - 1) * stride + sum(pair) + tap for size, stride, pair, tap in steps]
    properties = {"out_pad": [*edges[0], *edges[1]], "stride": window.base_dilations}
    shape = (image.shape[0], *sizes, kernel.shape[0])
    return _convolution("transpose_conv2d", image, kernel[:, ::-1, ::-1], shape, properties)


def _convolution(name: str, image: Tensor, kernel: Operand, shape: Shape, properties: dict[str, Any]) -> Tensor:
    graph = image.graph
    x, weights = _in_bytes(graph, image) or _in_halves(graph, image), _in_bytes(graph, kernel)
    if weights is None:
        raise Unfit("TOSA convolves with weights of 8 bits")
    wide = i32 if x.element is i8 else i48
    operands = [x.value, weights.value, graph.constant(np.zeros(shape[-1]), wide), x.zero_point, weights.zero_point]
    lists = {key: tuple(value) for key, value in properties.items()}
    return _in_32_bits(graph, graph.op(name, operands, shape, wide, acc_type=OpaqueAttr(str(wide)), **lists))
