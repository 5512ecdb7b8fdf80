"""Ways to multiply two tensors as a dot or convolution does. Each gives the same integers."""

from collections.abc import Sequence
from functools import reduce
from itertools import product as cartesian_product
from math import prod
from operator import add

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType, i64
from qdq_dialect.ir import Op, shape_of
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.attributes import ConvDimensions, ConvDimensionsAttr, DotDimensions
from qdq_passes.analysis import budgets
from qdq_passes.rewriting import Expr


def direct(product: Op, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """Multiply with a dot or a convolution, as the source does."""
    if isinstance(product, hlo.ConvolutionOp):
        return _convolve(product, lhs, rhs, padding, wide)
    assert isinstance(product, hlo.DotGeneralOp | hlo.DotOp)
    return lhs.build.dot(lhs, rhs, product.dimensions, wide, None if wide.is_integer else product.precision_config)


def _convolve(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    build, window, dims = lhs.build, op.window, op.dimension_numbers.data
    groups = op.feature_group_count.data, op.batch_group_count.data
    rhs = _unreversed(op, rhs)
    window = window._replace(reversal=(False,) * len(window.reversal))
    if build.channels_last:
        (lhs, rhs), dims = _to_channels_last(op, lhs, rhs), _channels_last_dimensions(lhs.rank)
    is_empty = 0 in shape_of(op.output)  # its padding may cut off more than there is, which `pad` refuses
    if padding and not is_empty:  # the op itself pads only with zeros
        lhs = _padded(op, lhs, padding, dims.input_spatial_dimensions)
        window = window._replace(padding=((0, 0),) * len(window.padding), base_dilations=(1,) * len(window.padding))
    if is_depthwise(op) and wide.is_integer:  # the narrow form is one that docs/numerics.md lists as unsafe
        lhs, rhs = lhs.to(wide), rhs.to(wide)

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
    return _to_output_layout(op, result) if build.channels_last else result


def is_depthwise(op: hlo.ConvolutionOp) -> bool:
    """Whether there are groups, each of one input channel."""
    channels = shape_of(op.rhs)[op.dimension_numbers.data.kernel_input_feature_dimension]
    return op.feature_group_count.data > 1 and channels == 1


def taps(op: hlo.ConvolutionOp) -> int:
    """The number of positions in the kernel's window."""
    return prod(shape_of(op.rhs)[dim] for dim in op.dimension_numbers.data.kernel_spatial_dimensions)


def _unreversed(op: hlo.ConvolutionOp, rhs: Expr) -> Expr:
    spatial = op.dimension_numbers.data.kernel_spatial_dimensions
    return rhs.reverse([dim for dim, is_reversed in zip(spatial, op.window.reversal, strict=True) if is_reversed])


def _padded(op: hlo.ConvolutionOp, lhs: Expr, fill: int, spatial: Sequence[int]) -> Expr:
    """`lhs` with the padding and the holes of dilation written out. They stand for real zero, which is `fill`."""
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
    """Why `im2col_matmul` and `shifted_multiply_adds`, which slice the image once for each tap, do not apply."""
    if not isinstance(product, hlo.ConvolutionOp):
        return "it is not a convolution"
    if any(size <= 0 for value in (*product.inputs, product.output) for size in shape_of(value)):
        return "a size is dynamic or zero"
    if product.batch_group_count.data > 1:
        return "the batch is in groups"
    return f"{taps(product)} taps would be too many slices" if taps(product) > budgets.SLICED_TAPS else None


def im2col_matmul(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """Multiply by im2col: one row for each window, and one matmul. For a convolution without groups."""
    build, (patches, kernel) = lhs.build, _image_and_kernel(op, lhs, rhs, padding)
    # An axis at a time, the last first: fewer slices, and each later one copies longer runs.
    for axis in reversed(range(kernel.rank - 2)):
        seen = [_seen_by(op, patches, axis, tap) for tap in range(kernel.shape[axis])]
        patches = build.concatenate(seen, patches.rank - 1)
    *windows, depth = patches.shape
    channels = kernel.shape[-1]
    rows, columns = patches.reshape([prod(windows), depth]), kernel.reshape([depth, channels])
    if prod(windows) < channels:  # packing the weights is then much of the time, and is quickest with the depth last
        result = build.dot(rows, columns.transpose([1, 0]), DotDimensions((), (), (1,), (1,)), wide)
    else:
        result = build.dot(rows, columns, DotDimensions((), (), (1,), (0,)), wide)
    return _to_output_layout(op, result.reshape([*windows, channels]))


def shifted_multiply_adds(op: hlo.ConvolutionOp, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
    """Multiply as a sum of one elementwise product for each tap. For a depthwise convolution."""
    image, kernel = _image_and_kernel(op, lhs, rhs, padding)
    outputs = kernel.shape[-1]
    multiplier = outputs // image.shape[-1]
    if multiplier > 1:
        # Each input channel is repeated for its outputs. That is done in a vector, since the rank may be at its limit.
        repeated = image.reshape([image.type.size]).broadcast([image.type.size, multiplier], [0])
        image = repeated.reshape([*image.shape[:-1], outputs])

    def term(tap: tuple[int, ...]) -> Expr:
        seen, weights = image, kernel
        for axis, at in enumerate(tap):
            seen, weights = _seen_by(op, seen, axis, at), weights.slice_along(axis, at, at + 1)
        return seen.to(wide) * weights.reshape([outputs]).to(wide).broadcast(seen.shape, [seen.rank - 1])

    return _to_output_layout(op, reduce(add, map(term, cartesian_product(*map(range, kernel.shape[:-2])))))


def sum_by_dot(values: Expr, summed: Sequence[int], wide: ScalarType, columns: int) -> Expr:
    """Sum a tensor of static shape over `summed`, as the first column of its dot with `columns` of ones."""
    build, sizes = values.build, tuple(values.shape[dim] for dim in summed)
    dimensions = DotDimensions((), (), tuple(summed), tuple(range(len(summed))))
    if columns == 1 or not summed:
        return build.dot(values, build.constant(1, values.element, sizes), dimensions, wide)
    ones = build.constant(1, values.element, (prod(sizes), columns))
    kept = [dim for dim in range(values.rank) if dim not in summed]
    if len(summed) > 1:  # as one dimension, so that the ones cannot pass the limit on ranks
        values = values.transpose([*kept, *summed]).reshape([*(values.shape[dim] for dim in kept), prod(sizes)])
        summed = [len(kept)]
    sums = build.dot(values, ones, DotDimensions((), (), tuple(summed), (0,)), wide)
    return sums.slice_along(len(kept), 0, 1).reshape(sums.shape[:-1])


def one_batch_dimension(op: hlo.DotGeneralOp, lhs: Expr, rhs: Expr, wide: ScalarType) -> Expr:
    """Multiply a dot of static shapes as (batch, rows, depth) by (batch, columns, depth)."""
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = op.dimensions

    def flattened(x: Expr, batch: Sequence[int], summed: Sequence[int]) -> Expr:
        free = [dim for dim in range(x.rank) if dim not in (*batch, *summed)]
        sizes = [prod(x.shape[dim] for dim in dims) for dims in (batch, free, summed)]
        return x.transpose([*batch, *free, *summed]).reshape(sizes)

    operands = flattened(lhs, lhs_batch, lhs_summed), flattened(rhs, rhs_batch, rhs_summed)
    result = lhs.build.dot(*operands, DotDimensions((0,), (0,), (2,), (2,)), wide)
    return result.reshape(shapes.dot_general(lhs.shape, rhs.shape, op.dimensions))
