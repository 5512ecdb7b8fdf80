"""Reading number literals into arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq_dialect.core.errors import ParseError
from qdq_dialect.core.floats import bits_of, round_to
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.syntax.scanner import read_integer, token

FLOAT = r"-?\d++\.\d*+(?:[eE][-+]?\d++)?+"
NUMBER = rf"(?:{FLOAT}|-?0x[0-9a-fA-F]++|-?\d++)"
NUMBER_TOKEN = token(f"({NUMBER})")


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
    values = round_to(np.array(list(map(float, decimals))), type)
    if patterns:
        bits_of(values)[list(patterns)] = list(patterns.values())
    return values


def _read_bits(literal: str, type: ScalarType) -> int:
    if not literal.startswith("0x"):
        raise ParseError(f"expected a float of type {type}, with a point or in hexadecimal, not {literal[:40]}")
    bits = read_integer(literal)
    if bits is None or bits >> type.bits:
        raise ParseError(f"{literal[:40]} has too many bits for {type}")
    return bits
