"""A product of many elements, such as a cumulative one, as a sum of their logarithms.

Integers could not hold the partial products, but they hold the logarithms, and sum them exactly in any order.
A second sum counts the negative factors and the zeros.
"""

from math import ceil, log

import numpy as np

from qdq_dialect.core.scalars import Array, i64
from qdq_dialect.fused import PoolOp
from qdq_dialect.ir import quantized
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import range_magnitude
from qdq_passes.lowering.fused.exponentials import POWER_BITS, negative_exponential
from qdq_passes.lowering.fused.sums import add_up, most_terms
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.lowering.tables import every_input, lookup, table_index
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering

_GOOD_BITS = 24  # of the sum of the logarithms, after the point
_ZERO_COUNT = 2**31  # a zero counts so much, which no number of negative factors reaches


class ProductByLogarithms(Lowering[PoolOp, int]):
    """The result is right to about 2^-22 of the greatest that its type holds, and so within one step."""

    root = PoolOp
    benefit = Benefit.INTEGER - 1

    def match(self, op: PoolOp) -> int | Declined:
        """Finds the fractional bits of a logarithm."""
        *sources, result = filter(None, map(quantized, (*op.inputs, op.output)))
        if any(element.bits > budgets.TABLE_BITS or element.is_per_axis for element in (*sources, result)):
            return Declined("a type has more than 16 bits, or is quantized per axis")
        count = most_terms(op)
        greatest = count * max(np.abs(_logarithms(element)).max() for element in sources) + abs(log(_peak(result)))
        bits: int = 61 - ceil(greatest + 1).bit_length()
        if bits < _GOOD_BITS + count.bit_length():  # each factor adds a rounding error
            return Declined("there are too many factors for their logarithms to add up in i64")
        return bits

    def rewrite(self, op: PoolOp, bits: int, build: ConversionBuilder) -> Expr:
        logarithms, counts = [], []
        for operand in op.inputs[::2]:
            element, index = quantized(operand), table_index([build.stored(operand)])
            assert element is not None
            real = _real_values(element)
            logarithms.append(lookup(build, index, np.rint(np.ldexp(_logarithms(element), bits)).astype(np.int64), i64))
            counted = np.select([real == 0, real < 0], [_ZERO_COUNT, 1]).astype(np.int64)
            counts.append(lookup(build, index, counted, i64))
        result = quantized(op.output)
        assert result is not None
        peak, count = _peak(result), add_up(op, counts, build)
        distance = (round(log(peak) * 2**bits) - add_up(op, logarithms, build)) >> (bits - _GOOD_BITS)
        magnitude = negative_exponential(distance, 2.0**-_GOOD_BITS, POWER_BITS, build)
        sign = build.select(count.compare("GE", _ZERO_COUNT), 0, 1 - (count & 1) * 2)
        return rescale(build, [Term(magnitude * sign, peak * 2.0**-POWER_BITS)], result)


def _real_values(element: QuantizedType) -> Array:
    (stored,) = every_input([element.storage])
    return np.asarray((stored.astype(np.int64) - element.zero_point) * element.scale)


def _logarithms(element: QuantizedType) -> Array:
    """Of the magnitude of each value of the type, with zero for zero."""
    magnitudes = np.abs(_real_values(element))
    return np.asarray(np.log(np.where(magnitudes > 0, magnitudes, 1)))


def _peak(element: QuantizedType) -> float:
    """A magnitude at which the type saturates."""
    return max(range_magnitude(element), 1) * element.scale
