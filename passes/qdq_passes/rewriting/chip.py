"""What a chip without floats can compute. `docs/chips.md` explains each field."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.core.settings import FLAG, Check, Place, check_table, is_list_of, must_be, one_of
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.rewriting.expression import Expr

EVEN, HALF_UP, TWICE = ROUNDINGS = ("even", "half-up", "twice")
RESCALE_ERROR = 2.0**-4
"""In steps of the result: what a bias at the accumulator's scale, or a sum in 32 bits, may cost before the rounding."""
MOST_SEGMENTS = 512
"""Of a table with interpolation."""

Pair = tuple[ScalarType, ScalarType]

_OPERAND = r" *(i4|i8|ui8|i16) *"
_PRODUCT = re.compile(rf"{_OPERAND}\*{_OPERAND}")


class Unfit(Error):
    """A rewrite finds that the chip cannot compute its op. The driver reports that with the op's place."""


class Multiplier(NamedTuple):
    """The factor `mantissa / 2^shift` for each channel. A mantissa has just 31 bits, or is zero."""

    mantissa: Array
    shift: Array


class Instructions(Protocol):
    """The steps for which a chip may have an instruction. Operands and results are i32."""

    def scale(self, x: Expr, multiplier: Multiplier, rounding: str, zero_point: Array) -> Expr:
        """`x * multiplier`, rounded, plus `zero_point`. The product is at most 2^28."""

    def high_product(self, a: Expr, b: Expr) -> Expr:
        """`a * b / 2^30` within two units, for operands of up to 2^30."""

    def interpolate(self, x: Expr, knots: Array) -> Expr:
        """The line through 16-bit `knots`, which lie evenly from -2^15 to 2^15, at `x`, with 7 fractional bits."""


@dataclass(frozen=True)
class Chip:
    """The integer arithmetic of a chip, for `Target(name, chip=...)`."""

    widest_integer: int = 32
    products: Sequence[str] = ("i8*i8", "i16*i8", "i16*i16")
    """The operand types of a dot or convolution: the activation's, then the weight's."""
    multiplier_bits: int | None = None
    """Of a rescale's multiplier, with its sign. By default each has the fewest that its factor needs."""
    rounding: str = EVEN
    table_entries: int | None = None
    power_of_two_scales: bool = False
    activation_bits: int = 16
    """The most that the quantizer gives a value."""
    instructions: Instructions | None = field(default=None, repr=False, compare=False)
    """By default they are spelled in plain StableHLO."""

    def __post_init__(self) -> None:
        given = {key: getattr(self, key) for key in CHIP_KEYS if getattr(self, key) is not None or key not in _OPTIONAL}
        check_table(given, CHIP_KEYS, Place("chip"))
        object.__setattr__(self, "products", tuple(self.products))

    @property
    def operand_types(self) -> list[Pair]:
        """Those of `products`, the narrowest first."""
        found = (match for match in map(_PRODUCT.fullmatch, self.products) if match)
        return sorted(
            ((ScalarType(m[1]), ScalarType(m[2])) for m in found), key=lambda pair: pair[0].bits * pair[1].bits
        )

    def holds_table(self, entries: int) -> bool:
        return self.table_entries is None or entries <= self.table_entries

    @property
    def segments(self) -> int:
        """The straight pieces of a table with interpolation: a power of two, for which it holds one entry more."""
        if self.table_entries is None:
            return MOST_SEGMENTS
        most = min(self.table_entries - 1, MOST_SEGMENTS)
        return 1 << (most.bit_length() - 1)


def pairs_for(product: Contraction, chip: Chip) -> list[Pair]:
    """The chip's operand types. A dot may have its weights on either side."""
    swapped = [] if isinstance(product, hlo.ConvolutionOp) else [(b, a) for a, b in chip.operand_types]
    return sorted([*chip.operand_types, *swapped], key=lambda pair: pair[0].bits * pair[1].bits)


def _whole_number(least: int, most: int) -> Check:
    return must_be(f"a whole number from {least} to {most:,}", lambda n: type(n) is int and least <= n <= most)


def _either(first: int, second: int) -> Check:
    return must_be(f"{first} or {second}", lambda bits: type(bits) is int and bits in (first, second))


CHIP_KEYS: dict[str, Check] = {
    "widest_integer": _either(32, 64),
    "products": must_be(
        'a list of one or more such as "i16*i8", over i4, i8, ui8 and i16',
        lambda names: is_list_of(str, names) and names and all(map(_PRODUCT.fullmatch, names)),
    ),
    "multiplier_bits": _whole_number(8, 32),
    "rounding": one_of(ROUNDINGS),
    "table_entries": _whole_number(256, 2**20),
    "power_of_two_scales": FLAG,
    "activation_bits": _either(8, 16),
}
_OPTIONAL = ("multiplier_bits", "table_entries")
