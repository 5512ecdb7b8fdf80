"""Other forms for the ops that torch-mlir refuses, or converts to other values. Each may answer `NotImplemented`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.nn.functional import pad
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

aten = torch.ops.aten
Sizes = Sequence[int]


def decompositions() -> dict[Any, Callable[..., Any]]:
    """torch-mlir's own table, with ours over it."""
    table = get_decomposition_table() | get_decompositions([aten.upsample_nearest2d, aten.upsample_nearest3d])
    for rank in (1, 2, 3):
        table[getattr(aten, f"max_pool{rank}d").default] = partial(_max_pool, rank)
    for rank in (2, 3):
        table[getattr(aten, f"avg_pool{rank}d").default] = partial(_average_pool, rank)
    table |= dict.fromkeys([aten.remainder.Scalar, aten.remainder.Tensor], _remainder)
    table |= {aten.cumsum.default: _cumulative_sum, aten.full.default: _full, aten.group_norm.default: _group_norm}
    quantized = torch.ops.quantized_decomposed
    if hasattr(quantized, "quantize_per_channel"):  # whoever has a PT2E model has defined it
        table[quantized.quantize_per_channel.default] = _quantize_per_channel
        table[quantized.dequantize_per_channel.default] = _dequantize_per_channel
    return dict(table)


def _each(rank: int, sizes: Sizes | int) -> list[int]:
    listed = [sizes] if isinstance(sizes, int) else list(sizes)
    return listed * rank if len(listed) == 1 else listed


def _overhang(x: Any, spans: Sizes, strides: Sizes, paddings: Sizes) -> list[int]:
    """How far the last window of `ceil_mode` passes the padding, in the order that `pad` takes."""
    ends = []
    for size, span, stride, padding in zip(x.shape[-len(spans) :], spans, strides, paddings, strict=True):
        last = (size + 2 * padding - span + stride - 1) // stride * stride
        last -= stride if last >= size + padding else 0  # no window starts in the padding
        ends.append(max(last + span - size - 2 * padding, 0))
    return [edge for end in reversed(ends) for edge in (0, end)]


def _max_pool(
    rank: int,
    x: Any,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    dilation: Sizes | int = 1,
    ceil_mode: bool = False,
) -> Any:
    """With `ceil_mode`, torch-mlir shifts the windows."""
    kernel, strides, paddings, dilations = (
        _each(rank, sizes) for sizes in (kernel_size, stride or kernel_size, padding, dilation)
    )
    if ceil_mode:
        spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations, strict=True)]
        lowest = -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
        x = pad(x, _overhang(x, spans, strides, paddings), value=lowest)
    return getattr(aten, f"max_pool{rank}d_with_indices")(x, kernel, strides, paddings, dilations)[0]


def _average_pool(
    rank: int,
    x: Any,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    if not ceil_mode and divisor_override is None:
        return NotImplemented
    kernel, strides, paddings = (_each(rank, sizes) for sizes in (kernel_size, stride or kernel_size, padding))
    overhang = _overhang(x, kernel, strides, paddings) if ceil_mode else []

    def means(values: Any, padded_with: int) -> Any:
        padded = pad(values, [size for size in reversed(paddings) for _ in range(2)], value=padded_with)
        return getattr(aten, f"avg_pool{rank}d")(pad(padded, overhang), kernel, strides)

    if divisor_override is not None:
        return means(x, 0) * (math.prod(kernel) / divisor_override)
    return means(x, 0) / means(x.new_ones((1,) * (x.dim() - rank) + x.shape[-rank:]), int(count_include_pad))


def _remainder(x: Any, other: Any) -> Any:
    """It has the sign of the divisor. torch-mlir's has that of `x`."""
    is_tensor = isinstance(other, torch.Tensor)
    rest = torch.fmod(x, other if is_tensor else torch.scalar_tensor(other, dtype=torch.result_type(x, other)))
    if is_tensor:
        return torch.where((rest != 0) & ((rest < 0) != (other < 0)), rest + other, rest)
    return torch.where(rest < 0 if other > 0 else rest > 0, rest + other, rest)


def _cumulative_sum(x: Any, dim: int, *, dtype: Any = None) -> Any:
    """Of a dynamic shape, as RoBERTa's positions have. A window cannot be dynamic, so this sums under a triangle."""
    if all(isinstance(size, int) for size in x.shape):
        return NotImplemented
    rows, places = x.movedim(dim, -1).unsqueeze(-2), torch.arange(x.shape[dim])
    return torch.where(places[:, None] >= places, rows, 0).sum(-1, dtype=dtype).movedim(-1, dim)


def _full(size: Sizes, fill_value: Any, *, dtype: Any = None, **placement: Any) -> Any:
    """PyTorch's form has strides, which torch-mlir takes only for a static shape."""
    return torch.scalar_tensor(fill_value, dtype=dtype or torch.result_type(fill_value, fill_value)).expand(size)


def _group_norm(x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, *flags: Any) -> Any:
    """PyTorch's form has strides, as in `_full`."""
    if all(isinstance(size, int) for size in x.shape):
        return NotImplemented
    rows = x.reshape(x.shape[0], groups, -1).to(torch.promote_types(x.dtype, torch.float32))
    centered = rows - rows.mean(-1, keepdim=True)
    y = (centered * torch.rsqrt((centered * centered).mean(-1, keepdim=True) + eps)).reshape(x.shape)
    by_channel = [-1] + [1] * (x.dim() - 2)
    y = y if weight is None else y * weight.reshape(by_channel)
    return (y if bias is None else y + bias.reshape(by_channel)).to(x.dtype)


def _along(parameters: Any, axis: int, x: Any) -> Any:
    return parameters.to(torch.float32).reshape([-1 if dim == axis % x.dim() else 1 for dim in range(x.dim())])


def _quantize_per_channel(x: Any, scales: Any, zero_points: Any, axis: int, low: int, high: int, dtype: Any) -> Any:
    steps = torch.round(x.to(torch.float32) * (1 / _along(scales, axis, x))) + _along(zero_points, axis, x)
    return steps.clamp(low, high).to(dtype)


def _dequantize_per_channel(
    x: Any, scales: Any, zero_points: Any, axis: int, *limits: Any, out_dtype: Any = None
) -> Any:
    centered = x.to(torch.float32) if zero_points is None else x.to(torch.float32) - _along(zero_points, axis, x)
    return (centered * _along(scales, axis, x)).to(out_dtype or torch.float32)
