"""What adds, constant factors and clamps do to real values, whatever their order and number."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import align, squeezed
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, quantized, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import is_float_convert

_ZERO: Any = np.float64(0)
_ONE: Any = np.float64(1)
_LEAST: Any = np.float64(-np.inf)
_GREATEST: Any = np.float64(np.inf)


class Affine(NamedTuple):
    """`clamp(low, sum(factor * value) + bias, high)`. A method gives `None` where the result has no such form."""

    terms: dict[Value, Array]
    bias: Array = _ZERO
    low: Array = _LEAST
    high: Array = _GREATEST

    @staticmethod
    def of(value: Value) -> Affine:
        """A constant, or else the one term `value`."""
        array = real_constant(value)
        return Affine({value: _ONE}) if array is None else Affine({}, array)

    @property
    def is_clamped(self) -> bool:
        return self.low is not _LEAST or self.high is not _GREATEST

    def times(self, other: Affine) -> Affine | None:
        """The product, if one of the two is a constant. A negative factor turns a clamp around."""
        if other.terms:
            return None if self.terms else other.times(self)
        factor = other.bias
        if not np.isfinite(factor).all() or (self.is_clamped and not factor.all()):
            return None
        terms = {value: old * factor for value, old in self.terms.items()}
        if not self.is_clamped:
            return Affine(terms, self.bias * factor)
        ends = self.low * factor, self.high * factor
        return Affine(terms, self.bias * factor, squeezed(np.minimum(*ends)), squeezed(np.maximum(*ends)))

    def over(self, other: Affine) -> Affine | None:
        return None if other.terms or not other.bias.all() else self.times(Affine({}, 1 / other.bias))

    def plus(self, other: Affine | None) -> Affine | None:
        """The sum. Only a constant can be added to a clamped form, and it moves the limits."""
        if other is None or not (np.isfinite(self.bias).all() and np.isfinite(other.bias).all()):
            return None
        bias = self.bias + other.bias
        if self.is_clamped or other.is_clamped:
            if other.terms:
                return None if self.terms else other.plus(self)
            return Affine(self.terms, bias, squeezed(self.low + other.bias), squeezed(self.high + other.bias))
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            terms[value] = terms[value] + factor if value in terms else factor
        return Affine(terms, bias)

    def negated(self) -> Affine | None:
        return self.times(Affine({}, -_ONE))

    def limited(self, other: Affine, choose: np.ufunc) -> Affine | None:
        """The `np.maximum` or the `np.minimum` of the two."""
        if other.terms:
            return None if self.terms else other.limited(self, choose)
        if not self.terms:
            return Affine({}, choose(self.bias, other.bias))
        if np.isnan(other.bias).any():
            return None
        return Affine(self.terms, self.bias, choose(self.low, other.bias), choose(self.high, other.bias))


def _clamp(low: Affine, x: Affine, high: Affine) -> Affine | None:
    raised = x.limited(low, np.maximum)
    return raised and raised.limited(high, np.minimum)


def _batch_norm(op: Op, x: Affine, *statistics: Affine) -> Affine | None:
    if any(form.terms for form in statistics):
        return None
    axis, rank = op.get("feature_index"), type_of(op.output).rank
    scale, offset, mean, variance = (align(np.atleast_1d(form.bias), [axis], rank) for form in statistics)
    factor = scale / np.sqrt(variance + op.get("epsilon"))
    scaled = x.times(Affine({}, factor))
    return scaled and scaled.plus(Affine({}, offset - mean * factor))


_RULES: dict[type[Op], Callable[..., Affine | None]] = {
    hlo.AddOp: lambda op, a, b: a.plus(b),
    hlo.SubtractOp: lambda op, a, b: a.plus(b.negated()),
    hlo.NegateOp: lambda op, a: a.negated(),
    hlo.MultiplyOp: lambda op, a, b: a.times(b),
    hlo.DivideOp: lambda op, a, b: a.over(b),
    hlo.MaximumOp: lambda op, a, b: a.limited(b, np.maximum),
    hlo.MinimumOp: lambda op, a, b: a.limited(b, np.minimum),
    hlo.ClampOp: lambda op, low, x, high: _clamp(low, x, high),
    hlo.BatchNormInferenceOp: _batch_norm,
    **dict.fromkeys((hlo.ConvertOp, hlo.UniformQuantizeOp, hlo.UniformDequantizeOp), lambda op, a: a),
}


AFFINE_OPS = tuple(_RULES)


def may_be_affine(op: Op) -> bool:
    """Whether `op` is of a kind that `affine_result` knows, and works on real values."""
    if isinstance(op, hlo.ConvertOp):
        return is_float_convert(op)
    return type(op) in _RULES and (is_float(op.output) or quantized(op.output) is not None)


def affine_result(op: Op, operands: Sequence[Affine]) -> Affine | None:
    """The real result of an op that `may_be_affine`, before it is rounded to its type."""
    if isinstance(op, hlo.ClampOp) and (operands[0].terms or operands[2].terms):
        return None  # a limit may be a scalar, which no term may be
    return _RULES[type(op)](op, *operands)


def loses_precision(op: Op) -> bool:
    """Whether `op` converts to a float type that rounds more coarsely than f32."""
    if not isinstance(op, hlo.ConvertOp):
        return False
    source, result = type_of(op.operand).stored, type_of(op.result).stored
    return result.bits < 32 and result is not source


def affine_form(result: Value, ops: Iterable[Op], terms: Iterable[Value] = ()) -> Affine | None:
    """`result` as a form over `terms` and over whatever else `ops` read. Each op comes after those that feed it.

    A clamp cannot be opened up, so a clamped value that is added to another becomes a term itself.
    """
    forms = {term: Affine({term: _ONE}) for term in terms}
    for op in ops:
        if isinstance(op, hlo.ConvertOp) and op.operand in forms and is_float(op.result):  # integers may be a term
            forms[op.output] = forms[op.operand]
        if op.output in forms or not may_be_affine(op) or is_constant(op.output):
            continue
        operands = [forms.get(x) or Affine.of(x) for x in op.inputs]
        form = affine_result(op, operands)
        if form is None:
            pairs = zip(op.inputs, operands, strict=True)
            form = affine_result(op, [Affine.of(x) if known.is_clamped else known for x, known in pairs])
        if form is None:
            return None
        forms[op.output] = form
    return forms.get(result) or Affine.of(result)
