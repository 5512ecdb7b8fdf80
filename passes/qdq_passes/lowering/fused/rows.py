"""Steps that a softmax and a norm take along their rows, in integers of any width."""

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.fused import NormOp, SoftmaxOp
from qdq_dialect.ir import quantized
from qdq_dialect.quant import QuantizedType
from qdq_passes.rewriting import ConversionBuilder, Declined, Expr


def along_rows(statistic: Expr, data: Expr, dims: Sequence[int]) -> Expr:
    """Broadcast a `statistic`, which was reduced over `dims`, back to the shape of `data`."""
    return statistic.broadcast_like(data, [dim for dim in range(data.rank) if dim not in dims])


def zero_masked_rows(op: SoftmaxOp, reciprocal: Expr, is_minus_infinity: Expr | None) -> Expr:
    """The `reciprocal` of each row's sum, but zero for a row of minus infinity if `op` gives zeros there."""
    if op.zeroes_masked_rows is None or is_minus_infinity is None:
        return reciprocal
    is_masked = is_minus_infinity.reduce(hlo.MinimumOp, op.dimensions.data, 1).within(0, 1)
    return reciprocal * (1 - is_masked)


def decline_fine_steps(op: SoftmaxOp, least_step: float, least_log_step: float) -> Declined | None:
    """Decline a result of over 16 bits, or with a scale below the least for a softmax or for a log-softmax."""
    result = quantized(op.output)
    assert result is not None
    if result.bits > 16 or result.scales.min() < (least_step if op.log is None else least_log_step):
        return Declined("the steps of the result are too fine")
    return None


def stored_rows(op: NormOp, wide: ScalarType, build: ConversionBuilder) -> Expr:
    """The stored integers that `op` normalizes, in `wide`."""
    source = quantized(op.inputs[0])
    assert source is not None
    return build.stored(op.inputs[0]).to(wide).within(*stored_range(source))


def stored_range(element: QuantizedType) -> tuple[int, int]:
    """Bounds on the stored integers. The exact sums of a pooling take 32 bits, and their type says how few they use."""
    if element.bits > 16:
        return element.storage_min, element.storage_max
    return element.storage.min, element.storage.max
