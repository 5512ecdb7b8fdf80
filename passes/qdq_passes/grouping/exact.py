"""Float values that are integers times a scale, and so can be held in a quantized type without any rounding.

A dequantize is the plain case. The sums of a pooling, and their quotient by a constant, are others: in a wider type
with a finer scale they keep their values, and the next layer can be in integers though the source has no quantize.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused import Epilogue, MixedOp, PoolOp, SumOp
from qdq_dialect.fused.affine import Affine, affine_result, may_be_affine
from qdq_dialect.fused.sums import pooled_axis
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant, real_number
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import moved_element, moves_data
from qdq_passes.analysis.values import centered_range, element_like, variables
from qdq_passes.analysis.whole_numbers import is_whole, type_holding
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.layers.pools import summed_count
from qdq_passes.rewriting import Builder, intervals
from qdq_passes.rewriting.constants import quantized_constant


def why_inexact(value: Value) -> str:
    """The reason to decline a layer that reads `value`, for which there is no `ExactValues.element`."""
    op = producer(value)
    return f"it reads {'an argument' if op is None else f'the result of {op.name}'}, which no quantized type holds"


class _Plan(NamedTuple):
    element: QuantizedType
    make: Callable[[], Value]


class ExactValues:
    """Finds the quantized type that holds a value, and makes the value in that type.

    `element` only reads and plans, so a `match` may call it. `input` makes the planned ops, once for each value.
    """

    def __init__(self, has_float: bool) -> None:
        self._has_float = has_float
        self._plans: dict[Value, _Plan | None] = {}
        self._heights: dict[Value, int] = {}
        """How many plans lie under each, which bounds the recursion in making them."""
        self._made: dict[Value, Value] = {}

    def element(self, value: Value, depth: int = 0) -> QuantizedType | None:
        """A quantized type that holds every element of `value`."""
        op = producer(value)
        if isinstance(op, hlo.UniformDequantizeOp):
            return quantized(op.operand)
        if op is None or depth > budgets.EXACT_OPS or not is_float(value):
            return quantized(value)
        if value not in self._plans:
            plan = self._plan(op, depth + 1)
            self._heights[value] = height = 1 + max((self._heights.get(x, 0) for x in op.inputs), default=0)
            self._plans[value] = plan if height <= budgets.EXACT_OPS else None
        plan = self._plans[value]
        return plan and plan.element

    def input(self, value: Value) -> Input:
        """`value` with a quantized value that holds the same numbers. It must have an `element`."""
        op = producer(value)
        if isinstance(op, hlo.UniformDequantizeOp):
            return Input(value, op.operand)
        if quantized(value):
            return Input(value, value)
        if value not in self._made or self._made[value].owner.parent is None:
            plan = self._plans[value]
            assert plan is not None
            self._made[value] = plan.make()
        return Input(value, self._made[value])

    def _plan(self, op: Op, depth: int) -> _Plan | None:
        if is_float_convert(op):
            element = self.element(op.inputs[0], depth)
            return None if element is None else _Plan(element, lambda: self.input(op.inputs[0]).operand)
        if isinstance(op, hlo.ConvertOp):
            return self._integers(op) if not self._has_float and is_discrete(op.operand) else None
        if moves_data(op):
            return self._moved(op, depth)
        if (count := summed_count(op)) is not None:
            return self._pooled(op, count, depth)
        if not may_be_affine(op):
            return None
        sources = variables(op)
        if len(sources) == 1:
            return self._rescaled(op, sources[0], depth)
        return self._multiplied(op, depth) if not self._has_float and isinstance(op, hlo.MultiplyOp) else None

    def _integers(self, op: hlo.ConvertOp) -> _Plan | None:
        source = type_of(op.operand).stored
        element = type_holding((source.min, source.max), 1.0, type_of(op.result).stored)
        if element is None:
            return None
        return _Plan(element, lambda: Outline(op.result, [Input(op.operand, op.operand)]).beside(SumOp, element))

    def _moved(self, op: Op, depth: int) -> _Plan | None:
        data = [x for x in op.inputs if is_float(x)]
        fill = {x for x in data[1:] if type_of(x).is_static and real_number(x) == 0}
        source, *others = (self.element(x, depth) for x in data if x not in fill)
        if source is None or any(other is not source for other in others):
            return None
        element = moved_element(op, source)
        if element is None or (fill and not source.storage_min <= source.zero_point <= source.storage_max):
            return None

        def make() -> Value:
            build, operands = Builder(op), list(op.inputs)
            for index, x in enumerate(data):
                is_fill = x in fill
                operands[index] = (
                    quantized_constant(build, np.zeros(()), shape_of(x), source) if is_fill else self.input(x).operand
                )
            return build.like(op, operands, [element_like(op.output, element)]).output

        return _Plan(element, make)

    def _pooled(self, op: Op, count: int, depth: int) -> _Plan | None:
        source = self.element(op.inputs[0], depth)
        if source is None:
            return None
        axis = None if source.axis is None else pooled_axis(op, source.axis)
        if source.is_per_axis and axis is None:
            return None
        low, high = centered_range(source)
        element = type_holding((low * count, high * count), source.scales, source.expressed, axis)
        if element is None:
            return None
        return _Plan(element, lambda: Outline(op.output, [self.input(op.inputs[0])]).beside(PoolOp, element))

    def _rescaled(self, op: Op, operand: Value, depth: int) -> _Plan | None:
        """Plan an affine op. A factor changes only the scale, but a bias or a clamp must be a whole number of steps."""
        source = self.element(operand, depth)
        form = affine_result(op, [Affine.of(x) for x in op.inputs]) if source else None
        if source is None or form is None or list(form.terms) != [operand]:
            return None
        factor, ends = form.terms[operand], (form.bias, form.low, form.high)
        if any(number.ndim for number in (factor, *ends)) or not factor:
            return None
        scales = source.scales * abs(factor)
        if not all(is_whole(end / scales) for end in ends):
            return None
        if source.is_per_axis and (form.bias or form.is_clamped):
            return None
        bias, low, high = (np.rint(end / scales[0]) for end in ends)
        least, greatest = np.clip(np.sort(np.sign(factor) * np.array(centered_range(source))) + bias, low, high)
        if not np.isfinite(least + greatest):
            return None
        element = type_holding((int(least), int(greatest)), scales, source.expressed, source.axis)
        if element is None:
            return None
        if factor > 0 and not bias and not form.is_clamped:  # the stored integers stay as they are
            element = source.replace(scales=scales, expressed=element.expressed)
        epilogue, index = Epilogue.of(form).attribute, op.inputs.index(operand)
        return _Plan(
            element,
            lambda: Outline(op.output, [self.input(op.inputs[index])]).beside(SumOp, element, epilogue=epilogue),
        )

    def _multiplied(self, op: Op, depth: int) -> _Plan | None:
        if any(map(is_constant, op.inputs)):
            return None
        lhs, rhs = (self.element(x, depth) for x in op.inputs)
        if lhs is None or rhs is None or lhs.is_per_axis or rhs.is_per_axis:
            return None
        bounds = intervals.multiply(centered_range(lhs), centered_range(rhs))
        element = type_holding(bounds, lhs.scale * rhs.scale, lhs.expressed)
        if element is None:
            return None

        def make() -> Value:
            return Outline(op.output, [self.input(x) for x in op.inputs], main=op).beside(MixedOp, element)

        return _Plan(element, make)
