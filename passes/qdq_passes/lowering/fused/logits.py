"""The scaled and masked scores of a softmax, as integers.

They are a sum of integer tensors times real weights. A mask's weight is huge, but any weight that outweighs all the
smaller terms by `VANISHING` gives the same softmax, so it is brought down to that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, frexp, inf, isfinite, ldexp
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.core.scalars import Array, i32, i64
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import Op, Value, ops_of, quantized, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant, real_number
from qdq_passes.analysis.values import is_constant_mask
from qdq_passes.rewriting import Builder, Declined, Expr

VANISHING = 28.0
"""`exp(-VANISHING)` is below 2^-40."""

_UNIT = 2.0**-20  # of logits that mix several scales
_CONSTANT_UNIT = 2.0**-24
_HUGE = 2.0**12  # a constant this large is a penalty
_MOST_PENALTIES = 8
_INFINITE = 2.0**200
_ABSORBING = 2.0**24  # f32 loses a term that is this much smaller than the one it is added to


class _Part(NamedTuple):
    values: Expr | Array
    """An array is a constant that broadcasts."""
    weight: float


class _UnknownShapeError(Exception):
    """Nothing tells the shape of a constant part."""


@dataclass(frozen=True)
class Logits:
    """The real logits are `values * unit`, as far as a softmax can tell."""

    values: Expr
    unit: float


def integer_logits(op: SoftmaxOp, operands: Sequence[Expr], build: Builder) -> Logits | Declined:
    block = op.body.block
    ops = ops_of(block)[: op.logits.data + 1]
    reader = _Reader(dict(zip(block.args, operands, strict=True)), build)
    try:
        for inner in ops:
            reader.read(inner)
    except _UnknownShapeError:
        return Declined("a mask of dynamic shape is made of constants alone")
    parts, model = reader.parts(ops[-1].output), reader.model(ops[-1].output)
    levels: dict[float, Expr] = {}
    for values, weight in parts:
        signed = model.like(values) if weight > 0 else -model.like(values)
        levels[abs(weight)] = levels[abs(weight)] + signed if abs(weight) in levels else signed
    if not all(weight > 0 and isfinite(weight) for weight in levels):
        return Declined("a factor of the scores is zero or not finite")
    return _compressed(sorted(levels.items(), key=lambda level: level[0]), build)


class _Reader:
    """Reads each real value before the logits as a list of parts, and builds their integers."""

    def __init__(self, operands: dict[Value, Expr], build: Builder) -> None:
        self._integers, self._build = operands, build
        self._parts: dict[Value, list[_Part]] = {}

    def parts(self, value: Value) -> list[_Part]:
        array = real_constant(value)
        return self._parts[value] if array is None else _constant_parts(array)

    def model(self, *values: Value) -> Expr:
        """Some integers of the shape that `values` have."""
        built = (part.values for value in values for part in self.parts(value) if isinstance(part.values, Expr))
        if (model := next(built, None)) is None and not type_of(values[0]).is_static:
            raise _UnknownShapeError
        return model or self._build.constant(0, i64, type_of(values[0]).shape)

    def read(self, op: Op) -> None:
        if is_float(op.output) and is_constant(op.output):
            return
        if is_float(op.output):
            self._parts[op.output] = self._computed(op)
        elif is_discrete(op.output) and all(x in self._integers for x in op.inputs):  # a constant mask
            operands = [self._integers[x] for x in op.inputs]
            self._integers[op.output] = self._build.expr(self._build.like(op, operands, [op.output.type], []).output)
        elif isinstance(op, hlo.GetDimensionSizeOp):
            size = self._build.like(op, [self.model(op.operand)], [op.output.type], [])
            self._integers[op.output] = self._build.expr(size.output)

    def _computed(self, op: Op) -> list[_Part]:
        first = op.inputs[0]
        if element := quantized(first):
            stored = self._integers[first].within(element.storage_min, element.storage_max)
            return [_Part(stored.to(i64) - element.zero_point, element.scale)]
        if isinstance(op, hlo.ConvertOp):
            return [_Part(_widened(self._integers[first]), 1.0)] if is_discrete(first) else self.parts(first)
        if isinstance(op, hlo.AddOp | hlo.SubtractOp):
            return self.parts(first) + _times(self.parts(op.rhs), 1 if isinstance(op, hlo.AddOp) else -1)
        if isinstance(op, hlo.NegateOp):
            return _times(self.parts(first), -1)
        if isinstance(op, hlo.DivideOp):
            return _times(self.parts(first), 1 / (real_number(op.rhs) or inf))
        if isinstance(op, hlo.MultiplyOp):
            return self._multiplied(op)
        if isinstance(op, hlo.SelectOp):
            return self._selected(op)
        return self._moved(op)

    def _multiplied(self, op: hlo.MultiplyOp) -> list[_Part]:
        """By a number, or by a constant mask."""
        for operand, other in (op.inputs, op.inputs[::-1]):
            if factor := real_number(other):
                return _times(self.parts(operand), factor)
        operand, other = op.inputs if is_constant_mask(op.rhs) else op.inputs[::-1]
        mask = np.asarray(real_constant(other), np.int64)
        return [_Part(values * mask, weight) for values, weight in self.parts(operand)]

    def _selected(self, op: hlo.SelectOp) -> list[_Part]:
        chosen = self._integers[op.pred].to(i64).within(0, 1)
        if chosen.rank < type_of(op.result).rank:
            chosen = chosen.broadcast_like(self.model(*op.inputs[1:]), [])
        keeps = zip((chosen, 1 - chosen), op.inputs[1:], strict=True)
        return [_Part(keep * values, weight) for keep, x in keeps for values, weight in self.parts(x)]

    def _moved(self, op: Op) -> list[_Part]:
        source, *shapes = op.inputs
        model, result = self.model(source), type_of(op.output).with_element(i64)

        def move(values: Expr) -> Expr:
            moved = self._build.like(op, [values, *(self._integers[x] for x in shapes)], [result], [])
            return self._build.expr(moved.output).within_union([values])

        return [_Part(move(model.like(values)), weight) for values, weight in self.parts(source)]


def _widened(integers: Expr) -> Expr:
    if integers.element.is_bool:
        return integers.to(i64).within(0, 1)
    return integers.clamp(i32.min, i32.max).to(i64)


def _times(parts: list[_Part], factor: float) -> list[_Part]:
    return [_Part(values, weight * factor) for values, weight in parts]


def _constant_parts(array: Array) -> list[_Part]:
    """A part for each penalty in the constant, and one for its ordinary numbers."""
    array = np.nan_to_num(array, nan=0, posinf=_INFINITE, neginf=-_INFINITE)
    if not array.ndim:
        return [_Part(np.ones((), np.int64), float(array))] if array else []
    is_huge = np.abs(array) >= _HUGE
    penalties = np.unique(array[is_huge]).tolist()
    if len(penalties) > _MOST_PENALTIES:
        penalties, is_huge = [], np.zeros_like(is_huge)
    parts = [_Part(np.asarray(array == penalty, np.int64), penalty) for penalty in penalties]
    rest = np.rint(np.where(is_huge, 0, array) / _CONSTANT_UNIT)
    return parts + ([_Part(np.clip(rest, -(2.0**62), 2.0**62).astype(np.int64), _CONSTANT_UNIT)] if rest.any() else [])


def _compressed(levels: list[tuple[float, Expr]], build: Builder) -> Logits | Declined:
    """The sum of the levels, from the least weight up."""
    reaches = np.cumsum([weight * _width(values) for weight, values in levels])
    dominates = [weight > reach + VANISHING for (weight, _), reach in zip(levels[1:], reaches, strict=False)]
    unit = levels[0][0] if all(dominates) else _UNIT
    total: Expr | None = None
    magnitude = 0.0
    for (weight, values), is_penalty in zip(levels, (False, *dominates), strict=True):
        steps = weight / unit
        if total is not None and is_penalty:
            steps = _width(total) + ceil(VANISHING / unit)
        if steps * values.magnitude + (0 if total is None else total.magnitude) >= 2**61:
            return Declined("the scores and their masks do not fit i64")
        term = _scaled(values, steps)
        if total is not None and is_penalty and weight > _ABSORBING * magnitude:
            total = build.select(values.compare("EQ", 0), total, term)
        else:
            total = term if total is None else total + term
        magnitude += weight * values.magnitude
    assert total is not None
    return Logits(total, unit)


def _width(values: Expr) -> int:
    return values.bounds[1] - values.bounds[0]


def _scaled(values: Expr, factor: float) -> Expr:
    """`values * factor` within a unit, where that fits i64."""
    if factor == int(factor):
        return values * int(factor)
    shift = min(62 - frexp(factor * max(values.magnitude, 1))[1], 62)
    return (values * round(ldexp(factor, shift))) >> shift
