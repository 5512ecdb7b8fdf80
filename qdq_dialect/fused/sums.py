"""Sums of tensors, and sums within one."""

from xdsl.irdl import irdl_op_definition, prop_def

from qdq_dialect.builtin.attributes import ArrayAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import Op, ops_of


class AffineOp(FusedOp):
    """Ends in `clamp(low, sum(factor * term) + bias, high)`, rounded once. The arrays are f64, and broadcast."""

    factors = prop_def(ArrayAttr)
    bias = prop_def(DenseAttr)
    low = prop_def(DenseAttr)
    high = prop_def(DenseAttr)


@irdl_op_definition
class SumOp(AffineOp):
    """The terms are the leading operands, quantized or integer: a residual add, or the division that ends a mean."""

    name = "qdq.sum"


@irdl_op_definition
class PoolOp(FusedOp):
    """The sums of the windows, or along dimensions, of one operand, in a type so wide that nothing is rounded."""

    name = "qdq.pool"

    @property
    def reduction(self) -> Op:
        return next(op for op in ops_of(self.body.block) if op.regions)
