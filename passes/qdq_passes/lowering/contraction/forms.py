"""Ways to multiply two tensors as a dot or convolution does. Each gives the same integers."""

from collections.abc import Sequence
from functools import reduce
from itertools import product as combinations
from math import prod
from operator import add

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType, i64
from qdq_dialect.ir import Op, producer, shape_of
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.attributes import ConvDimensions, ConvDimensionsAttr, DotDimensions
from qdq_passes.rewriting import Expr


def direct(product: Op, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """The op itself."""
    if isinstance(product, hlo.ConvolutionOp):
        return _convolve(product, lhs, rhs, padding, wide)
    assert isinstance(product, hlo.DotGeneralOp | hlo.DotOp)
    build, dimensions = lhs.build, product.dimensions
    if not wide.is_integer:
        return build.dot(lhs, rhs, dimensions, wide, product.precision_config)
    if dimensions.lhs_batching_dimensions and all(x.known is None and producer(x.value) for x in (lhs, rhs)):
        # As in attention. IREE would fuse the packing into the softmax's reductions, and overrun its stack.
        return build.dot(lhs.barrier(), rhs.barrier(), dimensions, wide).barrier()
    return build.dot(lhs, rhs, dimensions, wide)


def _convolve(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    build, window = lhs.build, op.window
    groups = op.feature_group_count.data, op.batch_group_count.data
    rhs = _unreversed(op, rhs)
    window = window._replace(reversal=(False,) * len(window.reversal))
    # With other layouts XLA's integer convolution is a hundred times slower, and IREE mixes up spatial dimensions.
    (lhs, rhs), dims = _to_channels_last(op, lhs, rhs), _channels_last_dimensions(lhs.rank)
    is_empty = 0 in shape_of(op.output)  # its padding may cut off more than there is, which `pad` refuses
    if padding and not is_empty and (padded := _padded(op, lhs, padding, dims.input_spatial_dimensions)) is not lhs:
        # IREE would fuse what made `lhs`, the pad and the convolution into one kernel, past its stack limit.
        lhs = padded.barrier()
        window = window._replace(padding=((0, 0),) * len(window.padding), base_dilations=(1,) * len(window.padding))
    if is_depthwise(op) and wide.is_integer:
        # IREE miscomputes a narrow depthwise convolution, even behind a convert.
        lhs, rhs = lhs.to(wide).barrier(), rhs.to(wide).barrier()

    def unless_all(values: tuple[int, ...], default: int) -> tuple[int, ...] | None:
        return None if all(value == default for value in values) else values

    result = build.make(
        hlo.ConvolutionOp,
        [lhs, rhs],
        TensorType(shapes.convolution(lhs.shape, rhs.shape, dims, window, *groups), wide),
        dimension_numbers=ConvDimensionsAttr(dims),
        feature_group_count=groups[0],
        batch_group_count=groups[1],
        window_strides=unless_all(window.strides, 1),
        padding=DenseAttr.of(window.padding, i64) if any(map(any, window.padding)) else None,
        lhs_dilation=unless_all(window.base_dilations, 1),
        rhs_dilation=unless_all(window.window_dilations, 1),
        precision_config=op.precision_config if wide.is_float else None,
    )
    return _to_output_layout(op, result)


def is_depthwise(op: hlo.ConvolutionOp) -> bool:
    """Each group has one input channel."""
    channels = shape_of(op.rhs)[op.dimension_numbers.data.kernel_input_feature_dimension]
    return op.feature_group_count.data > 1 and channels == 1


def taps(op: hlo.ConvolutionOp) -> int:
    return prod(shape_of(op.rhs)[dim] for dim in op.dimension_numbers.data.kernel_spatial_dimensions)


def _unreversed(op: hlo.ConvolutionOp, rhs: Expr) -> Expr:
    spatial = op.dimension_numbers.data.kernel_spatial_dimensions
    return rhs.reverse([dim for dim, is_reversed in zip(spatial, op.window.reversal, strict=True) if is_reversed])


def _padded(op: hlo.ConvolutionOp, lhs: Expr, fill: int, spatial: Sequence[int]) -> Expr:
    """Padding and the holes of dilation stand for real zero, so they hold the zero point."""
    low, high, interior = ([0] * lhs.rank for _ in range(3))
    window = op.window
    for dim, edges, dilation in zip(spatial, window.padding, window.base_dilations, strict=True):
        (low[dim], high[dim]), interior[dim] = edges, dilation - 1
    return lhs.pad(fill, low, high, interior)


def _to_channels_last(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr) -> tuple[Expr, Expr]:
    """The input as (batch, space, feature), and the kernel as (space, input, output)."""
    batch, feature, spatial, kernel_in, kernel_out, kernel_spatial = op.dimension_numbers.data[:6]
    return lhs.transpose([batch, *spatial, feature]), rhs.transpose([*kernel_spatial, kernel_in, kernel_out])


def _channels_last_dimensions(rank: int) -> ConvDimensions:
    space = tuple(range(1, rank - 1))
    return ConvDimensions(0, rank - 1, space, rank - 2, rank - 1, tuple(range(rank - 2)), 0, rank - 1, space)


def _image_and_kernel(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int) -> tuple[Expr, Expr]:
    image, kernel = _to_channels_last(op, lhs, _unreversed(op, rhs))
    return _padded(op, image, padding, range(1, lhs.rank - 1)), kernel


def _to_output_layout(op: hlo.ConvolutionOp, result: Expr) -> Expr:
    batch, feature, spatial = op.dimension_numbers.data[6:]
    order = [batch, *spatial, feature]
    return result.transpose([order.index(dim) for dim in range(result.rank)])


def _seen_by(op: hlo.ConvolutionOp, image: Expr, axis: int, tap: int) -> Expr:
    """Along one spatial axis, the elements of the image that one tap of the kernel meets."""
    window, size = op.window, shape_of(op.output)[op.dimension_numbers.data.output_spatial_dimensions[axis]]
    first, stride = tap * window.window_dilations[axis], window.strides[axis]
    return image.slice_along(axis + 1, first, first + (size - 1) * stride + 1, stride)


def why_not_sliced(product: Op) -> str | None:
    """The two forms below slice the image, once for each tap."""
    if not isinstance(product, hlo.ConvolutionOp):
        return "it is not a convolution"
    if any(size <= 0 for value in (*product.inputs, product.output) for size in shape_of(value)):
        return "a size is dynamic or zero"
    if product.batch_group_count.data > 1:
        return "the batch is in groups"
    return f"{taps(product)} taps would be too many slices" if taps(product) > 128 else None


def patches_and_dot(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """One row for each window, and one matrix product. For a convolution without groups."""
    build, (patches, kernel) = lhs.build, _image_and_kernel(op, lhs, rhs, padding)
    # An axis at a time, the last first: fewer slices, and each later one copies longer runs.
    for axis in reversed(range(kernel.rank - 2)):
        seen = [_seen_by(op, patches, axis, tap) for tap in range(kernel.shape[axis])]
        patches = build.concatenate(seen, patches.rank - 1)
    *places, depth = patches.shape
    rows, columns = patches.reshape([prod(places), depth]), kernel.reshape([depth, kernel.shape[-1]])
    # With few rows, packing the weights is much of the time, and that is quickest with the depth last.
    summed = int(prod(places) < kernel.shape[-1])
    result = build.dot(rows, columns.transpose([summed, 1 - summed]), DotDimensions((), (), (1,), (summed,)), wide)
    return _to_output_layout(op, result.reshape([*places, kernel.shape[-1]]))


def shifted_multiply_adds(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """One elementwise product for each tap. For a depthwise convolution."""
    image, kernel = _image_and_kernel(op, lhs, rhs, padding)
    outputs = kernel.shape[-1]
    if (copies := outputs // image.shape[-1]) > 1:
        image = image.broadcast([*image.shape, copies], range(image.rank)).reshape([*image.shape[:-1], outputs])

    def term(tap: tuple[int, ...]) -> Expr:
        seen, weights = image, kernel
        for axis, at in enumerate(tap):
            seen, weights = _seen_by(op, seen, axis, at), weights.slice_along(axis, at, at + 1)
        return seen.to(wide) * weights.reshape([outputs]).to(wide).broadcast(seen.shape, [seen.rank - 1])

    return _to_output_layout(op, reduce(add, map(term, combinations(*map(range, kernel.shape[:-2])))))


def one_batch_dimension(op: hlo.DotGeneralOp, lhs: Expr, rhs: Expr, wide: ScalarType) -> Expr:
    """A dot of static shapes as (batch, rows, depth) by (batch, columns, depth)."""
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = op.dimensions

    def flattened(x: Expr, batch: Sequence[int], summed: Sequence[int]) -> Expr:
        free = [dim for dim in range(x.rank) if dim not in (*batch, *summed)]
        sizes = [prod(x.shape[dim] for dim in dims) for dims in (batch, free, summed)]
        return x.transpose([*batch, *free, *summed]).reshape(sizes)

    operands = flattened(lhs, lhs_batch, lhs_summed), flattened(rhs, rhs_batch, rhs_summed)
    result = lhs.build.dot(*operands, DotDimensions((0,), (0,), (2,), (2,)), wide)
    return result.reshape(shapes.dot_general(lhs.shape, rhs.shape, op.dimensions))
