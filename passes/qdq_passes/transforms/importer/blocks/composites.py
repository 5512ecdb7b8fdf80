"""Our own composites for blocks, and LiteRT's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import I64Array
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import Array, ScalarType, i64
from qdq_dialect.fused import BlockDequantizeOp, BlockOp, BlockQuantizeOp
from qdq_dialect.ir import Value, type_of, types_of
from qdq_dialect.verifier import verify_op
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.transforms.blocks.building import build_dequantize, build_quantize, constant_parameters
from qdq_passes.transforms.blocks.composites import VERSION
from qdq_passes.transforms.importer.parameters import (
    NOT_QUANTIZATION,
    Unconvertible,
    read_array,
    read_storage_type,
    storage_limits,
)

_KINDS: dict[str, type[BlockOp]] = {kind.name: kind for kind in (BlockQuantizeOp, BlockDequantizeOp)}


class ImportBlockComposite(Pattern[hlo.CompositeOp, None]):
    """Read a composite of our own. A damaged one is an error, and one of a later version is left to its body."""

    root = hlo.CompositeOp

    def match(self, op: hlo.CompositeOp) -> Declined | None:
        if op.composite_name.data not in _KINDS:
            return NOT_QUANTIZATION
        version = op.get("version", 0)
        return None if version == VERSION else Declined(f"it has version {version}, and this qdq reads {VERSION}")

    def rewrite(self, op: hlo.CompositeOp, found: None, build: Builder) -> tuple[Value, ...]:
        properties: dict[str, Any] = {
            name: I64Array(value.array.tolist()) if _is_short_vector(value) else value
            for name, value in op.get("composite_attributes", {}).items()
        }
        kind = _KINDS[op.composite_name.data]
        made = build.insert(kind.make(op.inputs, types_of(op.outputs), properties, location=op.location))
        verify_op(made)
        return made.outputs


def _is_short_vector(value: object) -> bool:
    return (
        isinstance(value, DenseAttr)
        and value.type.rank == 1
        and value.type.element is i64
        and value.type.size <= MAX_RANK
    )


class _Found(NamedTuple):
    block_shape: Shape
    scales: Array
    zero_points: Array
    storage: ScalarType
    limits: tuple[int, int]


def has_blocks(op: hlo.CompositeOp) -> bool:
    return op.composite_name.data == "quant.fake_quant" and "block_shape" in op.get("composite_attributes", {})


class ImportBlockwiseCall(Pattern[hlo.CompositeOp, _Found]):
    """Replace a `quant.fake_quant` that has a `block_shape`, as LiteRT reads it, by a quantize and a dequantize."""

    root = hlo.CompositeOp

    def match(self, op: hlo.CompositeOp) -> _Found | Declined:
        if not has_blocks(op):
            return NOT_QUANTIZATION
        try:
            return _read(op)
        except Error as error:
            return Declined(error.message)

    def rewrite(self, op: hlo.CompositeOp, found: _Found, build: Builder) -> Value:
        parameters = list(filter(None, constant_parameters(build, found.scales, found.zero_points)))
        blocks = build_quantize(build, op.inputs[-1], parameters, found.block_shape, found.storage, found.limits)
        return build_dequantize(build, blocks, type_of(op.output).stored)


def _read(op: hlo.CompositeOp) -> _Found:
    attributes, real = op.get("composite_attributes"), op.outputs[0].type if len(op.outputs) == 1 else None
    if not op.inputs or op.inputs[-1].type is not real or not isinstance(real, TensorType) or not real.stored.is_float:
        raise Unconvertible("it must take a float tensor, and give one of the same type")
    storage = read_storage_type(attributes.get("dtype"))
    if storage.bits > 16:
        raise Unconvertible(f"its storage type is {storage}, and integers in blocks have at most 16 bits")
    scales, zero_points = read_array(attributes, "scale"), read_array(attributes, "zero_point")
    if not scales.size:
        raise Unconvertible("its scale is computed at run time")
    block_shape = _tiling(read_array(attributes, "block_shape"), real)
    grid = np.floor_divide(real.shape, block_shape)
    scales, zero_points = _on_grid("scale", scales, grid), _on_grid("zero point", zero_points, grid)
    limits = storage_limits(attributes, storage, zero_points)
    if not storage.min <= limits[0] <= 0 <= limits[1] <= storage.max:
        raise Unconvertible(f"its range, {limits[0]} to {limits[1]}, does not hold 0 or does not lie within {storage}")
    return _Found(block_shape, scales, zero_points, storage, limits)


def _tiling(sizes: Array, real: TensorType) -> Shape:
    """`sizes` as the shape of a block. It raises unless such blocks tile `real`."""
    if sizes.shape == (real.rank,) and all(size.is_integer() and 1 <= size <= i64.max for size in sizes.tolist()):
        block_shape = tuple(map(int, sizes))
        if not any(size % block for size, block in zip(real.shape, block_shape, strict=True)):
            return block_shape
    raise Unconvertible(f"its blocks do not tile {real}")


def _on_grid(name: str, array: Array, grid: Array) -> Array:
    """A scale or a zero point, in the rank of `grid`, which counts the blocks. One that is absent is 0."""
    if array.size <= 1:
        array = np.full((1,) * len(grid), array.sum())
    if array.ndim != len(grid) or not ((array.shape == grid) | np.equal(array.shape, 1)).all():
        raise Unconvertible(f"its {name} of shape {list(array.shape)} has no entry for each block")
    if not np.isfinite(array).all():
        raise Unconvertible(f"a {name} is not finite")
    return array
