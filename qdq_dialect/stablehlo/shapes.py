"""Shape rules: from valid operand shapes and attributes to the shape of the result. Unknown sizes stay `DYNAMIC`."""

from collections.abc import Sequence

from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.stablehlo.attributes import ConvDimensions, DotDimensions, GatherDimensions, Window

Ints = Sequence[int]


def transpose(shape: Ints, permutation: Ints) -> Shape:
    return tuple([shape[d] for d in permutation])


def slice(shape: Ints, start: Ints, limit: Ints, strides: Ints) -> Shape:
    return tuple(-((low - high) // step) for _, low, high, step in zip(shape, start, limit, strides, strict=True))


def pad(shape: Ints, low: Ints, high: Ints, interior: Ints) -> Shape:
    return tuple(
        DYNAMIC if size == DYNAMIC else before + size + max(size - 1, 0) * between + after
        for size, before, after, between in zip(shape, low, high, interior, strict=True)
    )


def concatenate(shapes: Sequence[Ints], dimension: int) -> Shape:
    return tuple(
        max(sizes) if d != dimension else DYNAMIC if DYNAMIC in sizes else sum(sizes)
        for d, sizes in enumerate(zip(*shapes, strict=True))
    )


def reduce(shape: Ints, dimensions: Ints) -> Shape:
    return tuple([size for d, size in enumerate(shape) if d not in dimensions])


def window(shape: Ints, window_dimensions: Ints, window: Window) -> Shape:
    """The count of windows along each dimension."""

    def dilated(size: int, dilation: int) -> int:
        return (size - 1) * dilation + 1 if size else 0

    def count(d: int) -> int:
        if DYNAMIC in (shape[d], window_dimensions[d]):
            return DYNAMIC
        padded = dilated(shape[d], window.base_dilations[d]) + sum(window.padding[d])
        extent = dilated(window_dimensions[d], window.window_dilations[d])
        return 0 if padded <= 0 or extent > padded else (padded - extent) // window.strides[d] + 1

    return tuple(map(count, range(len(shape))))


_count_windows = window  # the name is also that of an argument below


def dot_general(lhs: Ints, rhs: Ints, dimensions: DotDimensions) -> Shape:
    lhs_batch, rhs_batch, lhs_contracting, rhs_contracting = dimensions
    batch = tuple(max(lhs[i], rhs[j]) for i, j in zip(lhs_batch, rhs_batch, strict=True))
    return batch + reduce(lhs, lhs_batch + lhs_contracting) + reduce(rhs, rhs_batch + rhs_contracting)


def convolution(
    lhs: Ints, rhs: Ints, dimensions: ConvDimensions, window: Window, feature_groups: int = 1, batch_groups: int = 1
) -> Shape:
    image = transpose(lhs, dimensions.input_spatial_dimensions)
    counts = _count_windows(image, transpose(rhs, dimensions.kernel_spatial_dimensions), window)
    sizes = dict(zip(dimensions.output_spatial_dimensions, counts, strict=True))
    batch = lhs[dimensions.input_batch_dimension]
    sizes[dimensions.output_batch_dimension] = DYNAMIC if batch == DYNAMIC else batch // batch_groups
    sizes[dimensions.output_feature_dimension] = rhs[dimensions.kernel_output_feature_dimension]
    return tuple(sizes[d] for d in range(len(lhs)))


def gather(operand: Ints, indices: Ints, dimensions: GatherDimensions, slice_sizes: Ints) -> Shape:
    batch = reduce(indices, (dimensions.index_vector_dim,))
    offsets = reduce(slice_sizes, dimensions.collapsed_slice_dims + dimensions.operand_batching_dims)
    next_batch, next_offset = iter(batch), iter(offsets)
    rank = len(batch) + len(offsets)
    return tuple(next(next_offset if d in dimensions.offset_dims else next_batch) for d in range(rank))
