"""The inside of `!quant.uniform<...>`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdq_dialect.quant import QuantizedType
from qdq_dialect.scalars import ScalarType, f64
from qdq_dialect.syntax.numbers import FLOAT, NUMBER, read_numbers
from qdq_dialect.syntax.scanner import token

if TYPE_CHECKING:
    from qdq_dialect.syntax.type_parser import TypeParser

_STORAGE = token(r"(i|si|ui|u)([1-9]\d?)\b")
_NUMBER = token(f"({NUMBER})")
# Lists as printers write them are split at once; any other is read pair by pair.
_SCALES = token(rf"\{{((?:{FLOAT}, ?+)*+{FLOAT})\}}")
_PAIRS = token(rf"\{{((?:{FLOAT}:-?\d{{1,18}}+, ?+)*+{FLOAT}:-?\d{{1,18}}+)\}}")


def read_quantized(parser: TypeParser) -> QuantizedType:
    parser.expect("<")
    sign, bits = parser.require(_STORAGE, "an integer storage type, such as i8 or ui8").groups()
    storage = ScalarType(f"{'ui' if sign == 'u' else sign}{bits}")
    limits = None
    if parser.accept("<"):
        low = parser.integer()
        parser.expect(":")
        limits = low, parser.integer()
        parser.expect(">")
    parser.expect(":")
    start = parser.position
    if not isinstance(expressed := parser.type(), ScalarType):
        parser.fail("expected a float as the expressed type", start)
    axis = None
    if parser.accept(":"):
        if parser.at("{"):
            parser.fail("StableHLO has no sub-channel quantized types; quantize per tensor or per axis")
        axis = parser.integer()
    parser.expect(",")
    scales, zero_points = _pair(parser) if axis is None else _pairs(parser)
    parser.expect(">")
    signless = sign == "u"
    return QuantizedType(storage, scales, zero_points, expressed=expressed, axis=axis, limits=limits, signless=signless)


def _pair(parser: TypeParser) -> tuple[float, int]:
    literal = parser.require(_NUMBER, "a scale")[1]
    scale = float(literal) if "." in literal else read_numbers([literal], f64).item()
    return scale, parser.integer() if parser.accept(":") else 0


def _pairs(parser: TypeParser) -> tuple[list[float], list[int] | int]:
    if found := parser.match(_SCALES):
        return list(map(float, found[1].split(","))), 0
    if found := parser.match(_PAIRS):
        fields = found[1].replace(":", ",").split(",")
        return list(map(float, fields[::2])), list(map(int, fields[1::2]))
    pairs = parser.enclosed("{", lambda: _pair(parser), "}")
    return [scale for scale, _ in pairs], [zero_point for _, zero_point in pairs]
