"""The error that a site adds to one value, on the inputs that the float model gives it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from qdq.quantizer.gradients import Visit
from qdq.quantizer.placement import SharedType, layer_reads
from qdq.quantizer.plan import Choice, Plan
from qdq.quantizer.run_time_scales import activation_blocks, round_trip
from qdq.quantizer.schemes import IN_FLOAT, LayerPrecision
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import dequantize, evaluate, quantize
from qdq_dialect.ir import Op, Value
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction


class RoundingErrors:
    def __init__(self, plan: Plan, choices: Iterable[Choice]) -> None:
        self._plan, self._table_of = plan, cache(plan.table_of)
        self._corrections = plan.used_corrections()
        self.choices = [(site, precision) for site, precision in choices if precision != IN_FLOAT]
        self._by_value: dict[Value, list[Choice]] = defaultdict(list)
        for site, precision in self.choices:
            self._by_value[site.output if isinstance(site, Op) else site].append((site, precision))

    def at(self, visit: Visit) -> Iterator[tuple[Choice, Array]]:
        """The error of each choice that shows in the visited value."""
        for site, precision in self._by_value.get(visit.value, ()):
            with np.errstate(all="ignore"):
                if isinstance(site, Op):
                    error = self._result_of(site, precision, visit.operands) - visit.array
                else:
                    assert precision.activations is not None
                    error = self._rounded(visit.array, SharedType(site, precision.activations)) - visit.array
            yield (site, precision), error

    def _result_of(self, op: Op, precision: LayerPrecision, given: Sequence[Array]) -> Array:
        operands = list(given)
        if not is_float_contraction(op):
            table = self._table_of(op, precision.weights or 0)
            picked = evaluate(op, [table.real(), *operands[1:]])[0]
            return np.asarray(picked if table.column_factors is None else picked * table.column_factors)
        if bits := self._plan.run_time_bits({op: precision}).get(op):
            layer = FloatContraction(op)
            (edge,), blocks = layer.activations, activation_blocks(layer, self._plan.rounder.group_size)
            operands[edge.side] = round_trip(operands[edge.side], blocks, bits)
        for edge, shared in layer_reads(self._plan.static_bits({op: precision})).items():
            if edge.op is op:
                operands[edge.side] = self._rounded(operands[edge.side], shared)
        if precision.weights is not None and (side := FloatContraction(op).weight_side) is not None:
            operands[side] = self._plan.weights_of(op, precision.weights).real()
        correction = self._corrections.get((op, precision), 0)
        return np.asarray(evaluate(op, operands)[0] + correction)

    def _rounded(self, array: Array, shared: SharedType) -> Array:
        type = TensorType(array.shape, self._plan.type_of(shared, self._plan.precisions))
        return dequantize(quantize(array, type), type)
