"""The right side of a product, in the order in which its kernel reads it. That of a constant is a constant."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod
from operator import add

import numpy as np

from qdq.native.kernel import DEPTHWISE_GROUP, WORD, split_window
from qdq_dialect.core.scalars import Array, ScalarType, i16, i32
from qdq_passes.rewriting import Expr


def packed_matrix(rhs: Expr, element: ScalarType, panel: int) -> Expr:
    """From (batch, columns, taps, run) to (batch, panels, words, `panel`), in words of `element`, filled up with 0."""
    group, (batch, columns, taps, run) = WORD // element.dtype.itemsize, rhs.shape
    high = [0, -columns % panel, 0, -run % group]
    shape = [batch, (columns + high[1]) // panel, panel, taps * (run + high[3]) // group]
    if rhs.known is not None:
        words = rhs.build.constant(_with_zeros(rhs, high, element).view(np.int32).reshape(shape), i32)
    else:
        rhs, mask = rhs.pad(0, [0] * 4, [0, 0, 0, high[3]]), (1 << element.bits) - 1
        parts = (rhs.slice_along(3, first, rhs.shape[3], group).to(i32) & mask for first in range(group))
        words = reduce(add, (part << element.bits * place for place, part in enumerate(parts)))
        words = words.pad(0, [0] * 4, [0, high[1], 0, 0]).reshape(shape)
    return words.transpose([0, 1, 3, 2])


def packed_depthwise(kernel: Expr) -> Expr:
    """From (columns, window..., 1) to the form that `DEPTHWISE_GROUP` describes, with the looped taps as one."""
    columns, *window, _ = kernel.shape
    looped, taps = map(prod, split_window(window))
    kernel, high = kernel.reshape([columns, looped, taps]), [-columns % DEPTHWISE_GROUP, 0, taps % 2]
    if kernel.known is None:
        kernel = kernel.to(i16).pad(0, [0] * 3, high)
    else:
        kernel = kernel.build.constant(_with_zeros(kernel, high, i16), i16)
    shape = [kernel.shape[0] // DEPTHWISE_GROUP, 2, DEPTHWISE_GROUP // 2, looped, kernel.shape[2] // 2, 2]
    return kernel.reshape(shape).transpose([3, 4, 1, 0, 2, 5])


def _with_zeros(constant: Expr, more: Sequence[int], element: ScalarType) -> Array:
    array = np.zeros(np.add(constant.shape, more), element.dtype)
    array[tuple(map(slice, constant.shape))] = constant.known
    return array
