"""Softmax in integers: the exponentials come from tables, and each row takes one division or one logarithm."""

from math import prod

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32
from qdq_dialect.fused import SoftmaxOp
from qdq_dialect.ir import block_of, element_of, quantized, shape_of
from qdq_passes.lowering.fused.exponentials import LOG_BITS, POWER_BITS, logarithm, negative_exponential
from qdq_passes.lowering.fused.logits import Logits, integer_logits
from qdq_passes.lowering.fused.rows import along_rows, zero_masked_rows
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.rewriting import Builder, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.conversion import storage_type

_SHARE_BITS = 31
_LEAST_STEP = 2.0 ** (3 - _SHARE_BITS)
_LEAST_LOG_STEP = 2.0**-18  # logits of several scales are rounded to 2^-20


class IntegerSoftmax(Lowering[SoftmaxOp, None]):
    """A share is right to about 2^-22 of itself plus 2^-30, so the result is within one step."""

    root = SoftmaxOp

    def match(self, op: SoftmaxOp) -> Declined | None:
        result = quantized(op.output)
        assert result is not None
        if result.bits > 16 or result.scales.min() < (_LEAST_STEP if op.log is None else _LEAST_LOG_STEP):
            return Declined("the steps of the result are too fine")
        # Only building the logits gives their bounds, so they are built once in a block that is thrown away.
        scratch = block_of(storage_type(x.type) for x in op.inputs)
        trial = Builder.at_end(scratch, op.location)
        logits = integer_logits(op, [trial.expr(x) for x in scratch.args], trial)
        return logits if isinstance(logits, Declined) else None

    def rewrite(self, op: SoftmaxOp, found: None, build: ConversionBuilder) -> Expr:
        logits = integer_logits(op, [build.stored(x) for x in op.inputs], build)
        assert isinstance(logits, Logits)
        dims, values = op.dimensions.data, logits.values
        sizes = [shape_of(op.output)[dim] for dim in dims]
        count = i32.max if DYNAMIC in sizes else prod(sizes)
        bits = max(min(POWER_BITS, 62 - count.bit_length()), _SHARE_BITS)  # so that a row's sum fits i64

        low, high = values.bounds
        maximum = along_rows(values.reduce(hlo.MaximumOp, dims, low), values, dims)
        distance = (maximum - values).within(0, high - low)
        powers = negative_exponential(distance, logits.unit, bits, build)
        build.note_accumulator(powers.element)
        if op.log is not None:
            log_total = along_rows(logarithm(powers.sum(dims), bits, build), values, dims)
            terms = [Term(distance, -logits.unit), Term(log_total, -(2.0**-LOG_BITS))]
            return rescale(build, terms, element_of(op.output))

        total = powers.sum(dims) >> (bits - _SHARE_BITS)
        reciprocal = (total.like(2 ** (2 * _SHARE_BITS)) / total.maximum(1)).within(0, 2**_SHARE_BITS)
        reciprocal = zero_masked_rows(op, reciprocal, logits.is_minus_infinity)
        shares = ((powers >> (bits - _SHARE_BITS)) * along_rows(reciprocal, values, dims)) >> _SHARE_BITS
        return rescale(build, [Term(shares, 2.0**-_SHARE_BITS)], element_of(op.output))
