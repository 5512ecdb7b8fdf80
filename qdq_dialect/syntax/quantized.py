"""`!quant.uniform<...>`. Per-axis types are most of a quantized model's text, so their parts are cached."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qdq_dialect.builtin.sub_channel import SubChannelType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.location import Source
from qdq_dialect.core.scalars import ScalarType, f64, i32
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax.aliases import AliasScanner
from qdq_dialect.syntax.numbers import NUMBER_TOKEN, read_numbers
from qdq_dialect.syntax.scanner import token

_STORAGE = token(r"(i|si|ui|u)([1-9]\d?)\b")
_COMMON = re.compile(r"!quant\.uniform<([\w<>:-]++), \{([^}]*+)\}>", re.ASCII)
"""A per-axis type as printers write it."""

Parameters = tuple[ArrayLike, ArrayLike]
"""Scales and zero points."""


class _Head(NamedTuple):
    """All that comes before the parameters."""

    storage: ScalarType
    signless: bool
    limits: tuple[int, int] | None
    expressed: ScalarType
    axis: int | None
    block_sizes: tuple[tuple[int, int], ...] | None = None

    def type(self, scales: ArrayLike, zero_points: ArrayLike) -> QuantizedType:
        storage, signless, limits, expressed, axis, _ = self
        return QuantizedType(
            storage, scales, zero_points, expressed=expressed, axis=axis, limits=limits, signless=signless
        )


class QuantizedParser(AliasScanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._heads: dict[str, _Head] = {}
        self._parameters: dict[str, Parameters | None] = {}

    def type(self) -> Type:
        """Any type. A quantized one holds its expressed type."""
        raise NotImplementedError

    def forget_quantized_types(self) -> None:
        """Empty the caches."""
        self._heads, self._parameters = {}, {}

    def quantized_type(self) -> QuantizedType | SubChannelType:
        """What follows `!quant.uniform`."""
        self.expect("<")
        head = self._head()
        self.expect(",")
        grid: tuple[int, ...] = ()
        if head.block_sizes is not None:
            pairs, grid = self._nested_pairs()
        else:
            pairs = [self._pair()] if head.axis is None else self.enclosed("{", self._pair, "}")
        self.expect(">")
        listed = head.type([scale for scale, _ in pairs], [zero_point for _, zero_point in pairs])
        return listed if head.block_sizes is None else SubChannelType(listed, head.block_sizes, grid)

    def _nested_pairs(self) -> tuple[list[tuple[float, int]], tuple[int, ...]]:
        """The parameters of a sub-channel type, and their shape."""
        opening = self.position
        pairs: list[tuple[float, int]] = []
        shapes: list[tuple[int, ...]] = []

        def entry() -> None:
            start = self.position
            inner, shape = self._nested_pairs() if self.at("{") else ([self._pair()], ())
            if shapes and shape != shapes[0]:
                self.fail(f"these scales have shape {list(shape)}, and those before them {list(shapes[0])}", start)
            pairs.extend(inner)
            shapes.append(shape)

        self.enclosed("{", entry, "}")
        if not shapes:
            self.fail("a list of scales cannot be empty", opening)
        return pairs, (len(shapes), *shapes[0])

    def _block_size(self) -> tuple[int, int]:
        dimension = self.integer()
        self.expect(":")
        return dimension, self.integer()

    def common_quantized_type(self) -> QuantizedType | None:
        """The type that starts here, if it is spelled as usual. Only then does the position change, to anywhere."""
        start = self.position
        found = _COMMON.match(self.text, start)
        if not found:
            return None
        head_text, listed = found.groups()
        parameters = self._parameters.get(listed)
        if parameters is None:
            parameters = self._parameters[listed] = _split(listed)
        if parameters is None:
            return None
        head = self._heads.get(head_text)
        if head is None:
            self.position = found.start(1)
            head = self._head()
            self.expect(",")
            if head.axis is None:
                self.fail("a list of scales needs a quantization dimension, as in i8:f32:0")
            self._heads[head_text] = head
        return self.blaming(start, head.type, *parameters)

    def _head(self) -> _Head:
        sign, bits = self.require(_STORAGE, "an integer storage type, such as i8 or ui8").groups()
        limits = None
        if self.accept("<"):
            low = self.integer()
            self.expect(":")
            limits = low, self.integer()
            self.expect(">")
        self.expect(":")
        start = self.position
        expressed = self.type()
        if not isinstance(expressed, ScalarType):
            self.fail("expected a float as the expressed type", start)
        storage, axis = ScalarType(f"{'ui' if sign == 'u' else sign}{bits}"), None
        if self.accept(":"):
            if self.at("{"):
                block_sizes = tuple(self.enclosed("{", self._block_size, "}"))
                return _Head(storage, sign == "u", limits, expressed, 0, block_sizes)  # the scales are listed flat
            start = self.position
            axis = self.integer()
            if axis > i32.max:
                self.fail("this dimension does not fit in 32 bits", start)
        return _Head(storage, sign == "u", limits, expressed, axis)

    def _pair(self) -> tuple[float, int]:
        start = self.position
        literal = self.require(NUMBER_TOKEN, "a scale")[1]
        scale = float(literal) if "." in literal else self.blaming(start, read_numbers, [literal], f64).item()
        return scale, self.integer() if self.accept(":") else 0


def _split(listed: str) -> Parameters | None:
    """The parameters of a list of decimals; `None` leaves a fault to the reader that can point at it."""
    scales = listed.replace(":0,", ",").removesuffix(":0")
    try:
        if ":" not in scales:
            values, zero_points = list(map(float, scales.split(","))), [0]
        else:
            pairs = [pair.partition(":") for pair in listed.split(",")]
            values, zero_points = [float(p[0]) for p in pairs], [int(p[2]) if p[1] else 0 for p in pairs]
        if listed.count(".") == len(values) and listed.isascii() and "_" not in listed:  # Python reads more than MLIR
            return np.array(values), np.array(zero_points, np.int64) if any(zero_points) else 0
    except (ValueError, OverflowError):
        pass
    return None
