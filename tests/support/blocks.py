"""Seeded programs with operands in blocks, each with its result in NumPy."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.scalars import ScalarType


class Case(NamedTuple):
    text: str
    arguments: list
    exact: np.ndarray
    magnitude: np.ndarray
    """The sum of the sizes of the terms."""

    def assert_right(self, result):
        assert result.shape == self.exact.shape
        assert (np.abs(result - self.exact) <= 2.0**-21 * self.magnitude).all(), self.text[:3000]


def spelled(array):
    return str(DenseAttr.of(array).type)


class _Writer:
    def __init__(self, rng, dynamic_rows):
        self.rng, self.lines, self.arguments, self.types, self._is_dynamic = rng, [], [], [], dynamic_rows

    def type(self, array, is_constant):
        return spelled(array) if is_constant or not self._is_dynamic else "tensor<?x" + spelled(array).partition("x")[2]

    def value(self, array, is_constant):
        type = self.type(array, is_constant)
        if not is_constant:
            self.arguments.append(array), self.types.append(type)
            return f"%a{len(self.arguments) - 1}", type
        self.lines.append(f"%v{len(self.lines)} = stablehlo.constant {DenseAttr.of(array)}")
        return f"%v{len(self.lines) - 1}", type

    def floats(self, shape):
        real = self.rng.normal(size=shape).astype(np.float32)
        return *self.value(real, False), real.astype(np.float64)

    def blocks(self, shape, block_shape, storage, is_constant, has_zero_points):
        rng, storage = self.rng, ScalarType(storage)
        least = storage.min + (storage.bits == 8 and is_constant and rng.random() < 0.8)
        extremes = rng.choice([least, storage.max], shape)
        integers = extremes if rng.random() < 0.2 else rng.integers(least, storage.max + 1, shape)
        grid = [size // block for size, block in zip(shape, block_shape, strict=True)]
        grid = [1 if is_constant and rng.random() < 0.15 else count for count in grid]
        scales = rng.normal(size=grid).astype(ml_dtypes.bfloat16 if is_constant and rng.random() < 0.6 else np.float32)
        zero_points = rng.integers(0, 4, grid).astype(np.int8) * has_zero_points

        def spread(parameter):
            for dim, size in enumerate(shape):
                parameter = np.repeat(parameter, size // parameter.shape[dim], dim)
            return parameter.astype(np.float64)

        stored, properties = integers.astype(storage.dtype), f"block_shape = array<i64: {str(list(block_shape))[1:-1]}>"
        if storage.bits == 4:
            even = np.pad(integers, [(0, 0)] * (len(shape) - 1) + [(0, shape[-1] % 2)])
            stored = (even[..., 0::2] % 16 + even[..., 1::2] * 16).astype(np.uint8 if storage.is_unsigned else np.int8)
            properties += ", packed = true"
        parameters = [scales, zero_points] if has_zero_points else [scales]
        names, types = zip(*(self.value(x, is_constant) for x in (stored, *parameters)), strict=True)
        name, type = f"%v{len(self.lines)}", self.type(integers.astype(np.float32), is_constant)
        self.lines.append(
            f'{name} = "qdq.block_dequantize"({", ".join(names)}) <{{{properties}}}> : ({", ".join(types)}) -> {type}'
        )
        return name, type, (integers - spread(zero_points)) * spread(scales)


def dense_layer(seed, is_plain=False, dynamic_rows=False):
    """A dot with weights in blocks. If it `is_plain`, they are signed and have no zero points, as the quantizer's."""
    rng = np.random.default_rng(seed)
    write = _Writer(rng, dynamic_rows)
    rows, columns = int(rng.choice([1, 1, 2, 3, 4, 7, 13, 70])), int(rng.choice([2, 5, 16, 33, 48, 130, 600]))
    block, count = int(rng.choice([2, 5, 8, 12, 24, 32, 32, 32, 64, 128])), int(rng.choice([1, 2, 3, 9]))
    summed = [2] * (rng.random() < 0.2) + [block * count]
    ones = [1] * len(summed)
    if rng.random() < 0.35:
        x = write.floats([rows, *summed])
    else:
        own = int(rng.choice([block, block, block * count]))
        x = write.blocks([rows, *summed], [*ones, own], "i8", False, not is_plain and rng.random() < 0.2)
    storage = str(rng.choice(["i4", "i8"] if is_plain else ["i4", "ui4", "i8", "ui8", "i16"]))
    has_zero_points, dims = not is_plain and rng.random() < 0.4, list(range(1, len(summed) + 1))
    if rng.random() < 0.5:
        w, w_dims = write.blocks([columns, *summed], [*ones, block], storage, True, has_zero_points), dims
    else:
        shapes = [*summed, columns], [*ones[1:], block, 1]
        w, w_dims = write.blocks(*shapes, storage, True, has_zero_points), [dim - 1 for dim in dims]
    (lhs, lhs_dims), (rhs, rhs_dims) = [(x, dims), (w, w_dims)][:: 1 if dynamic_rows or rng.random() < 0.8 else -1]
    exact, magnitude = (np.tensordot(f(lhs[2]), f(rhs[2]), (lhs_dims, rhs_dims)) for f in (np.asarray, np.abs))
    result = write.type(exact.astype(np.float32), False)
    arguments = ", ".join(f"%a{index}: {type}" for index, type in enumerate(write.types))
    dot = f"stablehlo.dot_general {lhs[0]}, {rhs[0]}, contracting_dims = {lhs_dims} x {rhs_dims}"
    body = "\n  ".join([*write.lines, f"%y = {dot} : ({lhs[1]}, {rhs[1]}) -> {result}", f"return %y : {result}"])
    return Case(f"func.func @main({arguments}) -> {result} {{\n  {body}\n}}\n", write.arguments, exact, magnitude)
