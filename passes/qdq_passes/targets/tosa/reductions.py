"""Reductions and pooling in TOSA."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import i1, i16, i32
from qdq_dialect.ir import Op, shape_of
from qdq_dialect.stablehlo.attributes import Window
from qdq_passes.analysis import budgets
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.targets.tosa.elementwise import PROPAGATE, settled
from qdq_passes.targets.tosa.movement import axis, cut_along, pad
from qdq_passes.targets.tosa.products import SINGLE_TAP, convolve, fitted_to_windows, window_of
from qdq_passes.targets.tosa.tensors import Tensor, inverse

_ON_INTEGERS: dict[type[Op], str] = {hlo.AddOp: "sum", hlo.MaximumOp: "max", hlo.MinimumOp: "min"}
_ON_BOOLEANS: dict[type[Op], str] = {hlo.AndOp: "all", hlo.MinimumOp: "all", hlo.OrOp: "any", hlo.MaximumOp: "any"}


def reduce_along(x: Tensor, kind: type[Op] | None, dims: Sequence[int]) -> Tensor:
    """Without the initial value."""
    names = _ON_BOOLEANS if x.element is i1 else _ON_INTEGERS
    if kind is None or kind not in names:
        raise Unfit("TOSA reduces only to a sum, a maximum, a minimum, all or any")
    x, name = (settled(x, i32) if kind is hlo.AddOp else x).whole(), names[kind]
    properties = {"nan_mode": PROPAGATE} if name in ("max", "min") else {}
    for dim in (dim for dim in dims if x.shape[dim] > 1):
        shape = tuple(1 if place == x.order[dim] else size for place, size in enumerate(x.split))
        x = x.moved(
            x.graph.like(f"reduce_{name}", x.in_memory(), shape=shape, axis=axis(x, dim), **properties), x.order
        )
    return x.reshape([size for dim, size in enumerate(x.shape) if dim not in dims])


def pool(
    x: Tensor, op: hlo.ReduceWindowOp, kind: type[Op], initial: int, combine: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """Without the initial value, but in the padding. A sum is a convolution with ones, so that it is exact."""
    taps, window, shape = op.window_dimensions.data, op.window, shape_of(op.output)
    steps = list(zip(*window, strict=True))
    spatial = [dim for dim in x.inverse_order if taps[dim] > 1 or steps[dim][:3] != SINGLE_TAP[:3]]
    is_sum = kind is hlo.AddOp and not initial and intervals.fits(x.bounds, i16)
    is_maximum = kind is hlo.MaximumOp and x.element not in (i1, i32) and max(window.window_dilations, default=1) == 1
    if not (0 < len(spatial) <= 2 and (is_sum or is_maximum)):
        return _by_slices(x, taps, window, shape, initial, combine)

    batch = x.inverse_order[: x.order[spatial[0]]]
    channels = [dim for dim in x.inverse_order if dim not in (*batch, *spatial)]
    order, ones = [*batch, *spatial, *channels], [1] * (2 - len(spatial))
    sizes = [prod(x.shape[dim] for dim in batch), *ones, *(x.shape[dim] for dim in spatial)]
    image = x.transpose(order).reshape([*sizes, prod(x.shape[dim] for dim in channels)])
    planar = window_of([SINGLE_TAP] * len(ones) + [steps[dim] for dim in spatial])
    kernel = (*ones, *(taps[dim] for dim in spatial))
    pooled: Tensor | None
    if is_sum:
        pooled = convolve(image, np.ones((image.shape[-1], *kernel, 1), np.int8), planar, image.shape[-1])
    else:
        pooled = _maximum(image, kernel, planar, initial)
        if pooled is None:
            return _by_slices(x, taps, window, shape, initial, combine)
    return pooled.reshape([shape[dim] for dim in order]).transpose(inverse(order))


def _maximum(image: Tensor, taps: Shape, window: Window, initial: int) -> Tensor | None:
    """A `max_pool2d`; `None` if padding with the initial value needs i32, which that op does not take.

    TOSA's padding takes no part, and so stands for the initial value unless a window has nothing else.
    """
    image, padding, counts = fitted_to_windows(image, taps, window, initial)
    if any(edge >= taps[index // 2] for index, edge in enumerate(padding)):
        image, padding = pad(image, initial, [0, *padding[::2], 0], [0, *padding[1::2], 0]), [0] * 4
    if image.element is i32:
        return None
    shape, graph = (image.shape[0], *counts, image.shape[-1]), image.graph
    properties = {"kernel": taps, "stride": window.strides, "pad": tuple(padding), "nan_mode": PROPAGATE}
    return image.moved(graph.like("max_pool2d", image.whole().viewed(), shape=shape, **properties))


def _by_slices(
    x: Tensor, taps: Shape, window: Window, shape: Shape, initial: int, combine: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    if sum(taps) - len(taps) > budgets.SLICED_TAPS:
        raise Unfit("TOSA has no such pooling, and its window would be too many slices")
    low, high = ([pair[side] for pair in window.padding] for side in (0, 1))
    x = pad(x, initial, low, high, [step - 1 for step in window.base_dilations])
    for dim, (size, stride) in enumerate(zip(shape, window.strides, strict=True)):
        starts = range(0, taps[dim] * window.window_dilations[dim], window.window_dilations[dim])
        x = reduce(combine, [cut_along(x, dim, start, start + (size - 1) * stride + 1, stride) for start in starts])
    return x
