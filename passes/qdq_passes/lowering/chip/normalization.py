"""Layer, group, RMS and L2 normalization in 32-bit integers.

With `x` the stored integers of a row of `n`, the deviations `d` are exact: `n * x - sum(x)`, or `x - zero_point` if the
norm is not centered. Each row is shifted up until its greatest has 30 bits. The result is `d * sqrt(n / sum(d * d))`,
where epsilon counts as the square of one more element.
"""

from math import ldexp, sqrt
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import i32
from qdq_dialect.fused import NormOp
from qdq_dialect.ir import quantized
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.chip.fractions import ERROR_BITS, MOST_TERMS, ONE, headroom, normalized_sum, tabulated
from qdq_passes.lowering.chip.stated_errors import Approximation, share_of_range
from qdq_passes.lowering.fused.epilogue import finish
from qdq_passes.lowering.fused.rows import along_rows, stored_range, stored_rows
from qdq_passes.lowering.instructions import instructions_of
from qdq_passes.lowering.rescaling import Term
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr

_RELATIVE_ERROR = 2.0**-15.5


class _Roots(NamedTuple):
    """Of what epsilon adds to a row's sum of squares, and of the least that the sum may be."""

    epsilon: float
    floor: float


class ChipNorm(Approximation[NormOp, _Roots]):
    root = NormOp

    def steps_off(self, result: QuantizedType) -> int:
        return share_of_range(result, ERROR_BITS)

    def match(self, op: NormOp) -> _Roots | Declined:
        source, result, count = quantized(op.inputs[0]), quantized(op.output), op.count
        assert source is not None and result is not None
        low, high = stored_range(source)
        weight = count if op.centered.data else 1
        roots = _Roots(*(weight * sqrt(count * number.data) / source.scale for number in (op.epsilon, op.floor)))
        if count >= MOST_TERMS or weight * max(high - low, -low, high) >= ONE:
            return Declined(f"a row of {count:,} elements of {source.storage} is too long for 32 bits")
        if not max(roots) < ONE:
            return Declined("epsilon is too large beside the steps of the operand")
        gain, bias = (np.abs(array).max() / result.scales.min() for array in (op.epilogue.factors[0], op.epilogue.bias))
        greatest = min(gain * sqrt(count), 2**result.bits + bias)
        if result.bits > 16 or greatest * _RELATIVE_ERROR + 8 * gain * sqrt(count) / ONE > self.steps_off(result):
            return Declined("the steps of the result are too fine")
        return roots

    def rewrite(self, op: NormOp, roots: _Roots, build: ConversionBuilder) -> Expr:
        source, dims, multiply = quantized(op.inputs[0]), op.dimensions.data, instructions_of(build).high_product
        assert source is not None
        x = stored_rows(op, i32, build)
        deviations = x * op.count - along_rows(x.sum(dims), x, dims) if op.centered.data else x - source.zero_point
        least = max(int(max(roots)), 1)
        shift = headroom(abs(deviations).reduce(hlo.MaximumOp, dims, i32.min).maximum(least))
        deviations = (deviations << along_rows(shift, x, dims)).within(-ONE, ONE)

        def square_of(root: float) -> Expr | None:
            """The square of a constant, after the shift that each row has had."""
            if not root:
                return None
            most = 30 - least.bit_length()
            aligned = shift.like(int(ldexp(root, most))) >> (most - shift).within(0, most)
            return multiply(aligned, aligned)

        squares = multiply(deviations, deviations).within(0, ONE)
        fraction, exponent = normalized_sum(squares, dims, *map(square_of, roots))
        build.note_accumulator(i32)
        # 1 / sqrt((1 + f) * 2^e): a table for the fraction, sqrt(1/2) for an odd exponent, and a shift for the rest.
        inverse = tabulated(lambda f: (1 + f) ** -0.5, fraction, build)
        inverse = multiply(inverse, ONE - (exponent & 1) * round(ONE * (1 - sqrt(0.5)))) >> (exponent >> 1)
        quotients = multiply(deviations, along_rows(inverse.within(0, ONE), x, dims))
        return finish(op, [Term(quotients.within(-3 * ONE // 4, 3 * ONE // 4), 2 * sqrt(op.count) / ONE)], build)
