"""The contraction ops."""

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def

from qdq_dialect.attribute import Attr
from qdq_dialect.attributes import ArrayAttr, StringAttr
from qdq_dialect.ir import Op, type_of
from qdq_dialect.stablehlo.attributes import DotDimensions, DotDimensionsAttr


@irdl_op_definition
class DotGeneralOp(Op):
    name = "stablehlo.dot_general"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    dot_dimension_numbers = prop_def(DotDimensionsAttr)
    precision_config = opt_prop_def(ArrayAttr)
    algorithm = opt_prop_def(Attr)

    @property
    def dimensions(self) -> DotDimensions:
        return self.dot_dimension_numbers.data


@irdl_op_definition
class DotOp(Op):
    name = "stablehlo.dot"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    precision_config = opt_prop_def(ArrayAttr)

    @property
    def dimensions(self) -> DotDimensions:
        return DotDimensions((), (), (type_of(self.lhs).rank - 1,), (0,))


@irdl_op_definition
class EinsumOp(Op):
    name = "stablehlo.einsum"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    einsum_config = prop_def(StringAttr)


@irdl_op_definition
class UnaryEinsumOp(Op):
    name = "stablehlo.unary_einsum"
    operand = operand_def()
    result = result_def()
    einsum_config = prop_def(StringAttr)
