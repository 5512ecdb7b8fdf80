"""What several ops have in common. An op has a trait by inheriting from it, so a trait can be the root of a pattern."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from qdq_dialect.builtin.dense import align
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import Array, i32
from qdq_dialect.ir import Op


class OperandGeometry(NamedTuple):
    """Where the dimensions of one operand of a contraction go."""

    summed: tuple[int, ...]
    input_channels: tuple[int, ...]
    """The summed dimensions, less those that a convolution's window slides along."""
    kept: dict[int, int]
    """The result's dimension for each one that goes there index for index."""
    result_rank: int

    def along_result(self, parameters: Array, axis: int | None) -> Array:
        """Scales or zero points along `axis` of the operand, shaped to broadcast against the result."""
        if axis is None or len(parameters) == 1:
            return parameters.reshape(())
        return align(parameters, [self.kept[axis]], self.result_rank)


class Geometry(NamedTuple):
    """What a dot and a convolution have in common: which dimensions are summed, and where the others go."""

    lhs: OperandGeometry
    rhs: OperandGeometry
    summed_sizes: Shape
    result_shape: Shape

    @property
    def operands(self) -> tuple[OperandGeometry, OperandGeometry]:
        return self.lhs, self.rhs

    @property
    def depth(self) -> int:
        """The most terms in one sum. A size at run time is an i32."""
        return i32.max if DYNAMIC in self.summed_sizes else prod(self.summed_sizes)

    @property
    def multiply_accumulates(self) -> int:
        """The count of products, with a dynamic size counted as one."""
        return abs(prod(self.summed_sizes) * prod(self.result_shape))


class SumsProducts(Op):
    """Each element of the result is a sum of products of elements of the first two operands."""


class Contraction(SumsProducts):
    """A dot or a convolution that its two operands and its properties describe in full."""

    @property
    def geometry(self) -> Geometry:
        raise NotImplementedError


class TakesQuantizedWeights(SumsProducts):
    """The specification gives the op a hybrid form, with a float lhs and a quantized rhs."""
