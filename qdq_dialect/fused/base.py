"""What all fused ops share."""

from typing import ClassVar

from xdsl.irdl import region_def, result_def, var_operand_def

from qdq_dialect.ir import Op


class FusedOp(Op):
    """A layer. Its region holds the source ops, takes the operands as arguments and ends in `stablehlo.return`.

    The region is what the op means: the interpreter runs it, and it is inlined when no pattern takes the op.
    The properties describe the same computation in a form that patterns can use.
    """

    IS_ISOLATED: ClassVar[bool] = True

    arguments = var_operand_def()
    result = result_def()
    body = region_def()
