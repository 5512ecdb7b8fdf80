"""Tensor expressions: arithmetic and data movement that build ops.

A constant stays an array until an op needs it, so work on weights is done at compile time, and integer constants
that are added one after another become one. An integer has bounds, so a clamp that cannot bind is left out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Block, Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr
from qdq_dialect.builtin.dense import DenseAttr, align, compact
from qdq_dialect.builtin.types import DYNAMIC, Element, Shape, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Location
from qdq_dialect.core.scalars import Array, ScalarType, i1
from qdq_dialect.ir import Op, Value
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.attributes import ComparisonDirection, DotDimensions
from qdq_passes.rewriting import intervals
from qdq_passes.rewriting.intervals import Interval

AnyOp = TypeVar("AnyOp", bound=Op)
Bound = Callable[[Interval, Interval], tuple[float, float]]


class Cursor(NamedTuple):
    """Where a builder inserts ops, and the location that it gives them."""

    block: Block | None
    before: Op | None
    location: Location


class ExprBuilder(Protocol):
    """The part of `Builder` that expressions, and code that has only an expression, build with."""

    cursor: Cursor
    channels_last: bool

    def op(
        self,
        kind: type[AnyOp],
        operands: Sequence[Expr | Value],
        result_types: Sequence[Type],
        regions: Sequence[Region] = (),
        **properties: Any,
    ) -> AnyOp: ...
    def make(self, kind: type[Op], operands: Sequence[Expr | Value], type: TensorType, **properties: Any) -> Expr: ...
    def expr(self, source: Expr | Value) -> Expr: ...
    def constant(self, values: ArrayLike, element: ScalarType, shape: Shape | None = None) -> Expr: ...
    def materialize(self, array: Array, type: TensorType, data: DenseAttr | None, is_shared: bool) -> Value: ...
    def sizes(self, source: Expr) -> Value: ...
    def resize_like(self, source: Expr, model: Expr) -> Expr: ...
    def concatenate(self, parts: Sequence[Expr], dimension: int) -> Expr: ...
    def select(self, condition: Expr, on_true: Expr | ArrayLike, on_false: Expr | ArrayLike) -> Expr: ...
    def dot(
        self, lhs: Expr, rhs: Expr, dimensions: DotDimensions, element: ScalarType, precision: ArrayAttr | None = None
    ) -> Expr: ...
    def reducer(self, kind: type[Op], element: Element) -> Region: ...


class Expr:
    """A tensor. The other side of an operator is an expression of the same type, a number, or an array to broadcast."""

    __slots__ = (
        "_bounds",
        "_data",
        "_defined_at",
        "_sum",
        "_value",
        "build",
        "element",
        "known",
        "shape_identity",
        "type",
    )
    __array_ufunc__ = None  # so that `array * expr` comes here

    def __init__(
        self,
        build: ExprBuilder,
        type: TensorType,
        value: Value | None = None,
        known: Array | None = None,
        data: DenseAttr | None = None,
    ) -> None:
        self.build, self.type = build, type
        self.element: ScalarType = getattr(type, "stored", i1)  # a token or a tuple only passes through
        self.known = known
        """The elements of a constant, with size one along each dimension where they only repeat."""
        self._value, self._data, self._defined_at = value, data, build.cursor
        self._bounds: Interval | None = None
        self._sum: tuple[Expr, Array] | None = None
        """A tensor and an integer constant that have yet to be added."""
        self.shape_identity: object = value or type
        """The same object for expressions that are known to have one shape at run time."""

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def rank(self) -> int:
        return self.type.rank

    @property
    def value(self) -> Value:
        """The tensor in the IR. A constant, or the add of one, is built now if it was put off."""
        if self._value is None:
            # What was put off goes where it was defined, which is above all of its uses.
            build = self.build
            here, build.cursor = build.cursor, self._defined_at
            if self._sum is None:
                assert self.known is not None
                self._value = build.materialize(self.known, self.type, self._data, is_shared=here is self._defined_at)
            else:
                base, constant = self._sum
                addend = build.materialize(constant, self.type, None, is_shared=here is self._defined_at)
                self._value = build.make(hlo.AddOp, [base, addend], self.type).value
            build.cursor = here
        return self._value

    # Bounds

    @property
    def bounds(self) -> Interval:
        """The least and greatest value that an integer element can have."""
        if self._bounds is None:
            element = self.element
            self._bounds = (element.min, element.max) if self.known is None else intervals.of(self.known)
        return self._bounds

    @property
    def magnitude(self) -> int:
        return intervals.magnitude(self.bounds)

    def within(self, low: float, high: float) -> Expr:
        """State bounds that the caller knows to hold. They are ignored if the type may have wrapped."""
        if self.element.min <= low and high <= self.element.max:
            self._bounds = (int(low), int(high))
        return self

    def within_union(self, sources: Sequence[Expr]) -> Expr:
        """State that each element is an element of one of `sources`."""
        return self.within(*intervals.union([s.bounds for s in sources])) if self.element.is_integer else self

    # Elementwise

    def like(self, other: Expr | ArrayLike) -> Expr:
        """A number or an array as an expression of this type."""
        if isinstance(other, Expr):
            return other
        if self.element.is_integer and _has_fraction(other):
            message = f"a tensor of {self.element} cannot take a fraction; use `rescale`, or convert it with `to`"
            raise Error(message, self.build.cursor.location)
        if self.type.is_static:
            return self.build.constant(other, self.element, self.shape)
        array = compact(np.asarray(other))
        dims = [self.rank - array.ndim + dim for dim, size in enumerate(array.shape) if size != 1]
        return self.build.constant(array.squeeze(), self.element).broadcast_like(self, dims)

    def apply(self, kind: type[Op], *others: Expr | ArrayLike, element: ScalarType | None = None) -> Expr:
        """Any elementwise op, with this expression as its first operand."""
        type = self.type if element is None else self.type.with_element(element)
        result = self.build.make(kind, [self, *map(self.like, others)], type)
        result.shape_identity = self.shape_identity
        return result

    def to(self, element: ScalarType) -> Expr:
        """Convert. Integer weights are not turned into floats at compile time: they would take more room."""
        if element is self.element:
            return self
        if not (self.element.is_integer and element.is_integer):
            return self.apply(hlo.ConvertOp, element=element)
        if self.known is not None:
            return self.build.constant(intervals.plain(self.known), element, self.shape)
        return self.apply(hlo.ConvertOp, element=element).within(*self.bounds)

    def _binary(self, kind: type[Op], other: Expr | ArrayLike, fold: Callable[..., Any], bound: Bound) -> Expr:
        """Apply `kind`. For integers, `fold` computes it on two constants, and `bound` on two intervals."""
        if not self.element.is_integer:
            return self.apply(kind, other)
        other = self.like(other)
        if self.known is not None and other.known is not None:
            return self.build.constant(fold(self.known, other.known), self.element, self.shape)
        return self.apply(kind, other).within(*bound(self.bounds, other.bounds))

    def __add__(self, other: Expr | ArrayLike) -> Expr:
        if _is_all(other, 0):
            return self
        if self.element.is_integer and self.known is None and self.type.is_static:
            other = self.like(other)
            if other.known is not None:
                return self._offset(other.known).within(*intervals.add(self.bounds, other.bounds))
        return self._binary(hlo.AddOp, other, np.add, intervals.add)

    def __sub__(self, other: Expr | ArrayLike) -> Expr:
        if _is_all(other, 0):
            return self
        if self.element.is_integer and self.known is None and self.type.is_static:
            other = self.like(other)
            if other.known is not None:
                return self._offset(np.negative(other.known)).within(*intervals.subtract(self.bounds, other.bounds))
        return self._binary(hlo.SubtractOp, other, np.subtract, intervals.subtract)

    def _offset(self, constant: Array) -> Expr:
        """Put off the add of an integer constant, so that the next one can join it."""
        result = Expr(self.build, self.type)
        result._sum = (self, constant) if self._sum is None else (self._sum[0], np.add(self._sum[1], constant))
        return result

    def __mul__(self, other: Expr | ArrayLike) -> Expr:
        return self if _is_all(other, 1) else self._binary(hlo.MultiplyOp, other, np.multiply, intervals.multiply)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: ArrayLike) -> Expr:
        return self.like(other) - self

    def __truediv__(self, other: Expr | ArrayLike) -> Expr:
        """Integers are divided towards zero."""
        return self.apply(hlo.DivideOp, other)

    def __rshift__(self, bits: Expr | ArrayLike) -> Expr:
        """The arithmetic shift, which rounds down."""
        if _is_all(bits, 0):
            return self
        return self._binary(hlo.ShiftRightArithmeticOp, bits, np.right_shift, intervals.shift_right)

    def __lshift__(self, bits: Expr | ArrayLike) -> Expr:
        return self if _is_all(bits, 0) else self._binary(hlo.ShiftLeftOp, bits, np.left_shift, intervals.shift_left)

    def __and__(self, other: Expr | ArrayLike) -> Expr:
        return self._binary(hlo.AndOp, other, np.bitwise_and, intervals.bitwise_and)

    def __or__(self, other: Expr | ArrayLike) -> Expr:
        return self.apply(hlo.OrOp, other)

    def __neg__(self) -> Expr:
        result = self.apply(hlo.NegateOp)
        return result.within(-self.bounds[1], -self.bounds[0]) if self.element.is_integer else result

    def __abs__(self) -> Expr:
        result = self.apply(hlo.AbsOp)
        return result.within(0, self.magnitude) if self.element.is_integer else result

    def maximum(self, other: Expr | ArrayLike) -> Expr:
        return self._binary(hlo.MaximumOp, other, np.maximum, intervals.maximum)

    def minimum(self, other: Expr | ArrayLike) -> Expr:
        return self._binary(hlo.MinimumOp, other, np.minimum, intervals.minimum)

    def clamp(self, low: float, high: float) -> Expr:
        """Clamp between two numbers, which for an integer may lie outside its type."""
        build, element = self.build, self.element
        if element.is_integer:
            least, greatest = self.bounds
            if low <= least and greatest <= high:
                return self
            low, high = max(low, element.min), min(high, element.max)
            if self.known is not None:
                return build.constant(np.clip(intervals.plain(self.known), low, high), element, self.shape)
        result = build.make(hlo.ClampOp, [build.constant(low, element), self, build.constant(high, element)], self.type)
        result.shape_identity = self.shape_identity
        if element.is_integer:
            result.within(min(max(least, low), high), max(min(greatest, high), low))
        return result

    def round(self) -> Expr:
        """Round to the nearest integer, and ties to even."""
        return self.apply(hlo.RoundNearestEvenOp)

    def compare(self, direction: str, other: Expr | ArrayLike) -> Expr:
        """Compare elementwise. `direction` is EQ, NE, GE, GT, LE or LT."""
        operands, type = [self, self.like(other)], self.type.with_element(i1)
        return self.build.make(hlo.CompareOp, operands, type, comparison_direction=ComparisonDirection(direction))

    # Data movement

    def _moved(self, kind: type[Op], shape: Shape, fold: Callable[[Array], Array], **properties: Any) -> Expr:
        type = self.type.with_shape(shape)
        if self.known is not None:
            return Expr(self.build, type, known=fold(self.known))
        return self.build.make(kind, [self], type, **properties).within_union([self])

    def transpose(self, permutation: Sequence[int]) -> Expr:
        order = list(permutation)
        if order == sorted(order):
            return self
        shape = shapes.transpose(self.shape, tuple(order))
        return self._moved(hlo.TransposeOp, shape, lambda array: array.transpose(order), permutation=order)

    def reshape(self, shape: Sequence[int]) -> Expr:
        """Reshape from one static shape to another."""
        new = tuple(shape)
        if new == self.shape:
            return self
        return self._moved(hlo.ReshapeOp, new, lambda array: compact(np.broadcast_to(array, self.shape).reshape(new)))

    def reverse(self, dimensions: Sequence[int]) -> Expr:
        dims = tuple(dimensions)
        if not dims:
            return self
        return self._moved(hlo.ReverseOp, self.shape, lambda array: np.flip(array, dims), dimensions=dims)

    def slice(self, start: Sequence[int], limit: Sequence[int], strides: Sequence[int] | None = None) -> Expr:
        start, limit, strides = tuple(start), tuple(limit), tuple(strides or (1,) * self.rank)
        shape = shapes.slice(self.shape, start, limit, strides)
        if shape == self.shape:
            return self
        index = tuple(map(slice, start, limit, strides))

        def fold(array: Array) -> Array:
            return compact(np.broadcast_to(array, self.shape)[index])

        return self._moved(hlo.SliceOp, shape, fold, start_indices=start, limit_indices=limit, strides=strides)

    def slice_along(self, dim: int, start: int, limit: int, stride: int = 1) -> Expr:
        starts, limits, strides = [0] * self.rank, list(self.shape), [1] * self.rank
        starts[dim], limits[dim], strides[dim] = start, limit, stride
        return self.slice(starts, limits, strides)

    def pad(self, fill: float, low: Sequence[int], high: Sequence[int], interior: Sequence[int] | None = None) -> Expr:
        low, high, interior = tuple(low), tuple(high), tuple(interior or (0,) * self.rank)
        if not any(low + high + interior):
            return self
        operands = [self, self.build.constant(fill, self.element)]
        type = self.type.with_shape(shapes.pad(self.shape, low, high, interior))
        edges = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
        return self.build.make(hlo.PadOp, operands, type, **edges).within_union(operands)

    def broadcast(self, shape: Sequence[int], dims: Sequence[int]) -> Expr:
        """Broadcast to a static shape; dimension `i` becomes dimension `dims[i]`."""
        new, dims = tuple(shape), list(dims)
        if new == self.shape and dims == sorted(dims):
            return self
        return self._moved(hlo.BroadcastInDimOp, new, lambda x: align(x, dims, len(new)), broadcast_dimensions=dims)

    def broadcast_like(self, model: Expr, dims: Sequence[int]) -> Expr:
        """Broadcast to the shape of `model`, which may be dynamic."""
        build = self.build
        if model.type.is_static and self.type.is_static:
            return self.broadcast(model.shape, dims)
        limits = model.type.limits
        if DYNAMIC not in limits and all(size in (1, limits[dim]) for size, dim in zip(self.shape, dims, strict=True)):
            return build.resize_like(self.broadcast(limits, dims), model)  # XLA takes bounded sizes only in this form
        # Without these hints a back end cannot tell whether a dynamic size of one is meant to expand.
        expanding = [i for i, size in enumerate(self.shape) if size == 1 and model.shape[dims[i]] != 1]
        result = build.make(
            hlo.DynamicBroadcastInDimOp,
            [self, build.sizes(model)],
            model.type.with_element(self.element),
            broadcast_dimensions=list(dims),
            known_nonexpanding_dimensions=[i for i in range(self.rank) if i not in expanding] or None,
        )
        result.shape_identity = model.shape_identity
        return result.within_union([self])

    def barrier(self) -> Expr:
        """The same tensor, with which a back end fuses nothing that comes before."""
        return self.apply(hlo.OptimizationBarrierOp).within_union([self])

    def can_be_cast_to(self, type: TensorType) -> bool:
        pairs = zip(self.shape, type.shape, strict=False)
        is_alike = self.type.element is type.element and self.rank == type.rank
        return is_alike and all(a == b or DYNAMIC in (a, b) for a, b in pairs)

    def cast(self, type: TensorType) -> Expr:
        """The same tensor under a type that knows more or less of its shape."""
        return self if type is self.type else self.build.make(hlo.ConvertOp, [self], type).within_union([self])

    # Reductions

    def reduce(self, kind: type[Op], dimensions: Sequence[int], initial: float) -> Expr:
        build, dims = self.build, tuple(dimensions)
        type = self.type.with_shape(shapes.reduce(self.shape, dims))
        operands, body = [self, build.constant(initial, self.element)], build.reducer(kind, self.element)
        return build.expr(build.op(hlo.ReduceOp, operands, [type], [body], dimensions=dims).output)

    def sum(self, dimensions: Sequence[int], element: ScalarType | None = None) -> Expr:
        """The sum in `element`, which must be wide enough."""
        element, dims = element or self.element, tuple(sorted(dimensions))
        sizes = [self.shape[dim] for dim in dims]
        if self.known is not None and element.is_integer:
            least = intervals.plain(self.known)
            repeats = prod(self.shape[dim] // max(least.shape[dim], 1) for dim in dims)
            total = least.sum(dims, dtype=element.dtype)
            total = total if repeats == 1 else total * repeats
            return self.build.constant(total, element, shapes.reduce(self.shape, dims))
        result = self.to(element).reduce(hlo.AddOp, dims, 0) if dims else self.to(element)
        if element.is_integer and DYNAMIC not in sizes:
            result.within(*(bound * prod(sizes) for bound in self.bounds))
        return result


def _has_fraction(operand: ArrayLike) -> bool:
    array = np.asarray(operand)
    return array.dtype.kind == "f" and bool((array != np.trunc(array)).any())


def _is_all(operand: Expr | ArrayLike, number: int) -> bool:
    if isinstance(operand, int | float):
        return operand == number
    array = operand.known if isinstance(operand, Expr) else np.asarray(operand)
    if array is None or not array.size or array.item(0) != number:
        return False
    return array.size == 1 or bool((array == number).all())
