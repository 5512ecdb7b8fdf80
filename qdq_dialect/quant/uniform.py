"""`!quant.uniform`, per tensor and per axis."""

from __future__ import annotations

from functools import cache, cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.floats import spell_float
from qdq_dialect.core.scalars import Array, ScalarType, f32


class QuantizedType(Type):
    """A stored integer `q` stands for `(q - zero_point) * scale`. Per axis, each slice has its own pair."""

    has_quantized = True

    storage: ScalarType
    """`ui8` for both of the spellings `u8` and `ui8`."""
    expressed: ScalarType
    scales: Array
    zero_points: Array
    """Read-only vectors of float64 and int64, of one element for a per-tensor type."""
    axis: int | None
    storage_min: int
    storage_max: int
    signless: bool
    """Spelled `u8`: upstream takes this for another type than `ui8`, and its constants hold `i8` data."""

    def __new__(
        cls,
        storage: ScalarType,
        scales: ArrayLike,
        zero_points: ArrayLike = 0,
        *,
        expressed: ScalarType = f32,
        axis: int | None = None,
        limits: tuple[int, int] | None = None,
        signless: bool = False,
    ) -> Self:
        if not storage.is_integer or not 1 <= storage.bits <= 32:
            raise VerifyError(f"quantized type: the storage type must be an integer of at most 32 bits, not {storage}")
        scales, zero_points = np.asarray(scales, np.float64), np.asarray(zero_points, np.int64)
        zero_point_bytes = zero_points.tobytes() * (scales.size if zero_points.ndim == 0 else 1)
        limits = limits or (storage.min, storage.max)
        return super().__new__(cls, storage, expressed, scales.tobytes(), zero_point_bytes, axis, limits, signless)

    def _define(self, *fields: Any) -> None:
        self.storage, self.expressed, scales, zero_points, self.axis, limits, self.signless = fields
        self.scales, self.zero_points = np.frombuffer(scales, np.float64), np.frombuffer(zero_points, np.int64)
        self.storage_min, self.storage_max = limits
        if fault := self._fault():
            raise VerifyError(f"quantized type {fault}")

    def _fault(self) -> str | None:
        low, high, scales = self.storage_min, self.storage_max, self.scales
        if not self.expressed.is_float:
            return f"(C4): the expressed type must be a float, not {self.expressed}"
        if not self.storage.min <= low < high <= self.storage.max:
            return f"(C3): {low}:{high} is not a range within {self.storage}"
        if len(scales) != len(self.zero_points) or not len(scales):
            return f"(C9): {len(scales)} scales and {len(self.zero_points)} zero points"
        if self.axis is None and len(scales) != 1:
            return f"(C10): {len(scales)} scales need a quantization dimension"
        if self.axis is not None and self.axis < 0:
            return f"(C11): the quantization dimension {self.axis} is negative"
        least = scales[scales.argmin()]  # several times quicker than `min` on a short vector
        if not least > 0:
            return f"(C5): the scale {least} is not positive"
        greatest = scales[scales.argmax()]
        if greatest == np.inf:
            return "(C6): a scale is not finite"
        smallest, largest = _positive_range(self.expressed)
        if least < smallest or greatest > largest:
            return f"(C4): the scale {least if least < smallest else greatest} is beyond the range of {self.expressed}"
        return None

    @property
    def bits(self) -> int:
        return self.storage.bits

    @property
    def is_per_axis(self) -> bool:
        return self.axis is not None

    @property
    def scale(self) -> float:
        """The one scale of a per-tensor type."""
        return float(self.scales.item())

    @property
    def zero_point(self) -> int:
        return int(self.zero_points.item())

    @cached_property
    def scale_range(self) -> tuple[float, float]:
        scales = self.scales.tolist()
        return min(scales), max(scales)

    @cached_property
    def zero_point_range(self) -> tuple[int, int]:
        zero_points = self.zero_points.tolist()
        return min(zero_points), max(zero_points)

    @property
    def is_symmetric(self) -> bool:
        return self.zero_point_range == (0, 0)

    def parameters(self, rank: int) -> tuple[Array, Array]:
        """Scales and zero points, shaped to broadcast against an array of `rank`. Equal zero points are a scalar."""
        shape = () if self.axis is None else (1,) * self.axis + (-1,) + (1,) * (rank - self.axis - 1)
        low, high = self.zero_point_range
        return self.scales.reshape(shape), np.array(low) if low == high else self.zero_points.reshape(shape)

    def replace(self, **changes: Any) -> QuantizedType:
        """The same type but for the given arguments of the constructor."""
        kept: dict[str, Any] = {"storage": self.storage, "scales": self.scales, "zero_points": self.zero_points}
        kept |= {"expressed": self.expressed, "axis": self.axis}
        if "storage" not in changes:
            kept |= {"limits": (self.storage_min, self.storage_max), "signless": self.signless}
        return QuantizedType(**kept | changes)

    def spell_types(self) -> str:
        """The storage type with its limits, and the expressed type: `i8<-127:127>:f32`."""
        storage = f"u{self.bits}" if self.signless else str(self.storage)
        if (self.storage_min, self.storage_max) != (self.storage.min, self.storage.max):
            storage += f"<{self.storage_min}:{self.storage_max}>"
        return f"{storage}:{self.expressed}"

    def spell_pairs(self) -> list[str]:
        """Each scale, with its zero point unless that is 0."""
        pairs = zip(self.scales.tolist(), self.zero_points.tolist(), strict=True)
        return [spell_float(scale) + (f":{zero_point}" if zero_point else "") for scale, zero_point in pairs]

    def _spell(self) -> str:
        pairs = ",".join(self.spell_pairs())
        parameters = f", {pairs}" if self.axis is None else f":{self.axis}, {{{pairs}}}"
        return f"!quant.uniform<{self.spell_types()}{parameters}>"


@cache
def _positive_range(type: ScalarType) -> tuple[float, float]:
    library: Any = np if type.dtype.type.__module__ == "numpy" else import_module("ml_dtypes")
    limits = library.finfo(type.dtype)
    return float(limits.smallest_subnormal), float(limits.max)
