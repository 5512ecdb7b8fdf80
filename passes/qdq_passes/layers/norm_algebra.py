"""Reads the ops of a normalization as a polynomial, since each framework spells the same one in its own way.

The polynomial is in four things: the data, its mean, its mean square, and the reciprocal of a root.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import squeezed
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer
from qdq_dialect.stablehlo.constant_values import real_constant, real_number
from qdq_dialect.stablehlo.views import RESHAPES, is_float_convert, keeps_quantization
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import before_converts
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
    """The exponents of one monomial."""

    data: int = 0
    mean: int = 0
    mean_square: int = 0
    inverse_root: int = 0


Polynomial = dict[Powers, Array]
ONE, _ROOT = Powers(), Powers(inverse_root=-1)


class MismatchError(Exception):
    """The ops are not a normalization of this source."""


def require(condition: object) -> None:
    if not condition:
        raise MismatchError


def _sum(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    total = a | {powers: a.get(powers, 0) + sign * factor for powers, factor in b.items()}
    return {powers: factor for powers, factor in total.items() if np.any(factor)}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    require(len(a) * len(b) <= budgets.TERMS_IN_A_NORM)
    total: Polynomial = {}
    for left, factor in a.items():
        total = _sum(total, {Powers(*np.add(left, right).tolist()): factor * other for right, other in b.items()})
    return total


def _number(factor: Array) -> float:
    """The one finite number that a coefficient is throughout."""
    factor = squeezed(np.asarray(factor))
    require(not factor.ndim and np.isfinite(factor))
    return float(factor)


def cancels(a: Array | float, b: Array | float) -> bool:
    """Whether `a + b` is about zero. A mean may be a sum times a reciprocal that was rounded to f32."""
    return bool(np.allclose(a, np.negative(b), rtol=2.0**-21, atol=0))


class PolynomialReader:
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
            require(self._budget >= 0)
            self._read[value, layout] = self._read_anew(before_converts(value), layout)
        return self._read[value, layout]

    def _read_anew(self, value: Value, layout: Layout) -> Polynomial:
        if forms_of(value)[-1] is self._origin:
            require(axes_of(layout) == axes_of(own_layout(self._shape)))
            self.entries.append(value)
            return {Powers(data=1): np.ones(())}
        if (array := real_constant(value)) is not None:
            require(np.isfinite(array).all())
            return {ONE: laid_out(array, layout, self._shape)}
        op = producer(value)
        if op is None:
            raise MismatchError
        if (moved := layout_before(op, layout)) is not None:
            return self.read(op.inputs[0], moved)
        if isinstance(op, hlo.ReduceOp):
            return self._summed(op, layout)
        if isinstance(op, hlo.SelectOp) and (choice := real_number(op.pred)) is not None:
            return self.read(op.on_true if choice else op.on_false, layout)
        require(is_arithmetic(op))
        return self._computed(op, layout)

    def _computed(self, op: Op, layout: Layout) -> Polynomial:
        if isinstance(op, hlo.MaximumOp):
            return self._at_least(op, layout)
        exponent = exponent_of(op)
        if exponent in (0.5, -0.5):
            return self._root(op.inputs[0], layout, exponent)
        a = self.read(op.inputs[0], layout)
        if exponent is not None:
            require(exponent == 2)
            return _product(a, a)
        if isinstance(op, hlo.NegateOp):
            return _sum({}, a, -1)
        require(not isinstance(op, hlo.PowerOp))
        b = self.read(op.inputs[1], layout)
        if isinstance(op, hlo.DivideOp):
            require(len(b) == 1 and all(factor.all() for factor in b.values()))
            b = {Powers(*(-power for power in powers)): 1 / factor for powers, factor in b.items()}
        if isinstance(op, hlo.MultiplyOp | hlo.DivideOp):
            return _product(a, b)
        return _sum(a, b, 1 if isinstance(op, hlo.AddOp) else -1)

    def _summed(self, op: hlo.ReduceOp, layout: Layout) -> Polynomial:
        """Read a sum along the rows, as their length times a mean. All sums must be along the same axes."""
        count, inside = summed_count(op), layout_inside(op, layout, self._shape)
        if not count or inside is None:
            raise MismatchError
        row_axes = reduced_axes(layout, self._shape)
        require(self.row_axes in (None, row_axes))
        self.row_axes = row_axes
        total: Polynomial = {}
        for powers, factor in self.read(op.inputs[0], inside).items():
            require(0 <= powers.data <= 2)
            total = _sum(total, {_averaged(powers): np.array(count * _number(factor))})
        return total

    def _spread(self, polynomial: Polynomial) -> tuple[float, bool, float]:
        """As `scale * (mean(d * d) + epsilon)`: the scale, whether `d` is centered, and epsilon."""
        parts = {powers: _number(factor) for powers, factor in polynomial.items()}
        scale, of_mean, offset = (parts.pop(key, 0.0) for key in (Powers(mean_square=1), Powers(mean=2), ONE))
        require(not parts and scale > 0 and offset >= 0 and (not of_mean or cancels(scale, of_mean)))
        return scale, bool(of_mean), offset / scale

    def _root(self, operand: Value, layout: Layout, exponent: float) -> Polynomial:
        """Read a square root or its reciprocal. A normalization has just one."""
        require(self.root is None)
        floor, op = 0.0, producer(before_converts(operand))
        if isinstance(op, hlo.MaximumOp):
            operand, floor = _floored(op)
        scale, centered, epsilon = self._spread(self.read(operand, layout))
        require(self.root is None)
        self.root, self.floor = (centered, epsilon), floor / scale
        return {Powers(inverse_root=-int(2 * exponent)): np.array(scale**exponent)}

    def _at_least(self, op: Op, layout: Layout) -> Polynomial:
        """Read a maximum: of the root and a floor, or of a variance and zero."""
        operand, floor = _floored(op)
        is_first_root = self.root is None
        polynomial = self.read(operand, layout)
        if list(polynomial) == [_ROOT] and is_first_root and operand.has_one_use():
            scale = _number(polynomial[_ROOT])
            require(scale > 0)
            self.floor = max(self.floor, (floor / scale) ** 2)
        else:  # against a variance that rounding made negative
            self._spread(polynomial)
            require(floor == 0)
        return polynomial


def _averaged(powers: Powers) -> Powers:
    """The mean of a monomial along a row, in which only the data varies."""
    if powers.data == 1:
        return powers._replace(data=0, mean=powers.mean + 1)
    return powers._replace(data=0, mean_square=powers.mean_square + 1) if powers.data == 2 else powers


def forms_of(value: Value) -> list[Value]:
    """`value`, then each earlier one that holds the same numbers in the same order."""
    forms = [value]
    while len(forms) < budgets.MOVES_IN_A_LAYER and (op := producer(forms[-1])) is not None:
        is_reshape = isinstance(op, RESHAPES) and keeps_quantization(op.inputs[0], op.output)
        if not (is_reshape or is_float_convert(op) or isinstance(op, hlo.UniformDequantizeOp)):
            break
        forms.append(op.inputs[0])
    return forms


def _floored(op: Op) -> tuple[Value, float]:
    """The operand of a maximum, and the number that it is kept above."""
    for operand, other in (op.inputs, op.inputs[::-1]):
        if (floor := real_number(other)) is not None and 0 <= floor < np.inf:
            return operand, floor
    raise MismatchError


def exponent_of(op: Op) -> float | None:
    """The constant power to which `op` raises its first operand, if it does."""
    if isinstance(op, hlo.PowerOp):
        return real_number(op.rhs)
    return {"stablehlo.sqrt": 0.5, "stablehlo.rsqrt": -0.5, "chlo.square": 2}.get(op.name)


def is_arithmetic(op: Op) -> bool:
    return isinstance(op, (*_ARITHMETIC, *_ROOTS)) or op.name == "chlo.square"
