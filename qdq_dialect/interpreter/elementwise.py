"""Elementwise ops."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qdq_dialect.core.floats import bits_of
from qdq_dialect.core.scalars import Array, f32
from qdq_dialect.interpreter.elements import as_double, dequantize_to_f32, from_bits, recast, to_bits, total_order
from qdq_dialect.interpreter.kernels import Kernel, RegionRunner, pointwise, register
from qdq_dialect.ir import Op, type_of

Function = Callable[..., Any]
_MANY = 1024
"""From so many elements on, masking bits is quicker than `np.where`."""
_LARGE = 1 << 16
"""More elements than any table has."""


def in_double(function: Function) -> Function:
    """NumPy's `f32` functions are a few units off, and differ between machines. Its `f64` ones, rounded, are not."""
    return lambda *operands: function(*map(as_double, operands))


def _in_double_unless_large(function: Function) -> Function:
    """For the functions of a network's activations, where `f64` would take a good part of the whole run."""
    accurate = in_double(function)
    return lambda x: function(x) if x.size > _LARGE and x.dtype.kind == "f" else accurate(x)


def without_op(function: Function) -> Function:
    """`function`, with the op as a further first argument that it ignores."""
    return lambda op, *operands: function(*operands)


def define(functions: dict[str, Function]) -> None:
    """Register elementwise ops that depend on nothing but their operands."""

    for names, function in functions.items():
        pointwise(names)(without_op(function))


def _with_signed_zeros(choose: np.ufunc, merge: np.ufunc) -> Function:
    """NumPy picks either of 0 and -0. Asking in both orders and merging the bits gives IEEE's answer."""

    def function(lhs: Array, rhs: Array) -> Array:
        result = np.asarray(choose(lhs, rhs))
        if result.dtype.kind == "f":
            bits = bits_of(result)
            merge(bits, np.asarray(choose(rhs, lhs)).view(bits.dtype), out=bits)
        return result

    return function


maximum = _with_signed_zeros(np.maximum, np.bitwise_and)
minimum = _with_signed_zeros(np.minimum, np.bitwise_or)


def multiply(lhs: Array, rhs: Array) -> Any:
    """NumPy's complex product fuses a multiply and an add on some machines only."""
    if lhs.dtype.kind != "c":
        return lhs * rhs
    return make_complex(lhs.real * rhs.real - lhs.imag * rhs.imag, lhs.real * rhs.imag + lhs.imag * rhs.real)


def divide(lhs: Array, rhs: Array) -> Any:
    """Integers divide towards zero. As in XLA, dividing by zero gives all ones."""
    if lhs.dtype.kind in "fc":
        return _divide_complex(lhs, rhs) if lhs.dtype.kind == "c" else lhs / rhs
    return np.where(rhs == 0, ~np.zeros((), lhs.dtype), (lhs - np.fmod(lhs, rhs)) // rhs)


_divide_complex = in_double(np.divide)


def remainder(lhs: Array, rhs: Array) -> Any:
    if lhs.dtype.kind == "c":
        quotient = lhs / rhs
        return lhs - (np.trunc(quotient.real) + 1j * np.trunc(quotient.imag)) * rhs
    return np.fmod(lhs, rhs) if lhs.dtype.kind == "f" else np.where(rhs == 0, lhs, np.fmod(lhs, rhs))


def power(lhs: Array, rhs: Array) -> Any:
    if lhs.dtype.kind in "fc":
        return in_double(np.power)(lhs, rhs)
    # Only 1 and -1 have a negative power that is not a fraction.
    is_negative = rhs < 0
    return np.where(is_negative & (np.abs(lhs) != 1), 0, np.power(lhs, np.where(is_negative, rhs & 1, rhs)))


def sign(operand: Array) -> Any:
    if operand.dtype.kind == "c":
        return np.where(operand == 0, 0, in_double(lambda z: z / np.abs(z))(operand))
    return np.where(operand == 0, operand, np.sign(operand))


def atan2(lhs: Array, rhs: Array) -> Any:
    if lhs.dtype.kind == "c":
        return -1j * np.log((rhs + 1j * lhs) / np.sqrt(rhs * rhs + lhs * lhs))
    return np.arctan2(lhs, rhs)


def cbrt(operand: Array) -> Any:
    if operand.dtype.kind == "c":
        return np.cbrt(np.abs(operand)) * np.exp(1j * np.angle(operand) / 3)
    return np.cbrt(operand)


def round_nearest_afz(operand: Array) -> Any:
    whole = np.trunc(operand)
    return np.where(np.abs(operand - whole) >= 0.5, whole + np.sign(operand), whole)


def select(pred: Array, on_true: Array, on_false: Array) -> Array:
    """`np.where` branches on each element, which takes several times as long as masking the bits."""
    if pred.size < _MANY or on_true.dtype != on_false.dtype or on_true.dtype.kind == "c":
        return np.where(pred, on_true, on_false)
    true_bits, false_bits = bits_of(on_true), bits_of(on_false)
    bits: Array = (true_bits ^ false_bits) * pred
    bits ^= false_bits
    return bits.view(on_true.dtype)


def make_complex(lhs: Array, rhs: Array) -> Array:
    result = np.empty(np.broadcast_shapes(lhs.shape, rhs.shape), np.promote_types(lhs.dtype, np.complex64))
    result.real, result.imag = lhs, rhs
    return result


FUNCTIONS: dict[str, Function] = {
    "abs": lambda x: in_double(np.abs)(x) if x.dtype.kind == "c" else np.abs(x),
    "add": np.add,
    "and": np.bitwise_and,
    "atan2": in_double(atan2),
    "cbrt": in_double(cbrt),
    "ceil": np.ceil,
    "clamp": lambda low, operand, high: minimum(maximum(operand, low), high),
    "complex": make_complex,
    "convert uniform_quantize quant.qcast quant.dcast": lambda operand: operand,
    "cosine": in_double(np.cos),
    "divide": divide,
    "exp2": in_double(np.exp2),
    "exponential": _in_double_unless_large(np.exp),
    "exponential_minus_one": in_double(np.expm1),
    "floor": np.floor,
    "imag": np.imag,
    "is_finite": np.isfinite,
    "log": in_double(np.log),
    "log2": in_double(np.log2),
    "log_plus_one": in_double(np.log1p),
    "logistic": _in_double_unless_large(lambda x: 1 / (1 + np.exp(-x))),
    "maximum": maximum,
    "minimum": minimum,
    "multiply": multiply,
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "power": power,
    "real": np.real,
    "remainder": remainder,
    "round_nearest_afz": round_nearest_afz,
    "round_nearest_even": np.rint,
    "rsqrt": in_double(lambda x: 1 / np.sqrt(x)),
    "select": select,
    "sign": sign,
    "sine": in_double(np.sin),
    "sqrt": lambda x: in_double(np.sqrt)(x) if x.dtype.kind == "c" else np.sqrt(x),
    "subtract": np.subtract,
    "tan": in_double(np.tan),
    "tanh": _in_double_unless_large(np.tanh),
    "xor": np.bitwise_xor,
}
define(FUNCTIONS)

_DIRECTIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "GE": np.greater_equal,
    "GT": np.greater,
    "LE": np.less_equal,
    "LT": np.less,
}


@pointwise("compare")
def compare(op: Op, lhs: Array, rhs: Array) -> Any:
    return _DIRECTIONS[op.get("comparison_direction")](comparison_key(op, lhs), comparison_key(op, rhs))


def comparison_key(op: Op, operand: Array) -> Array:
    """Numbers that NumPy orders as the compare `op` orders `operand`."""
    if op.get("compare_type") == "TOTALORDER" and operand.dtype.kind == "f":
        return total_order(operand)
    return operand


def _width(op: Op) -> int:
    return type_of(op.output).stored.bits


@pointwise("shift_left")
def shift_left(op: Op, lhs: Array, rhs: Array) -> Any:
    return to_bits(lhs, _width(op)) << to_bits(rhs, _width(op))


@pointwise("shift_right_logical")
def shift_right_logical(op: Op, lhs: Array, rhs: Array) -> Any:
    return to_bits(lhs, _width(op)) >> to_bits(rhs, _width(op))


@pointwise("shift_right_arithmetic")
def shift_right_arithmetic(op: Op, lhs: Array, rhs: Array) -> Any:
    """The top bit is copied, whether or not the type is signed."""
    bits, signed = _width(op), f"i{lhs.itemsize}"
    spare = 8 * lhs.itemsize - bits
    return lhs.astype(signed) << spare >> spare >> np.minimum(to_bits(rhs, bits), bits - 1).astype(signed)


@pointwise("popcnt")
def popcnt(op: Op, operand: Array) -> Any:
    return np.bitwise_count(to_bits(operand, _width(op)))


@pointwise("count_leading_zeros")
def count_leading_zeros(op: Op, operand: Array) -> Any:
    bits = _width(op)
    smeared = to_bits(operand, bits)
    for level in range((bits - 1).bit_length()):
        smeared = smeared | smeared >> (1 << level)
    return bits - np.bitwise_count(smeared)


@pointwise("reduce_precision")
def reduce_precision(op: Op, operand: Array) -> Any:
    exponent_bits, mantissa_bits = op.get("exponent_bits"), min(op.get("mantissa_bits"), 52)
    dropped = 52 - mantissa_bits
    bits: Array = np.asarray(operand.astype(np.float64)).view(np.uint64)
    if dropped:
        half, is_odd = 1 << (dropped - 1), (bits >> dropped) & 1
        bits = (bits + (half - 1) + is_odd) >> dropped << dropped
    result = np.asarray(bits).view(np.float64)
    if exponent_bits < _exponent_bits(type_of(op.output)):
        bias = (1 << (exponent_bits - 1)) - 1
        result = np.where(np.abs(result) >= 2.0 ** (bias + 1), np.copysign(np.inf, result), result)
        result = np.where(np.abs(result) < 2.0 ** (1 - bias), np.copysign(0.0, result), result)
    return np.where(np.isnan(operand), operand if mantissa_bits else np.inf, result)


def _exponent_bits(type: Any) -> int:
    import ml_dtypes

    return int(ml_dtypes.finfo(getattr(type.element, "expressed", type.element).dtype).nexp)


def bitcast_convert(scope: RegionRunner, op: Op, operands: Sequence[Array]) -> list[Array]:
    """A wider element is cut into narrower ones, or made of them, with the lowest bits first."""
    (operand,) = operands
    source, result = type_of(op.inputs[0]).stored, type_of(op.output).stored
    if source.bits % 8 == 0 and result.bits % 8 == 0:
        if source.bits == result.bits:
            return [operand.view(result.dtype)]
        shape = (*operand.shape, source.bits // result.bits) if source.bits > result.bits else operand.shape[:-1]
        return [np.ascontiguousarray(operand).reshape(-1).view(result.dtype).reshape(shape)]
    patterns: Array = to_bits(operand, source.bits).astype(np.uint64)
    shifts = np.arange(0, max(source.bits, result.bits), min(source.bits, result.bits), dtype=np.uint64)
    if source.bits > result.bits:
        patterns = patterns[..., None] >> shifts & ((1 << result.bits) - 1)
    elif source.bits < result.bits:
        patterns = np.bitwise_or.reduce(patterns << shifts, axis=-1)
    return [from_bits(np.asarray(patterns), result)]


register("bitcast_convert quant.scast", Kernel(bitcast_convert))


def _dequantize(scope: RegionRunner, op: Op, operands: Sequence[Array]) -> list[Array]:
    """Measuring a quantized model does this to all its weights, for each sample."""
    (stored,), source, result = operands, type_of(op.inputs[0]), type_of(op.output)
    quick = dequantize_to_f32(stored, source) if result.element is f32 else None
    return [recast(stored, source, result) if quick is None else quick]


register("uniform_dequantize", Kernel(_dequantize, is_elementwise=True))
