"""What a dot and a convolution have in common: which dimensions are summed, and where the others go."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import Array, i32, i64
from qdq_dialect.ir import Op, shape_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.operands import centered_magnitude
from qdq_passes.rewriting.expression import align

PRODUCTS = (hlo.DotGeneralOp, hlo.DotOp, hlo.ConvolutionOp)


class Side(NamedTuple):
    """One operand of a product."""

    summed: tuple[int, ...]
    kept: dict[int, int]
    """The result's dimension for each one that goes there index for index."""
    result_rank: int

    def along_result(self, parameters: Array, axis: int | None) -> Array:
        """Scales or zero points, shaped to broadcast against the result."""
        if axis is None or len(parameters) == 1:
            return parameters.reshape(())
        return align(parameters, [self.kept[axis]], self.result_rank)


def sides(product: Op) -> tuple[Side, Side]:
    lhs_rank, rhs_rank, rank = (len(shape_of(value)) for value in (*product.inputs, product.output))
    if isinstance(product, hlo.ConvolutionOp):
        dims = product.dimension_numbers.data
        summed = (dims.kernel_input_feature_dimension, *dims.kernel_spatial_dimensions)
        return Side((), {}, rank), Side(
            summed, {dims.kernel_output_feature_dimension: dims.output_feature_dimension}, rank
        )
    assert isinstance(product, hlo.DotGeneralOp | hlo.DotOp)
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = product.dimensions

    def side(operand_rank: int, batch: tuple[int, ...], summed: tuple[int, ...], first_free: int) -> Side:
        free = [dim for dim in range(operand_rank) if dim not in batch + summed]
        places = {dim: i for i, dim in enumerate(batch)} | {dim: first_free + i for i, dim in enumerate(free)}
        return Side(summed, dict(sorted(places.items())), rank)

    return side(lhs_rank, lhs_batch, lhs_summed, len(lhs_batch)), side(
        rhs_rank, rhs_batch, rhs_summed, lhs_rank - len(lhs_summed)
    )


def _summed_sizes(product: Op) -> list[int]:
    lhs, rhs = map(shape_of, product.inputs)
    if isinstance(product, hlo.ConvolutionOp):
        dims = product.dimension_numbers.data
        return [size for dim, size in enumerate(rhs) if dim != dims.kernel_output_feature_dimension]
    assert isinstance(product, hlo.DotGeneralOp | hlo.DotOp)
    return [max(lhs[i], rhs[j]) for i, j in zip(*product.dimensions[2:], strict=True)]


def depth(product: Op) -> int:
    """The most terms in one sum. A size at run time is an i32."""
    sizes = _summed_sizes(product)
    return i32.max if DYNAMIC in sizes else prod(sizes)


def multiply_accumulates(product: Op) -> int:
    """A dynamic size counts as one."""
    return abs(prod(_summed_sizes(product)) * prod(shape_of(product.output)))


def refusal(product: Op, lhs: TensorType, rhs: TensorType) -> str | None:
    """Why the scales cannot be taken out of `product`, with operands of these types; `None` if they can."""
    bound, count = depth(product), 0
    for name, element, side in zip(("lhs", "rhs"), (lhs.element, rhs.element), sides(product), strict=True):
        if isinstance(element, QuantizedType):
            if len(element.scales) > 1 and element.axis not in side.kept:
                return f"the scale of the {name} varies along dimension {element.axis}, which is summed over"
            bound, count = bound * centered_magnitude(element), count + 1
        elif not element.is_float:
            return f"the {name} is {element}, which is neither quantized nor a float"
    if not count:
        return "neither operand is quantized"
    return "the sum may not fit i64" if count == 2 and bound > i64.max else None
