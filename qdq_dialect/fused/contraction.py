"""A dot or a convolution with everything up to the next rounding."""

from xdsl.irdl import irdl_op_definition, opt_prop_def

from qdq_dialect.builtin.attributes import FloatAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import ops_of
from qdq_dialect.stablehlo.traits import Contraction


@irdl_op_definition
class ContractOp(FusedOp):
    """`clamp(low, factor * product(lhs, rhs) + bias + addend, high)` on real values, rounded once to the result type.

    The operands are lhs, rhs and perhaps an addend of the result's shape. Each operand and the result is quantized,
    with its parameters in its type, or is a float.
    """

    name = "qdq.contract"

    # f64, of the result's rank, with size one along each dimension in which they do not vary.
    factor = opt_prop_def(DenseAttr)
    bias = opt_prop_def(DenseAttr)
    low = opt_prop_def(FloatAttr)
    high = opt_prop_def(FloatAttr)

    @property
    def product(self) -> Contraction:
        """The dot or convolution in the region. Its operands have the shapes of lhs and rhs."""
        return next(op for op in ops_of(self.body.block) if isinstance(op, Contraction))
