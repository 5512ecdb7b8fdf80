"""Element types other than quantized ones."""

from __future__ import annotations

import re
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import VerifyError

Array = NDArray[Any]

# Spelling: bits, and the name in NumPy or ml_dtypes.
FLOATS = {
    "f4E2M1FN": (4, "float4_e2m1fn"),
    "f6E2M3FN": (6, "float6_e2m3fn"),
    "f6E3M2FN": (6, "float6_e3m2fn"),
    "f8E3M4": (8, "float8_e3m4"),
    "f8E4M3": (8, "float8_e4m3"),
    "f8E4M3FN": (8, "float8_e4m3fn"),
    "f8E4M3FNUZ": (8, "float8_e4m3fnuz"),
    "f8E4M3B11FNUZ": (8, "float8_e4m3b11fnuz"),
    "f8E5M2": (8, "float8_e5m2"),
    "f8E5M2FNUZ": (8, "float8_e5m2fnuz"),
    "f8E5M3FNU": (8, "float8_e5m3fnu"),
    "f8E8M0FNU": (8, "float8_e8m0fnu"),
    "bf16": (16, "bfloat16"),
    "f16": (16, "float16"),
    "tf32": (19, "float32"),
    "f32": (32, "float32"),
    "f64": (64, "float64"),
}
_INTEGER = re.compile(r"([su]?)i(0|[1-9][0-9]{0,6})")
_COMPLEX = re.compile(r"complex<(\w+)>")


class ScalarType(Type):
    """A boolean, integer, float or complex type, made from its spelling: `ScalarType("ui8")`."""

    bits: int
    is_bool = is_integer = is_unsigned = is_float = is_complex = False
    """`i1` is a boolean and not an integer; `index` is an integer of 64 bits."""
    min: int
    max: int
    """The range of an integer or a boolean."""
    part: ScalarType
    """The type of the two parts of a complex number."""

    def _define(self, *fields: Any) -> None:
        (spelling,) = fields
        self._spelling = spelling
        if spelling in FLOATS:
            self.is_float, self.bits = True, FLOATS[spelling][0]
        elif spelling == "i1":
            self.is_bool, self.bits, self.min, self.max = True, 1, 0, 1
        elif match := _INTEGER.fullmatch("i64" if spelling == "index" else spelling):
            self.is_integer, self.is_unsigned, self.bits = True, match[1] == "u", int(match[2])
            self.min = 0 if self.is_unsigned else -((1 << self.bits) >> 1)
            self.max = self.min + (1 << self.bits) - 1
        elif match := _COMPLEX.fullmatch(spelling):
            self.is_complex, self.part = True, ScalarType(match[1])
            self.bits = 2 * self.part.bits
        else:
            raise VerifyError(f"unknown element type '{spelling}'")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """How an array holds it. `i2` and `i4` are ml_dtypes' types; other odd widths take the next NumPy integer."""
        if self.is_bool:
            return np.dtype(np.bool_)
        if self.is_float:
            name = FLOATS[str(self)][1]
        elif self.is_complex and str(self.part) in ("f32", "f64"):
            name = f"complex{self.bits}"
        elif self.is_integer and self.bits <= 64:
            bits = self.bits if self.bits in (2, 4) else next(n for n in (8, 16, 32, 64) if n >= self.bits)
            name = f"{'u' if self.is_unsigned else ''}int{bits}"
        else:
            raise VerifyError(f"values of type {self} are not supported")
        if hasattr(np, name):
            return np.dtype(name)
        import ml_dtypes  # slow to load, and most programs never need it

        if not hasattr(ml_dtypes, name):
            raise VerifyError(f"values of type {self} need a newer ml_dtypes")
        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return dtype

    @property
    def fills_dtype(self) -> bool:
        """Whether an array has no spare bits for it, as it has for `i1` and `i4`."""
        return self.bits == 8 * self.dtype.itemsize

    @staticmethod
    @cache
    def integer(bits: int, unsigned: bool = False) -> ScalarType:
        return ScalarType(f"{'u' if unsigned else ''}i{bits}")

    @staticmethod
    @cache
    def of(dtype: np.dtype[Any]) -> ScalarType:
        """The type whose values an array of `dtype` holds."""
        if match := re.fullmatch(r"(u?)int(\d+)", dtype.name):
            return ScalarType.integer(int(match[2]), bool(match[1]))
        others = {"bool": "i1", "complex64": "complex<f32>", "complex128": "complex<f64>"}
        spellings = {name: spelling for spelling, (_, name) in FLOATS.items()} | others
        return ScalarType(spellings.get(dtype.name, dtype.name))


i1, i8, i16, i32, i64 = (ScalarType.integer(bits) for bits in (1, 8, 16, 32, 64))
ui8, ui16, ui32, ui64 = (ScalarType.integer(bits, unsigned=True) for bits in (8, 16, 32, 64))
bf16, f16, f32, f64 = map(ScalarType, ("bf16", "f16", "f32", "f64"))
