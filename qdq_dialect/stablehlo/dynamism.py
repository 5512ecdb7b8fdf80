"""The dynamism ops."""

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def

from qdq_dialect.attributes import I64Array, IntAttr
from qdq_dialect.ir import Op


@irdl_op_definition
class DynamicBroadcastInDimOp(Op):
    name = "stablehlo.dynamic_broadcast_in_dim"
    operand = operand_def()
    output_dimensions = operand_def()
    result = result_def()
    broadcast_dimensions = prop_def(I64Array)
    known_expanding_dimensions = opt_prop_def(I64Array)
    known_nonexpanding_dimensions = opt_prop_def(I64Array)


@irdl_op_definition
class DynamicIotaOp(Op):
    name = "stablehlo.dynamic_iota"
    output_shape = operand_def()
    result = result_def()
    iota_dimension = prop_def(IntAttr)


@irdl_op_definition
class DynamicPadOp(Op):
    name = "stablehlo.dynamic_pad"
    operand = operand_def()
    padding_value = operand_def()
    edge_padding_low = operand_def()
    edge_padding_high = operand_def()
    interior_padding = operand_def()
    result = result_def()


@irdl_op_definition
class DynamicReshapeOp(Op):
    name = "stablehlo.dynamic_reshape"
    operand = operand_def()
    output_shape = operand_def()
    result = result_def()


@irdl_op_definition
class RealDynamicSliceOp(Op):
    name = "stablehlo.real_dynamic_slice"
    operand = operand_def()
    start_indices = operand_def()
    limit_indices = operand_def()
    strides = operand_def()
    result = result_def()


@irdl_op_definition
class GetDimensionSizeOp(Op):
    name = "stablehlo.get_dimension_size"
    operand = operand_def()
    result = result_def()
    dimension = prop_def(IntAttr)


@irdl_op_definition
class SetDimensionSizeOp(Op):
    name = "stablehlo.set_dimension_size"
    operand = operand_def()
    size = operand_def()
    result = result_def()
    dimension = prop_def(IntAttr)
