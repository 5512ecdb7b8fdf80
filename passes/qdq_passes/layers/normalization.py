"""Finds layer, group, RMS and L2 normalizations.

A search from the result guesses which value is normalized. `norm_algebra` then reads the ops as a polynomial in that
value, and they are a normalization if it is `factor * (data - mean) / root + bias`, with or without the mean.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import Epilogue
from qdq_dialect.fused.affine import Affine, affine_result, may_be_affine
from qdq_dialect.ir import Op, Value, producer, shape_of
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis import budgets
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.analysis.values import before_converts, ops_behind, real_variables, variables
from qdq_passes.layers.layouts import (
    Axis,
    own_layout,
    reduced_axes,
)
from qdq_passes.layers.logits import REARRANGING
from qdq_passes.layers.norm_algebra import (
    ONE,
    MismatchError,
    PolynomialReader,
    Powers,
    cancels,
    exponent_of,
    forms_of,
    is_arithmetic,
    require,
)


@dataclass(frozen=True)
class Norm:
    """The one term of `epilogue` is `d / sqrt(max(mean(d * d) + epsilon, floor))`, with means along `dimensions`."""

    source: Value
    shape: Shape
    """In which the source and the result are read: that of the result, with a dimension for any groups of channels."""
    dimensions: tuple[int, ...]
    centered: bool
    """Whether `d` is the source less its mean."""
    epsilon: float
    floor: float
    epilogue: Epilogue
    ops: list[Op]
    """All that it is made of, but for constants."""

    @property
    def count(self) -> int:
        """The elements of one row."""
        return prod(self.shape[dim] for dim in self.dimensions)


def _nearest_squares(result: Value) -> Value | None:
    """The operand of the reduction under the nearest root."""
    queue = [(result, False)]
    for value, is_under_root in queue:  # the queue grows as it is read
        op = producer(value)
        if isinstance(op, hlo.ReduceOp) and is_under_root:
            return before_converts(op.inputs[0])
        if op is None or len(queue) > budgets.VALUES_IN_A_NORM:
            continue
        if is_arithmetic(op) or is_float_convert(op) or isinstance(op, (*REARRANGING, hlo.SelectOp)):
            step = [(x, is_under_root or exponent_of(op) in (0.5, -0.5)) for x in real_variables(op)]
            queue += [item for item in dict.fromkeys(step) if item not in queue]
    return None


def _possible_sources(result: Value) -> list[Value]:
    """What is summed under the root is the source, its square, or the square of the source less its mean."""
    squares = _nearest_squares(result)
    found = [] if squares is None else [forms_of(squares)[-1]]
    while found and len(found) < 3 and (op := producer(found[-1])) is not None:
        is_square = exponent_of(op) == 2 or (isinstance(op, hlo.MultiplyOp) and op.lhs is op.rhs)
        if not is_square and not isinstance(op, hlo.SubtractOp):
            break
        found.append(forms_of(op.inputs[0])[-1])
    return found[::-1]


def match_norm(op: Op) -> Norm | None:
    """The normalization that ends at `op`, with its scale, its bias and any clamp after them."""
    if len(op.outputs) != 1 or not is_float(op.output) or not may_be_affine(op):
        return None
    epilogue: list[Op] = []
    core = op.output
    while len(epilogue) < budgets.VALUES_IN_A_NORM:
        last = producer(core)
        if last is None or not _is_epilogue(last):
            break
        epilogue.append(last)
        (core,) = variables(last)
    for origin in _possible_sources(core):
        try:
            return _read_norm(origin, core, epilogue[::-1])
        except MismatchError:
            continue
    return None


def _is_epilogue(op: Op) -> bool:
    return may_be_affine(op) and not isinstance(op, QDQ_OPS) and len(variables(op)) == 1


def _read_norm(origin: Value, core: Value, epilogue: list[Op]) -> Norm:
    """Read `core` as a normalization of `origin`, with the ops of `epilogue` after it, or raise `MismatchError`."""
    shape = shape_of(core)
    reader = PolynomialReader(origin, shape)
    parts = dict(reader.read(core, own_layout(shape)))
    if reader.root is None or reader.row_axes is None:
        raise MismatchError
    centered, epsilon = reader.root
    keys = Powers(data=1, inverse_root=1), Powers(mean=1, inverse_root=1), ONE
    factor, of_mean, bias = (parts.pop(key, np.zeros(())) for key in keys)
    require(not parts and factor.any() and cancels(factor if centered else 0, of_mean))

    form, result = Affine({core: factor}, bias), core
    for op in epilogue:
        following = affine_result(op, [form if x is result else Affine.of(x) for x in op.inputs])
        if following is None or len(following.terms) != 1:
            raise MismatchError
        form, result = following, op.output

    # The source is the latest form of the origin from which all that the ops read is made.
    source = next(x for x in forms_of(reader.entries[0]) if all(x in forms_of(entry) for entry in reader.entries))
    behind = ops_behind(result, lambda op: None if source in op.outputs else real_variables(op))
    if behind is None:
        raise MismatchError
    factors, dimensions = _factored(shape, reader.row_axes)
    grouped = tuple(chain.from_iterable(factors))
    require(DYNAMIC not in grouped or grouped == shape == shape_of(source))
    whole = Epilogue.of(form)
    scale, bias, low, high = (_split(array, factors) for array in (whole.factors[0], whole.bias, whole.low, whole.high))
    split = Epilogue((scale,), bias, low, high)
    return Norm(source, grouped, dimensions, centered, epsilon, reader.floor, split, behind.ops)


def _factored(shape: Shape, row_axes: tuple[Axis, ...]) -> tuple[list[Shape], tuple[int, ...]]:
    """Each dimension, as factors such that a row is made of whole ones; and the positions of those among them all."""
    others = reduced_axes((row_axes,), shape) or ()
    factors: list[Shape] = []
    dimensions: list[int] = []
    for dim in range(len(shape)):
        axes = sorted((axis for axis in row_axes + others if axis.dim == dim), key=lambda axis: -axis.stride)
        first = sum(map(len, factors))
        dimensions += [first + index for index, axis in enumerate(axes) if axis in row_axes]
        factors.append(tuple(axis.size for axis in axes) or (1,))
    return factors, tuple(dimensions)


def _split(array: Array, factors: list[Shape]) -> Array:
    """A compact array, with each dimension cut into its factors."""
    if not array.ndim:
        return array
    parts = (sizes if size > 1 else (1,) * len(sizes) for size, sizes in zip(array.shape, factors, strict=True))
    return array.reshape(tuple(chain.from_iterable(parts)))
