"""Functions of f32 vectors, to a few units in the last place. Subnormal results are zero, as they are in XLA."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir

from qdq.native.codegen.emitter import I32, Emitter, Llvm, filled
from qdq_dialect.core.scalars import Array


def _fitted(function: Callable[[Array], Array], low: float, high: float, degree: int) -> list[float]:
    """The polynomial that equals `function` at Chebyshev's points, from its constant term up."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return list(series.convert(kind=np.polynomial.Polynomial).coef)


def _scaled_erfc(points: Array) -> Array:
    return np.array([math.erfc(x) * math.exp(x * x) for x in points])


_LN2_HIGH = 355 / 512  # so few bits that its product with an exponent is exact
_EXP = [1.0, *_fitted(lambda r: np.expm1(r) / r, -math.log(2) / 2, math.log(2) / 2, 5)]
_EXP_LIMITS = (-87.5, 89.0)
"""At these the result is already zero, and already infinite."""
_NEAR_ZERO = 0.625
_TANH = _fitted(lambda square: np.tanh(np.sqrt(square)) / np.sqrt(square), 0, _NEAR_ZERO**2, 5)
_ERF = _fitted(lambda square: np.vectorize(math.erf)(np.sqrt(square)) / np.sqrt(square), 0, _NEAR_ZERO**2, 5)
_EXPM1 = _fitted(lambda x: np.expm1(x) / x, -_NEAR_ZERO, _NEAR_ZERO, 7)
_ROOT_OF_HALF = math.sqrt(0.5)
_LOG = _fitted(lambda f: (np.log1p(f) - f) / f**2, _ROOT_OF_HALF - 1, 2 * _ROOT_OF_HALF - 1, 8)
_ERFC_SCALE, _ERFC_ZERO = 0.35, math.sqrt(-_EXP_LIMITS[0])
_ERFC = _fitted(lambda t: _scaled_erfc((1 / t - 1) / _ERFC_SCALE) / t, 1 / (1 + _ERFC_SCALE * _ERFC_ZERO), 1, 8)


def _multiply_add(emit: Emitter, a: Llvm, b: Llvm | float, c: Llvm | float) -> Llvm:
    return emit.lanewise("fmuladd", *(filled(a.type, x) if isinstance(x, float) else x for x in (a, b, c)))


def _polynomial(emit: Emitter, x: Llvm, coefficients: Sequence[float]) -> Llvm:
    total = filled(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _multiply_add(emit, total, x, float(coefficient))
    return total


def clamped(emit: Emitter, low: Llvm, x: Llvm, high: Llvm) -> Llvm:
    """For limits that are numbers. A NaN passes through, and each side is one instruction."""
    x = emit.select(emit.fcmp_ordered(">", low, x), low, x)
    return emit.select(emit.fcmp_ordered("<", high, x), high, x)


def exponential(emit: Emitter, x: Llvm) -> Llvm:
    return _exponential(emit, clamped(emit, filled(x.type, _EXP_LIMITS[0]), x, filled(x.type, _EXP_LIMITS[1])))


def _exponential(emit: Emitter, x: Llvm) -> Llvm:
    """With `x = n ln 2 + r`, it is `2^(n - 1) * 2 exp(r)`. So split, the power of two is in range up to overflow."""
    type, integers = x.type, ir.VectorType(I32, x.type.count)
    # Adding 1.5 * 2^23 rounds to an integer, and leaves the biased exponent of 2^(n - 1) in the low bits.
    shift = 1.5 * 2**23 + 126
    shifted = _multiply_add(emit, x, 1 / math.log(2), shift)
    n = emit.fsub(shifted, filled(type, shift))
    r = _multiply_add(emit, n, _LN2_HIGH - math.log(2), _multiply_add(emit, n, -_LN2_HIGH, x))
    power = emit.bitcast(emit.shl(emit.bitcast(shifted, integers), filled(integers, 23)), type)
    return emit.fmul(_polynomial(emit, r, [2 * coefficient for coefficient in _EXP]), power)


def exponential_minus_one(emit: Emitter, x: Llvm) -> Llvm:
    is_near = emit.fcmp_ordered("<", emit.lanewise("fabs", x), filled(x.type, _NEAR_ZERO))
    far = emit.fsub(exponential(emit, x), filled(x.type, 1.0))
    return emit.select(is_near, emit.fmul(x, _polynomial(emit, x, _EXPM1)), far)


def log(emit: Emitter, x: Llvm) -> Llvm:
    """With `x = 2^n (1 + f)` and `1 + f` between the square roots of a half and of two, it is `n ln 2 + log(1 + f)`."""
    type, integers = x.type, ir.VectorType(I32, x.type.count)
    bits, mantissa = emit.bitcast(x, integers), filled(integers, 23)
    n = emit.ashr(emit.sub(bits, filled(integers, int(np.float32(_ROOT_OF_HALF).view(np.int32)))), mantissa)
    f = emit.fsub(emit.bitcast(emit.sub(bits, emit.shl(n, mantissa)), type), filled(type, 1.0))
    small = _multiply_add(emit, emit.fmul(f, f), _polynomial(emit, f, _LOG), f)
    found = _multiply_add(emit, emit.sitofp(n, type), math.log(2), small)
    least = filled(type, float(np.finfo(np.float32).smallest_normal))
    found = emit.select(emit.fcmp_ordered("<", x, filled(type, math.inf)), found, x)
    found = emit.select(emit.fcmp_ordered("<", x, least), filled(type, -math.inf), found)
    return emit.select(emit.fcmp_ordered("<=", x, emit.fneg(least)), filled(type, math.nan), found)


def log_plus_one(emit: Emitter, x: Llvm) -> Llvm:
    """The logarithm of the rounded sum, and its slope times what the rounding lost."""
    one = filled(x.type, 1.0)
    total = emit.fadd(one, x)
    lost = emit.fdiv(emit.fsub(x, emit.fsub(total, one)), total)
    return emit.fadd(log(emit, total), emit.select(emit.fcmp_ordered("ord", lost, lost), lost, x.type(None)))


def logistic(emit: Emitter, x: Llvm) -> Llvm:
    one = filled(x.type, 1.0)
    return emit.fdiv(one, emit.fadd(one, exponential(emit, emit.fneg(x))))


def tanh(emit: Emitter, x: Llvm) -> Llvm:
    """`1 - 2 / (exp(2 |x|) + 1)`, but near zero, where that would cancel."""
    one, size = filled(x.type, 1.0), emit.lanewise("fabs", x)
    share = emit.fdiv(filled(x.type, 2.0), emit.fadd(exponential(emit, emit.fadd(size, size)), one))
    return _odd_function(emit, x, _TANH, emit.fsub(one, share))


def erfc(emit: Emitter, x: Llvm) -> Llvm:
    """For `x >= 0` it is `exp(-x^2)` times a polynomial in `t = 1 / (1 + 0.35 x)`."""
    size, greatest = emit.lanewise("fabs", x), filled(x.type, _ERFC_ZERO)
    size = emit.select(emit.fcmp_ordered("<", greatest, size), greatest, size)
    t = emit.fdiv(filled(x.type, 1.0), _multiply_add(emit, size, _ERFC_SCALE, 1.0))
    tail = emit.fmul(_exponential(emit, emit.fmul(emit.fneg(size), size)), emit.fmul(t, _polynomial(emit, t, _ERFC)))
    return emit.select(emit.fcmp_ordered("<", x, x.type(None)), emit.fsub(filled(x.type, 2.0), tail), tail)


def erf(emit: Emitter, x: Llvm) -> Llvm:
    """`1 - erfc(|x|)`, but near zero, where that would cancel."""
    size = emit.lanewise("fabs", x)
    return _odd_function(emit, x, _ERF, emit.fsub(filled(x.type, 1.0), erfc(emit, size)))


def _odd_function(emit: Emitter, x: Llvm, near: Sequence[float], far: Llvm) -> Llvm:
    """Near zero it is `x` times a polynomial in its square. `far` is its value at `|x|` elsewhere."""
    size = emit.lanewise("fabs", x)
    is_near = emit.fcmp_ordered("<", size, filled(x.type, _NEAR_ZERO))
    small = emit.fmul(size, _polynomial(emit, emit.fmul(x, x), near))
    return emit.lanewise("copysign", emit.select(is_near, small, far), x)


_ALL = (erf, erfc, exponential, exponential_minus_one, log, log_plus_one, logistic, tanh)
FUNCTIONS = {function.__name__: function for function in _ALL}
