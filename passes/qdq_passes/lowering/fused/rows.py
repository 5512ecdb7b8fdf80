"""Steps that a softmax and a norm take along their rows, in integers of any width."""

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.fused import SoftmaxOp
from qdq_passes.rewriting import Expr


def along_rows(statistic: Expr, data: Expr, dims: Sequence[int]) -> Expr:
    """Broadcast a `statistic`, which was reduced over `dims`, back to the shape of `data`."""
    return statistic.broadcast_like(data, [dim for dim in range(data.rank) if dim not in dims])


def zero_masked_rows(op: SoftmaxOp, reciprocal: Expr, is_minus_infinity: Expr | None) -> Expr:
    """The `reciprocal` of each row's sum, but zero for a row of minus infinity if `op` gives zeros there."""
    if op.zeroes_masked_rows is None or is_minus_infinity is None:
        return reciprocal
    is_masked = is_minus_infinity.reduce(hlo.MinimumOp, op.dimensions.data, 1).within(0, 1)
    return reciprocal * (1 - is_masked)
