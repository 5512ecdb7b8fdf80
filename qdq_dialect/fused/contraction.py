"""A dot or a convolution with everything up to the next rounding."""

from xdsl.irdl import irdl_op_definition

from qdq_dialect.builtin.value_kinds import is_real
from qdq_dialect.fused.blocks import BlockContractOp
from qdq_dialect.fused.epilogue import EpilogueOp
from qdq_dialect.ir import Op, quantized
from qdq_dialect.stablehlo.traits import Contraction


@irdl_op_definition
class ContractOp(EpilogueOp):
    """The terms of the epilogue are the contraction of the first two operands, and perhaps a third, the residual.

    Each operand and the result is quantized, with its parameters in its type, or is a float.
    """

    name = "qdq.contract"

    @property
    def product(self) -> Contraction:
        """The dot or convolution in the region. Its operands have the shapes of lhs and rhs."""
        return next(op for op in self.source_ops if isinstance(op, Contraction))

    def _check_layer(self) -> None:
        if len(self.inputs) not in (2, 3) or not all(map(is_real, (*self.inputs, self.output))):
            raise self.fault("", "it takes lhs, rhs and perhaps a residual; each, like the result, quantized or float")
        if not any(map(quantized, self.inputs[:2])):
            raise self.fault("", "the lhs or the rhs must be quantized")
        contractions = [op for op in self.source_ops if isinstance(op, Contraction)]
        if len(contractions) != 1 or list(map(self._argument_behind, contractions[0].inputs)) != [0, 1]:
            raise self.fault("", "its region must hold one dot or convolution, of the lhs and the rhs")
        for residual in self.inputs[2:]:
            self._check_result_shape("the residual", residual)
        self._check_epilogue()
        self._check_epilogue_against_region([self.product.output, *self.body.block.args[2:]])


def namesake_of(op: Op) -> Op:
    """The op by which a user knows `op`."""
    return op.product if isinstance(op, ContractOp | BlockContractOp) else op
