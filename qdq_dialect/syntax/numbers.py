"""Number literals to arrays, and back."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from qdq_dialect.core.errors import ParseError
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.quant.uniform import spell_float
from qdq_dialect.syntax.scanner import read_integer

FLOAT = r"-?\d++\.\d*+(?:[eE][-+]?\d++)?+"
NUMBER = rf"(?:{FLOAT}|-?0x[0-9a-fA-F]++|-?\d++)"


def read_numbers(literals: Sequence[str], type: ScalarType) -> Array:
    """The vector that literals spell. Each is `true`, `false` or a match of `NUMBER`."""
    check_has_values(type)
    if type.is_float:
        return _read_floats(literals, type)
    dtype, widest = type.dtype, np.uint64 if type.is_unsigned else np.int64
    return np.array([read_typed_integer(literal, type) for literal in literals], widest).astype(dtype)


def check_has_values(type: ScalarType) -> None:
    if str(type) == "tf32" or not type.bits:
        raise ParseError(f"values of type {type} are not supported")


def read_typed_integer(literal: str, type: ScalarType) -> int:
    """As in MLIR, a signless type also takes the unsigned spelling of its bits: 255 is -1 in `i8`."""
    if literal in ("true", "false"):
        if not type.is_bool:
            raise ParseError(f"'{literal}' is not a value of type {type}")
        return int(literal == "true")
    if "." in literal:
        raise ParseError(f"expected an integer of type {type}, not {literal[:40]}")
    value = read_integer(literal)
    if value is not None and type.min <= value <= type.max:
        return value
    if value == -1 and type.is_bool:
        return 1
    if value is not None and str(type) == f"i{type.bits}" and 0 < value < 1 << type.bits:
        return value - (1 << type.bits)
    raise ParseError(f"{literal[:40]} is out of range for {type}")


def _read_floats(literals: Sequence[str], type: ScalarType) -> Array:
    patterns = {i: _read_bits(literal, type) for i, literal in enumerate(literals) if "." not in literal}
    decimals = ["0" if i in patterns else literal for i, literal in enumerate(literals)] if patterns else literals
    values = _round(np.array(list(map(float, decimals))), type)
    if patterns:
        bits_of(values)[list(patterns)] = list(patterns.values())
    return values


def _read_bits(literal: str, type: ScalarType) -> int:
    if not literal.startswith("0x"):
        raise ParseError(f"expected a float of type {type}, with a point or in hexadecimal, not {literal[:40]}")
    if (bits := read_integer(literal)) is None or bits >> type.bits:
        raise ParseError(f"{literal[:40]} has too many bits for {type}")
    return bits


def _round(doubles: Array, type: ScalarType) -> Array:
    """Round once, to even. What is too large becomes infinite."""
    with np.errstate(all="ignore"):
        if str(type) in ("f16", "f32", "f64"):
            return doubles.astype(type.dtype)
        # ml_dtypes rounds through f32. Rounding to odd on the way keeps the second rounding exact.
        singles = doubles.astype(np.float32)
        is_even_and_inexact = (singles != doubles) & (bits_of(singles) % 2 == 0)
        other = np.nextafter(singles, np.where(doubles > singles, np.inf, -np.inf).astype(np.float32))
        return np.where(is_even_and_inexact, other, singles).astype(type.dtype)


def bits_of(values: Array) -> Array:
    """A view of each element's bits."""
    return values.view(f"u{values.itemsize}")


def spell_numbers(values: Array, type: ScalarType) -> list[str]:
    """A literal for each element of a vector."""
    if type.is_bool:
        return ["true" if value else "false" for value in values.tolist()]
    if type.is_integer:
        return list(map(str, values.tolist()))
    if type.is_complex:
        parts = spell_numbers(values.view(type.part.dtype), type.part)
        return [f"({real},{imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)]
    return _spell_floats(values, type)


def _spell_floats(values: Array, type: ScalarType) -> list[str]:
    """As MLIR does: six digits where they give the value back, and else all that the type needs."""
    doubles = tuple(values.tolist())
    short = ("%.5e " * len(doubles) % doubles).replace("e", "0e").split()
    full = (
        (("%.17G " if type.bits > 32 else "%.9G ") * len(doubles) % doubles).replace("E-0", "E-").replace("E+0", "E+")
    )
    reread = _round(np.array(list(map(float, short))), type).tolist()
    literals = [s if r == value else f for value, r, s, f in zip(doubles, reread, short, full.split(), strict=True)]
    return [s if "." in s else _spell_pointless(values, index, type) for index, s in enumerate(literals)]


def _spell_pointless(values: Array, index: int, type: ScalarType) -> str:
    """An infinity, a NaN, or a round number whose digits came out without the point that MLIR needs."""
    if math.isfinite(value := float(values[index])):
        return spell_float(value)
    return f"0x{int(bits_of(values)[index]):0{(type.bits + 3) // 4}X}"
