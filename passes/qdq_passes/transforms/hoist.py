"""Moves a layer's rounding up to the layer, above the data movement that follows it."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.ir import Op, Value, erase, producer, quantized, replace_uses, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.movement import data_operands, follow_axis
from qdq_passes.analysis.values import element_like, is_shared
from qdq_passes.layers.chains import CHOICES
from qdq_passes.layers.pools import chooses_elements
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import quantized_constant
from qdq_passes.rewriting.greedy import erase_with_feeders
from qdq_passes.transforms.choosing_bodies import quantized_body

# With floats, a quantize stays below these: it would work on elements that they leave out.
_PICKS = (hlo.SliceOp, hlo.DynamicSliceOp, hlo.RealDynamicSliceOp, hlo.GatherOp, hlo.DynamicGatherOp, hlo.ScatterOp)


class Hoister:
    """Quantizing keeps order, so it commutes with every op whose elements are chosen from those of its operands."""

    def __init__(self, has_float: bool) -> None:
        self._has_float = has_float
        self._hoisted: dict[tuple[Value, QuantizedType], Value] = {}

    def hoist(self, quantize: Op, above_choice: bool = False) -> list[Op]:
        """Take `quantize` as far up as it goes; first above one select, maximum or the like, if asked.

        Returns the quantize ops that stand for it now.
        """
        pending, settled = [quantize], []
        while pending:
            op = pending.pop()
            new = self._step(op, pending, above_choice and op is quantize)
            if new is None:
                settled.append(op)
                continue
            source = producer(op.inputs[0])
            replace_uses(op.output, new)
            erase_with_feeders(op)
            if source is not None and source.regions and source.output.first_use is None:
                erase(source)
        return settled

    def _step(self, quantize: Op, pending: list[Op], above_choice: bool) -> Value | None:
        """Move `quantize` above one op, and give the value that replaces it; `None` if it stays.

        The quantizes that this makes join `pending`.
        """
        (value,), element = quantize.inputs, quantized(quantize.output)
        assert element is not None
        stored = dequantized(value)
        if stored is not None and stored.type is quantize.output.type:
            return stored
        op = producer(value)
        if op is None or op.parent is None:
            return None
        if (value, element) in self._hoisted and self._hoisted[value, element].owner.parent is not None:
            return self._hoisted[value, element]
        data = [x for x in op.inputs if is_float(x)] if above_choice and isinstance(op, CHOICES) else self._data(op)
        if not data or (is_shared(value) and self._has_float):
            return None
        before = _before(op, element)
        if before is None:
            return None
        build = Builder(op)
        made = {x: _quantize(build, x, before, pending) for x in dict.fromkeys(data)}
        regions = [quantized_body(op, {0: element})] if op.regions else []
        moved = build.like(op, [made.get(x, x) for x in op.inputs], [quantize.output.type], regions)
        moved.attributes = dict(op.attributes)
        self._hoisted[value, element] = moved.output
        return moved.output

    def _data(self, op: Op) -> list[Value]:
        """The operands to quantize in place of the result; none where that is wrong or would be more work."""
        data = [x for x in op.inputs if not is_discrete(x)] if chooses_elements(op) else list(data_operands(op))
        if not all(map(is_float, data)) or any(type_of(x).stored is not type_of(op.output).stored for x in data):
            return []
        if not self._has_float:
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
