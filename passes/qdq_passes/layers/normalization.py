"""Finds layer, group, RMS and L2 normalizations by algebra, since each framework spells them in its own way.

Each value is read as a polynomial in four things: the data, its mean, its mean square, and the reciprocal of a root.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import squeezed
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import Epilogue
from qdq_dialect.fused.affine import Affine, affine_result, may_be_affine
from qdq_dialect.ir import Op, Value, producer, shape_of
from qdq_dialect.stablehlo.constant_values import real_constant, real_number
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, is_float_convert, keeps_quantization
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import before_converts, ops_behind, real_variables, variables
from qdq_passes.layers.layouts import (
    Axis,
    Layout,
    axes_of,
    laid_out,
    layout_before,
    layout_inside,
    own_layout,
    reduced_axes,
)
from qdq_passes.layers.pools import summed_count

_ROOTS = (hlo.SqrtOp, hlo.RsqrtOp)
_ARITHMETIC = (hlo.AddOp, hlo.SubtractOp, hlo.MultiplyOp, hlo.DivideOp, hlo.NegateOp, hlo.MaximumOp, hlo.PowerOp)


class Powers(NamedTuple):
    data: int = 0
    mean: int = 0
    mean_square: int = 0
    inverse_root: int = 0


Polynomial = dict[Powers, Array]
_ONE, _ROOT = Powers(), Powers(inverse_root=-1)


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


class _MismatchError(Exception):
    """The ops are not a normalization of this source."""


def _require(condition: object) -> None:
    if not condition:
        raise _MismatchError


def _sum(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    total = a | {powers: a.get(powers, 0) + sign * factor for powers, factor in b.items()}
    return {powers: factor for powers, factor in total.items() if np.any(factor)}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    _require(len(a) * len(b) <= budgets.TERMS_IN_A_NORM)
    total: Polynomial = {}
    for left, factor in a.items():
        total = _sum(total, {Powers(*np.add(left, right).tolist()): factor * other for right, other in b.items()})
    return total


def _number(factor: Array) -> float:
    factor = squeezed(np.asarray(factor))
    _require(not factor.ndim and np.isfinite(factor))
    return float(factor)


def _cancels(a: Array | float, b: Array | float) -> bool:
    """A mean may be a sum times a reciprocal that was rounded to f32."""
    return bool(np.allclose(a, np.negative(b), rtol=2.0**-21, atol=0))


class _Reader:
    """Reads values as polynomials in the elements of `origin`, with coefficients laid out as the result is."""

    def __init__(self, origin: Value, shape: Shape) -> None:
        self._origin, self._shape = origin, shape
        self.entries: list[Value] = []
        """The forms of the origin, reshaped or in other types, that the ops read."""
        self.row_axes: tuple[Axis, ...] | None = None
        self.root: tuple[bool, float] | None = None
        """Whether it is of the variance, and its epsilon."""
        self.floor = 0.0
        self._read: dict[tuple[Value, Layout], Polynomial] = {}
        self._budget = budgets.VALUES_IN_A_NORM

    def read(self, value: Value, layout: Layout) -> Polynomial:
        if (value, layout) not in self._read:
            self._budget -= 1
            _require(self._budget >= 0)
            self._read[value, layout] = self._read_anew(before_converts(value), layout)
        return self._read[value, layout]

    def _read_anew(self, value: Value, layout: Layout) -> Polynomial:
        if _forms_of(value)[-1] is self._origin:
            _require(axes_of(layout) == axes_of(own_layout(self._shape)))
            self.entries.append(value)
            return {Powers(data=1): np.ones(())}
        if (array := real_constant(value)) is not None:
            _require(np.isfinite(array).all())
            return {_ONE: laid_out(array, layout, self._shape)}
        op = producer(value)
        if op is None:
            raise _MismatchError
        if (moved := layout_before(op, layout)) is not None:
            return self.read(op.inputs[0], moved)
        if isinstance(op, hlo.ReduceOp):
            return self._summed(op, layout)
        if isinstance(op, hlo.SelectOp) and (choice := real_number(op.pred)) is not None:
            return self.read(op.on_true if choice else op.on_false, layout)
        _require(_is_arithmetic(op))
        return self._computed(op, layout)

    def _computed(self, op: Op, layout: Layout) -> Polynomial:
        if isinstance(op, hlo.MaximumOp):
            return self._at_least(op, layout)
        if (exponent := _exponent(op)) in (0.5, -0.5):
            return self._root(op.inputs[0], layout, exponent)
        a = self.read(op.inputs[0], layout)
        if exponent is not None:
            _require(exponent == 2)
            return _product(a, a)
        if isinstance(op, hlo.NegateOp):
            return _sum({}, a, -1)
        _require(not isinstance(op, hlo.PowerOp))
        b = self.read(op.inputs[1], layout)
        if isinstance(op, hlo.DivideOp):
            _require(len(b) == 1 and all(factor.all() for factor in b.values()))
            b = {Powers(*(-power for power in powers)): 1 / factor for powers, factor in b.items()}
        if isinstance(op, hlo.MultiplyOp | hlo.DivideOp):
            return _product(a, b)
        return _sum(a, b, 1 if isinstance(op, hlo.AddOp) else -1)

    def _summed(self, op: hlo.ReduceOp, layout: Layout) -> Polynomial:
        count, inside = summed_count(op), layout_inside(op, layout, self._shape)
        if not count or inside is None:
            raise _MismatchError
        row_axes = reduced_axes(layout, self._shape)
        _require(self.row_axes in (None, row_axes))
        self.row_axes = row_axes
        total: Polynomial = {}
        for powers, factor in self.read(op.inputs[0], inside).items():
            _require(0 <= powers.data <= 2)
            total = _sum(total, {_averaged(powers): np.array(count * _number(factor))})
        return total

    def _spread(self, polynomial: Polynomial) -> tuple[float, bool, float]:
        """As `scale * (mean(d * d) + epsilon)`: the scale, whether `d` is centered, and epsilon."""
        parts = {powers: _number(factor) for powers, factor in polynomial.items()}
        scale, of_mean, offset = (parts.pop(key, 0.0) for key in (Powers(mean_square=1), Powers(mean=2), _ONE))
        _require(not parts and scale > 0 and offset >= 0 and (not of_mean or _cancels(scale, of_mean)))
        return scale, bool(of_mean), offset / scale

    def _root(self, operand: Value, layout: Layout, exponent: float) -> Polynomial:
        _require(self.root is None)
        floor, op = 0.0, producer(before_converts(operand))
        if isinstance(op, hlo.MaximumOp):
            operand, floor = _floored(op)
        scale, centered, epsilon = self._spread(self.read(operand, layout))
        _require(self.root is None)
        self.root, self.floor = (centered, epsilon), floor / scale
        return {Powers(inverse_root=-int(2 * exponent)): np.array(scale**exponent)}

    def _at_least(self, op: Op, layout: Layout) -> Polynomial:
        operand, floor = _floored(op)
        is_first_root = self.root is None
        polynomial = self.read(operand, layout)
        if list(polynomial) == [_ROOT] and is_first_root and operand.has_one_use():
            _require((scale := _number(polynomial[_ROOT])) > 0)
            self.floor = max(self.floor, (floor / scale) ** 2)
        else:  # against a variance that rounding made negative
            self._spread(polynomial)
            _require(floor == 0)
        return polynomial


def _averaged(powers: Powers) -> Powers:
    """The mean of a monomial along a row, in which only the data varies."""
    if powers.data == 1:
        return powers._replace(data=0, mean=powers.mean + 1)
    return powers._replace(data=0, mean_square=powers.mean_square + 1) if powers.data == 2 else powers


def _forms_of(value: Value) -> list[Value]:
    """`value`, then each earlier one that holds the same numbers in the same order."""
    forms = [value]
    while len(forms) < budgets.MOVES_IN_A_LAYER and (op := producer(forms[-1])) is not None:
        is_reshape = isinstance(op, RESHAPES) and keeps_quantization(op.inputs[0], op.output)
        if not (is_reshape or is_float_convert(op) or isinstance(op, hlo.UniformDequantizeOp)):
            break
        forms.append(op.inputs[0])
    return forms


def _floored(op: Op) -> tuple[Value, float]:
    for operand, other in (op.inputs, op.inputs[::-1]):
        if (floor := real_number(other)) is not None and 0 <= floor < np.inf:
            return operand, floor
    raise _MismatchError


def _exponent(op: Op) -> float | None:
    if isinstance(op, hlo.PowerOp):
        return real_number(op.rhs)
    return {"stablehlo.sqrt": 0.5, "stablehlo.rsqrt": -0.5, "chlo.square": 2}.get(op.name)


def _is_arithmetic(op: Op) -> bool:
    return isinstance(op, (*_ARITHMETIC, *_ROOTS)) or op.name == "chlo.square"


def _nearest_squares(result: Value) -> Value | None:
    """The operand of the reduction under the nearest root."""
    queue = [(result, False)]
    for value, is_under_root in queue:  # the queue grows as it is read
        op = producer(value)
        if isinstance(op, hlo.ReduceOp) and is_under_root:
            return before_converts(op.inputs[0])
        if op is None or len(queue) > budgets.VALUES_IN_A_NORM:
            continue
        if (
            _is_arithmetic(op)
            or is_float_convert(op)
            or isinstance(op, (*BROADCASTS, *RESHAPES, hlo.TransposeOp, hlo.SelectOp))
        ):
            step = [(x, is_under_root or _exponent(op) in (0.5, -0.5)) for x in real_variables(op)]
            queue += [item for item in dict.fromkeys(step) if item not in queue]
    return None


def _possible_sources(result: Value) -> list[Value]:
    """What is summed under the root is the source, its square, or the square of the source less its mean."""
    squares = _nearest_squares(result)
    found = [] if squares is None else [_forms_of(squares)[-1]]
    while found and len(found) < 3 and (op := producer(found[-1])) is not None:
        is_square = _exponent(op) == 2 or (isinstance(op, hlo.MultiplyOp) and op.lhs is op.rhs)
        if not is_square and not isinstance(op, hlo.SubtractOp):
            break
        found.append(_forms_of(op.inputs[0])[-1])
    return found[::-1]


def match_norm(op: Op) -> Norm | None:
    """The normalization that ends at `op`, with its scale, its bias and any clamp after them."""
    if len(op.outputs) != 1 or not is_float(op.output) or not may_be_affine(op):
        return None
    epilogue: list[Op] = []
    core = op.output
    while (last := producer(core)) and len(epilogue) < budgets.VALUES_IN_A_NORM and _is_epilogue(last):
        epilogue.append(last)
        (core,) = variables(last)
    for origin in _possible_sources(core):
        try:
            return _read_norm(origin, core, epilogue[::-1])
        except _MismatchError:
            continue
    return None


def _is_epilogue(op: Op) -> bool:
    is_rounding = isinstance(op, hlo.UniformQuantizeOp | hlo.UniformDequantizeOp)
    return may_be_affine(op) and not is_rounding and len(variables(op)) == 1


def _read_norm(origin: Value, core: Value, epilogue: list[Op]) -> Norm:
    shape = shape_of(core)
    reader = _Reader(origin, shape)
    parts = dict(reader.read(core, own_layout(shape)))
    if reader.root is None or reader.row_axes is None:
        raise _MismatchError
    centered, epsilon = reader.root
    keys = Powers(data=1, inverse_root=1), Powers(mean=1, inverse_root=1), _ONE
    factor, of_mean, bias = (parts.pop(key, np.zeros(())) for key in keys)
    _require(not parts and factor.any() and _cancels(factor if centered else 0, of_mean))

    form, result = Affine({core: factor}, bias), core
    for op in epilogue:
        following = affine_result(op, [form if x is result else Affine.of(x) for x in op.inputs])
        if following is None or len(following.terms) != 1:
            raise _MismatchError
        form, result = following, op.output

    source = next(x for x in _forms_of(reader.entries[0]) if all(x in _forms_of(entry) for entry in reader.entries))
    behind = ops_behind(result, lambda op: None if source in op.outputs else real_variables(op))
    if behind is None:
        raise _MismatchError
    factors, dimensions = _factored(shape, reader.row_axes)
    grouped = tuple(chain.from_iterable(factors))
    _require(DYNAMIC not in grouped or grouped == shape == shape_of(source))
    laid = Epilogue.of(form)
    arrays = [_split(array, factors) for array in (laid.factors[0], laid.bias, laid.low, laid.high)]
    return Norm(
        source, grouped, dimensions, centered, epsilon, reader.floor, Epilogue((arrays[0],), *arrays[1:]), behind.ops
    )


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
