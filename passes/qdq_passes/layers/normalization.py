"""Finds layer, RMS and L2 normalizations by algebra, since each framework spells them in its own way.

Each value is read as a polynomial in four things: the data, its mean, its mean square, and the reciprocal of a root.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import FloatAttr
from qdq_dialect.builtin.dense import align, squeezed
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused import NormOp
from qdq_dialect.fused.affine import Affine, after, may_be_affine
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import real_constant, real_number
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, is_float_convert
from qdq_passes.analysis.values import before_converts, ops_behind, real_variables, summed_count, variables
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.outline import Outline
from qdq_passes.layers.layouts import Places, own_places, places_before, reduced_places

_REACH = 96  # values in one normalization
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
    """`form` has one term, which stands for `d / sqrt(max(mean(d * d) + epsilon, floor))`."""

    source: Value
    dimensions: tuple[int, ...]
    centered: bool
    """Whether `d` is the source less its mean."""
    epsilon: float
    floor: float
    form: Affine
    ops: list[Op]
    """All that it is made of, but for constants."""


class _MismatchError(Exception):
    """The ops are not a normalization of this source."""


def _require(condition: object) -> None:
    if not condition:
        raise _MismatchError


def _sum(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    total = a | {powers: a.get(powers, 0) + sign * factor for powers, factor in b.items()}
    return {powers: factor for powers, factor in total.items() if np.any(factor)}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    _require(len(a) * len(b) <= 16)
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
    def __init__(self, source: Value) -> None:
        self.source = source
        self.dimensions: tuple[int, ...] | None = None
        self.root: tuple[bool, float] | None = None
        """Whether it is of the variance, and its epsilon."""
        self.floor = 0.0
        self._read: dict[tuple[Value, Places], Polynomial] = {}
        self._budget = _REACH

    def read(self, value: Value, places: Places) -> Polynomial:
        if (value, places) not in self._read:
            self._budget -= 1
            _require(self._budget >= 0)
            self._read[value, places] = self._read_anew(before_converts(value), places)
        return self._read[value, places]

    def _read_anew(self, value: Value, places: Places) -> Polynomial:
        if value is self.source:
            _require(places == own_places(value))
            return {Powers(data=1): np.ones(())}
        if (array := real_constant(value)) is not None:
            _require(np.isfinite(array).all())
            dims = [place for place, size in zip(places, array.shape, strict=False) if size != 1 and place is not None]
            return {_ONE: align(array.squeeze(), dims, type_of(self.source).rank) if dims else array.reshape(())}
        op = producer(value)
        if op is None:
            raise _MismatchError
        if (moved := places_before(op, places)) is not None:
            return self.read(op.inputs[0], moved)
        if isinstance(op, hlo.ReduceOp):
            return self._summed(op, places)
        if isinstance(op, hlo.SelectOp) and (choice := real_number(op.pred)) is not None:
            return self.read(op.on_true if choice else op.on_false, places)
        _require(_is_arithmetic(op))
        return self._computed(op, places)

    def _computed(self, op: Op, places: Places) -> Polynomial:
        if isinstance(op, hlo.MaximumOp):
            return self._at_least(op, places)
        if (exponent := _exponent(op)) in (0.5, -0.5):
            return self._root(op.inputs[0], places, exponent)
        a = self.read(op.inputs[0], places)
        if exponent is not None:
            _require(exponent == 2)
            return _product(a, a)
        if isinstance(op, hlo.NegateOp):
            return _sum({}, a, -1)
        _require(not isinstance(op, hlo.PowerOp))
        b = self.read(op.inputs[1], places)
        if isinstance(op, hlo.DivideOp):
            _require(len(b) == 1 and all(factor.all() for factor in b.values()))
            b = {Powers(*(-power for power in powers)): 1 / factor for powers, factor in b.items()}
        if isinstance(op, hlo.MultiplyOp | hlo.DivideOp):
            return _product(a, b)
        return _sum(a, b, 1 if isinstance(op, hlo.AddOp) else -1)

    def _summed(self, op: hlo.ReduceOp, places: Places) -> Polynomial:
        count, dimensions = summed_count(op) or 0, tuple(sorted(op.dimensions.data))
        _require(count and shape_of(op.inputs[0]) == shape_of(self.source) and places == reduced_places(op))
        _require(self.dimensions in (None, dimensions))
        self.dimensions = dimensions
        total: Polynomial = {}
        for powers, factor in self.read(op.inputs[0], own_places(self.source)).items():
            _require(0 <= powers.data <= 2)
            mean, mean_square = powers.mean + (powers.data == 1), powers.mean_square + (powers.data == 2)
            total = _sum(total, {Powers(0, mean, mean_square, powers.inverse_root): np.array(count * _number(factor))})
        return total

    def _spread(self, polynomial: Polynomial) -> tuple[float, bool, float]:
        """As `scale * (mean(d * d) + epsilon)`: the scale, whether `d` is centered, and epsilon."""
        parts = {powers: _number(factor) for powers, factor in polynomial.items()}
        scale, of_mean, offset = (parts.pop(key, 0.0) for key in (Powers(mean_square=1), Powers(mean=2), _ONE))
        _require(not parts and scale > 0 and offset >= 0 and (not of_mean or _cancels(scale, of_mean)))
        return scale, bool(of_mean), offset / scale

    def _root(self, operand: Value, places: Places, exponent: float) -> Polynomial:
        _require(self.root is None)
        floor, op = 0.0, producer(before_converts(operand))
        if isinstance(op, hlo.MaximumOp):
            operand, floor = _floored(op)
        scale, centered, epsilon = self._spread(self.read(operand, places))
        _require(self.root is None)
        self.root, self.floor = (centered, epsilon), floor / scale
        return {Powers(inverse_root=-int(2 * exponent)): np.array(scale**exponent)}

    def _at_least(self, op: Op, places: Places) -> Polynomial:
        operand, floor = _floored(op)
        is_first_root = self.root is None
        polynomial = self.read(operand, places)
        if list(polynomial) == [_ROOT] and is_first_root and operand.has_one_use():
            _require((scale := _number(polynomial[_ROOT])) > 0)
            self.floor = max(self.floor, (floor / scale) ** 2)
        else:  # against a variance that rounding made negative
            self._spread(polynomial)
            _require(floor == 0)
        return polynomial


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
        if op is None or len(queue) > _REACH:
            continue
        if _is_arithmetic(op) or is_float_convert(op) or isinstance(op, (*BROADCASTS, *RESHAPES, hlo.SelectOp)):
            step = [(x, is_under_root or _exponent(op) in (0.5, -0.5)) for x in real_variables(op)]
            queue += [item for item in dict.fromkeys(step) if item not in queue]
    return None


def _possible_sources(result: Value) -> list[Value]:
    """What is summed under the root is the source, its square, or the square of the source less its mean."""
    found = [] if (value := _nearest_squares(result)) is None else [value]
    while found and len(found) < 3 and (op := producer(found[-1])) is not None:
        is_square = _exponent(op) == 2 or (isinstance(op, hlo.MultiplyOp) and op.lhs is op.rhs)
        if not is_square and not isinstance(op, hlo.SubtractOp):
            break
        found.append(before_converts(op.inputs[0]))
    return found[::-1]


def match_norm(op: Op) -> Norm | None:
    """The normalization that ends at `op`, with its scale, its bias and any clamp after them."""
    if len(op.outputs) != 1 or not is_float(op.output):
        return None
    tail: list[Op] = []
    core = op.output
    while (last := producer(core)) and len(tail) < _REACH and _is_epilogue(last):
        tail.append(last)
        (core,) = variables(last)
    for source in _possible_sources(core):
        try:
            return _read_norm(source, core, tail[::-1])
        except _MismatchError:
            continue
    return None


def _is_epilogue(op: Op) -> bool:
    is_rounding = isinstance(op, hlo.UniformQuantizeOp | hlo.UniformDequantizeOp)
    return may_be_affine(op) and not is_rounding and len(variables(op)) == 1


def _read_norm(source: Value, core: Value, tail: list[Op]) -> Norm:
    _require(shape_of(source) == shape_of(core))
    reader = _Reader(source)
    parts = dict(reader.read(core, own_places(core)))
    if reader.root is None or reader.dimensions is None:
        raise _MismatchError
    centered, epsilon = reader.root
    keys = Powers(data=1, inverse_root=1), Powers(mean=1, inverse_root=1), _ONE
    factor, of_mean, bias = (parts.pop(key, np.zeros(())) for key in keys)
    _require(not parts and factor.any() and _cancels(factor if centered else 0, of_mean))
    form, value = Affine({core: factor}, bias), core
    for op in tail:
        following = after(op, [form if x is value else Affine.of(x) for x in op.inputs])
        if following is None or len(following.terms) != 1:
            raise _MismatchError
        form, value = following, op.output
    if (behind := ops_behind(value, lambda op: None if source in op.outputs else real_variables(op))) is None:
        raise _MismatchError
    return Norm(source, reader.dimensions, centered, epsilon, reader.floor, form, behind[0])


def group_norm(quantize: Op, exact: Exact) -> bool:
    root = producer(quantize.inputs[0])
    found = root and match_norm(root)
    if not found or (element := exact.element(found.source)) is None or element.is_per_axis:
        return False
    Outline(quantize.output, [exact.input(found.source)]).replace(
        NormOp,
        dimensions=found.dimensions,
        centered=found.centered,
        epsilon=FloatAttr(found.epsilon, f64),
        floor=FloatAttr(found.floor, f64),
        **found.form.properties(),
    )
    return True
