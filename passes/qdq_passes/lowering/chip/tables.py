"""A function of 16 bits as a short table, between whose entries the chip interpolates."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i16, i32
from qdq_dialect.fused import ChainOp
from qdq_dialect.ir import Op, Value, quantized, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.chip.stated_errors import Approximation, share_of_range
from qdq_passes.lowering.chip_rescaling import scale_exactly
from qdq_passes.lowering.fused.chains import ChainTable, chain_values
from qdq_passes.lowering.instructions import instructions_of
from qdq_passes.lowering.tables import Table, table_values
from qdq_passes.rewriting import Benefit, Chip, ConversionBuilder, Declined, Expr

_ERROR_BITS = 9
_OUTPUT_BITS = 7
"""The fractional bits that `Instructions.interpolate` gives."""
_FINE_BITS = 8
_KNOT_BITS = range(7, -3, -1)
"""The fractional bits that are tried for the entries. With fewer, a line can run on past where the result saturates."""


class _Line(NamedTuple):
    knots: Array
    bits: int
    middle: int
    """The stored integer for which a knot is zero."""


class InterpolatedTable(Approximation[Op, tuple[Value, _Line]]):
    """One op of one 16-bit value, where the chip's tables cannot have an entry for each."""

    root: type[Op] = hlo.ElementwiseOp
    benefit = Table.benefit + 1
    form = "table"

    def __init__(self, chip: Chip) -> None:
        self._segments = chip.segments

    def steps_off(self, result: QuantizedType) -> int:
        return share_of_range(result, _ERROR_BITS)

    def function(self, op: Op) -> tuple[list[Value], Callable[[QuantizedType], Array]] | Declined:
        """The operands that vary, and what gives the result for each input, in any type."""
        varying = Table().match(op)
        return varying if isinstance(varying, Declined) else (varying, lambda type: table_values(op, varying, type))

    def match(self, op: Op) -> tuple[Value, _Line] | Declined:
        function = self.function(op)
        if isinstance(function, Declined):
            return function
        (x, *others), values_in = function
        result = quantized(op.output)
        if others or type_of(x).stored.bits != 16:
            return Declined("it is no function of one 16-bit value")
        if result is None or result.is_per_axis or result.bits > 16:
            return Declined("the result is not quantized per tensor in up to 16 bits")
        exact = values_in(result).astype(np.int64)
        if exact.size != 2**16:
            return Declined("the function varies by channel")
        fine = values_in(QuantizedType(i32, result.scale / 2**_FINE_BITS, expressed=result.expressed))
        steps = fine.ravel() / 2**_FINE_BITS + result.zero_point
        lines = [_line_through(steps, self._segments, bits, result) for bits in _KNOT_BITS]
        errors = [np.abs(_computed(line, result) - exact.ravel()) for line in lines]
        line, error = min(zip(lines, errors, strict=True), key=lambda pair: (pair[1].max(), pair[1].sum()))
        if error.max() > self.steps_off(result):
            return Declined(f"{self._segments} straight pieces are {error.max():,} steps off the function")
        return x, line

    def rewrite(self, op: Op, found: tuple[Value, _Line], build: ConversionBuilder) -> Expr:
        (x, line), result = found, quantized(op.output)
        assert result is not None
        stored = build.stored(x)
        fine = instructions_of(build).interpolate(stored.to(i32) - (stored.element.min - i16.min), line.knots)
        fine.within(*(int(end) << _OUTPUT_BITS for end in (line.knots.min(), line.knots.max())))
        steps = scale_exactly(fine, 2.0 ** -(_OUTPUT_BITS + line.bits), build, zero_point=line.middle)
        return steps.clamp(result.storage_min, result.storage_max).to(result.storage)


class InterpolatedChain(InterpolatedTable):
    name = InterpolatedTable.name
    root = ChainOp
    benefit = Benefit.INTEGER + 1

    def function(self, op: Op) -> tuple[list[Value], Callable[[QuantizedType], Array]] | Declined:
        assert isinstance(op, ChainOp)
        return ChainTable().match(op) or (list(filter(quantized, op.inputs)), lambda type: chain_values(op, type))


def _line_through(steps: Array, segments: int, bits: int, result: QuantizedType) -> _Line:
    """`steps` has the unrounded result for each input. The last knot lies one beyond them."""
    middle = (result.storage.min + result.storage.max + 1) // 2
    at_knots = np.append(steps[:: len(steps) // segments], 2 * steps[-1] - steps[-2])
    knots = np.clip(np.rint(np.ldexp(at_knots - middle, bits)), i16.min, i16.max).astype(np.int64)
    if np.abs(np.diff(knots)).max() > i16.max:  # TOSA wants each slope in 16 bits
        knots = np.clip(knots, i16.min // 2, i16.max // 2)
    return _Line(knots, bits, middle)


def _computed(line: _Line, result: QuantizedType) -> Array:
    """What `rewrite` gives for each input."""
    between = np.interp(np.arange(2**16), np.linspace(0, 2**16, len(line.knots)), line.knots)
    fine = np.floor(np.ldexp(between, _OUTPUT_BITS))
    steps = np.floor(np.ldexp(fine, -_OUTPUT_BITS - line.bits) + 0.5) + line.middle
    return np.asarray(np.clip(steps, result.storage_min, result.storage_max), np.int64)
