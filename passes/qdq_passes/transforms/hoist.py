"""Moves a layer's rounding up to the layer, above the data movement that follows it."""

from __future__ import annotations

from itertools import pairwise
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, erase, producer, quantized, replace_uses, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.movement import data_operands, follow_axis, reducer_of
from qdq_passes.analysis.values import element_like, is_shared
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import quantized_constant
from qdq_passes.rewriting.greedy import erase_with_feeders

_PICKS = (hlo.SliceOp, hlo.DynamicSliceOp, hlo.RealDynamicSliceOp, hlo.GatherOp, hlo.DynamicGatherOp)
_CHOICES = (hlo.SelectOp, hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp)


class Hoister:
    """Quantizing keeps order, so it commutes with every op whose elements are chosen from those of its operands."""

    def __init__(self, integer_only: bool) -> None:
        self._integer_only = integer_only
        self._hoisted: dict[tuple[Value, QuantizedType], Value] = {}

    def hoist(self, quantize: Op, above_choice: bool = False) -> list[Op]:
        """Take `quantize` as far up as it goes; first above one select, maximum or the like, if asked.

        Returns the quantize ops that stand for it now.
        """
        pending, settled = [quantize], []
        while pending:
            op = pending.pop()
            if (new := self._step(op, pending, above_choice and op is quantize)) is None:
                settled.append(op)
                continue
            source = producer(op.inputs[0])
            replace_uses(op.output, new)
            erase_with_feeders(op)
            if source is not None and source.regions and source.output.first_use is None:
                erase(source)
        return settled

    def _step(self, quantize: Op, pending: list[Op], above_choice: bool) -> Value | None:
        (value,), element = quantize.inputs, quantized(quantize.output)
        assert element is not None
        if (stored := dequantized(value)) is not None and stored.type is quantize.output.type:
            return stored
        op = producer(value)
        if op is None or op.parent is None:
            return None
        if (value, element) in self._hoisted and self._hoisted[value, element].owner.parent is not None:
            return self._hoisted[value, element]
        data = [x for x in op.inputs if is_float(x)] if above_choice and isinstance(op, _CHOICES) else self._data(op)
        if not data or (is_shared(value) and not self._integer_only) or (before := _before(op, element)) is None:
            return None
        build = Builder(op)
        made = {x: _quantize(build, x, before, pending) for x in dict.fromkeys(data)}
        regions = [build.reducer(kind, element)] if (kind := reducer_of(op)) else []
        moved = build.like(op, [made.get(x, x) for x in op.inputs], [quantize.output.type], regions)
        moved.attributes = dict(op.attributes)
        self._hoisted[value, element] = moved.output
        return moved.output

    def _data(self, op: Op) -> list[Value]:
        """The operands to quantize in place of the result; none where that is wrong or would be more work."""
        data = list(op.inputs if reducer_of(op) in (hlo.MaximumOp, hlo.MinimumOp) else data_operands(op))
        if not all(map(is_float, data)) or any(type_of(x).stored is not type_of(op.output).stored for x in data):
            return []
        if self._integer_only:
            return data
        is_free = [dequantized(x) is not None or is_constant(x) for x in data]
        is_more_work = any(is_shared(x) and not free for x, free in zip(data, is_free, strict=True))
        return [] if is_more_work or isinstance(op, _PICKS) else data


def _before(op: Op, element: QuantizedType) -> QuantizedType | None:
    """The type in which the operand of `op` gives a result of type `element`."""
    if element.axis is None:
        return element
    if isinstance(op, hlo.TransposeOp | hlo.ReshapeOp):
        for axis in range(type_of(op.operand).rank):
            if follow_axis(op, axis) == element.axis:
                return element.replace(axis=axis)
    return None


def _quantize(build: Builder, value: Value, element: QuantizedType, pending: list[Op]) -> Value:
    real = real_constant(value) if type_of(value).is_static else None
    if real is not None:
        return quantized_constant(build, real, shape_of(value), element)
    pending.append(build.op(hlo.UniformQuantizeOp, [value], [element_like(value, element)]))
    return pending[-1].output


def pull_back(array: Array, op: Op) -> Array | None:
    """The compact array that a transpose or a reshape would turn into `array`."""
    if not array.ndim:
        return array
    if isinstance(op, hlo.TransposeOp):
        return array.transpose(np.argsort(op.permutation.data))
    old, new = shape_of(op.inputs[0]), shape_of(op.output)
    if DYNAMIC in old + new or 0 in old:
        return None
    expanded: list[int] = []
    compact: list[int] = []
    for before, after in _groups(old, new):
        varies = prod(array.shape[after]) > 1
        expanded += new[after] if varies else array.shape[after]
        compact += old[before] if varies else (1,) * len(old[before])
    array = np.broadcast_to(array, expanded).reshape(compact)
    for axis in range(array.ndim):
        if (array == (first := array.take([0], axis))).all():
            array = first
    return array


def _groups(old: Shape, new: Shape) -> list[tuple[slice, slice]]:
    """Both shapes cut into as many runs of dimensions as can be, so that the runs of a pair have equal sizes."""
    cuts = {prod(old[:i]): i for i in range(len(old) + 1)}
    ends = {prod(new[:j]): j for j in range(len(new) + 1)}
    places = [(0, 0), *((cuts[size], j) for size, j in ends.items() if size in cuts)]
    return [(slice(i, k), slice(j, m)) for (i, j), (k, m) in pairwise(places)]
