"""The convolution ops."""

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def

from qdq_dialect.attributes import ArrayAttr, BoolArray, I64Array, IntAttr
from qdq_dialect.dense import DenseAttr
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import ConvDimensionsAttr, Window
from qdq_dialect.stablehlo.window import window_of


@irdl_op_definition
class ConvolutionOp(Op):
    name = "stablehlo.convolution"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    dimension_numbers = prop_def(ConvDimensionsAttr)
    feature_group_count = prop_def(IntAttr)
    batch_group_count = prop_def(IntAttr)
    window_strides = opt_prop_def(I64Array)
    lhs_dilation = opt_prop_def(I64Array)
    rhs_dilation = opt_prop_def(I64Array)
    window_reversal = opt_prop_def(BoolArray)
    precision_config = opt_prop_def(ArrayAttr)
    padding = opt_prop_def(DenseAttr)

    @property
    def window(self) -> Window:
        return window_of(
            self, len(self.dimension_numbers.data.input_spatial_dimensions), "lhs_dilation", "rhs_dilation"
        )


@irdl_op_definition
class DynamicConvOp(Op):
    name = "stablehlo.dynamic_conv"
    lhs = operand_def()
    rhs = operand_def()
    padding = operand_def()
    result = result_def()
    dimension_numbers = prop_def(ConvDimensionsAttr)
    feature_group_count = prop_def(IntAttr)
    batch_group_count = prop_def(IntAttr)
    window_strides = opt_prop_def(I64Array)
    lhs_dilation = opt_prop_def(I64Array)
    rhs_dilation = opt_prop_def(I64Array)
    window_reversal = opt_prop_def(BoolArray)
    precision_config = opt_prop_def(ArrayAttr)

    @property
    def window(self) -> Window:
        return window_of(
            self, len(self.dimension_numbers.data.input_spatial_dimensions), "lhs_dilation", "rhs_dilation"
        )
