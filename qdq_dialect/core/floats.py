"""Rounding floats, and spelling them as MLIR does.

A float has six digits where they give its value back, else all that its type needs, and its bits if those digits have
no point. The digits are LLVM's, which `%e` does not always give. LLVM rounds a tie up, and where it keeps no digit to
round by, it truncates: so the double 0.7 is `0.69999999999999996`, though 0.1 is `1.000000e-01`.
"""

import math
import struct

import numpy as np

from qdq_dialect.core.scalars import Array, ScalarType

_SINGLE_DIGITS, _DOUBLE_DIGITS = 9, 17
"""The significant digits that tell any two values of `f32`, and of `f64`, apart."""
_SHORT_DIGITS = 6
_MOST_ZEROS = 3
"""A number that needs more zeros beside its digits is spelled with an exponent."""


class _Powers(dict[int, int]):
    def __init__(self, base: int) -> None:
        self._base = base

    def __missing__(self, exponent: int) -> int:
        self[exponent] = power = int(self._base**exponent)
        return power


_POWERS_OF_5, _POWERS_OF_10 = _Powers(5), _Powers(10)


def round_to(doubles: Array, type: ScalarType) -> Array:
    """Round once, to even. What is too large becomes infinite."""
    with np.errstate(all="ignore"):
        if str(type) in ("f16", "f32", "f64"):
            return doubles.astype(type.dtype)
        return round_to_odd(doubles).astype(type.dtype)  # ml_dtypes would round to even twice, first to f32


def round_to_odd(doubles: Array) -> Array:
    """Round to `f32`, keeping in the last bit whether any were lost, so that a second rounding is right."""
    nearest = np.asarray(doubles.astype(np.float32))
    is_inexact = np.isfinite(nearest) & (nearest != doubles)
    went_away_from_zero = is_inexact & (np.abs(nearest) > np.abs(doubles))
    truncated = bits_of(nearest) - went_away_from_zero
    return np.asarray(truncated | is_inexact).view(np.float32)


def bits_of(values: Array) -> Array:
    """A view of each element's bits."""
    return values.view(f"u{values.itemsize}")


def spell_float(value: float) -> str:
    """A double, such as a scale."""
    if math.isfinite(value):
        if float(f"{value:.5e}") == value:  # most scales have more digits, and this tells it quickly
            short = _spell_short(value)
            if float(short) == value:
                return short
        full = _spell_full(value, _DOUBLE_DIGITS)
        if "." in full:
            return full
    return f"0x{struct.pack('>d', value).hex().upper()}"


def spell_floats(values: Array, type: ScalarType) -> list[str]:
    """A literal for each element of a vector. Six digits give back any value of a type narrower than `f32`."""
    doubles, precision = tuple(values.tolist()), _DOUBLE_DIGITS if type.bits > 32 else _SINGLE_DIGITS
    # LLVM's six digits take longer to find than the nearest six, and give a value back only if those do.
    nearest = ("%.5e " * len(doubles) % doubles).split()
    candidates = [index for index in _giving_back(nearest, values, type) if math.isfinite(doubles[index])]
    literals = [""] * len(doubles)
    if candidates:
        shorts = [_spell_short(doubles[index]) for index in candidates]
        for position in _giving_back(shorts, values[candidates], type):
            literals[candidates[position]] = shorts[position]
    for index, value in enumerate(doubles):
        if not literals[index]:
            full = _spell_full(value, precision) if math.isfinite(value) else ""
            literals[index] = full if "." in full else _spell_bits(values, index, type)
    return literals


def _giving_back(literals: list[str], values: Array, type: ScalarType) -> list[int]:
    """The positions of the literals that are read as the value there."""
    reread = round_to(np.array(list(map(float, literals))), type).tolist()
    return [index for index, value in enumerate(values.tolist()) if reread[index] == value]


def _spell_bits(values: Array, index: int, type: ScalarType) -> str:
    return f"0x{int(bits_of(values)[index]):0{(type.bits + 3) // 4}X}"


def _spell_short(value: float) -> str:
    """A finite value to six digits, padded to seven: `3.400000e+01`."""
    digits, exponent = _decimal(abs(value), _SHORT_DIGITS) if value else ("0", 0)
    return f"{'-' if math.copysign(1, value) < 0 else ''}{digits[0]}.{digits[1:]:0<6}e{exponent:+03}"


def _spell_full(value: float, precision: int) -> str:
    """A finite value other than zero, to `precision` digits. A whole number may come without a point."""
    digits, exponent = _decimal(abs(value), precision)
    sign, whole = "-" if value < 0 else "", exponent + 1
    if exponent < -_MOST_ZEROS or whole > precision or whole > len(digits) + _MOST_ZEROS:
        return f"{sign}{digits[0]}.{digits[1:] or '0'}E{exponent:+}"
    if exponent < 0:
        return f"{sign}0.{'0' * -whole}{digits}"
    if whole < len(digits):
        return f"{sign}{digits[:whole]}.{digits[whole:]}"
    return sign + digits.ljust(whole, "0")


def _decimal(value: float, precision: int) -> tuple[str, int]:
    """The leading digits of a positive value, without trailing zeros, and the power of ten of the first one."""
    numerator, denominator = value.as_integer_ratio()
    places = denominator.bit_length() - 1
    exact = numerator * _POWERS_OF_5[places]  # n / 2^k is n * 5^k / 10^k
    # LLVM first drops the digits that it judges by the bit length to be spare. 196/59 is just over log2(10).
    spare_bits = exact.bit_length() - (precision * 196 + 58) // 59
    dropped = spare_bits * 59 // 196 if spare_bits > 0 else 0
    digits = str(exact // _POWERS_OF_10[dropped])
    exponent = len(digits) - 1 + dropped - places
    if digits[precision : precision + 1] < "5":
        return digits[:precision].rstrip("0"), exponent
    rounded = str(int(digits[:precision]) + 1)
    return rounded.rstrip("0"), exponent + len(rounded) - precision
