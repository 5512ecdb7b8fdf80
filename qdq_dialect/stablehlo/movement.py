"""The movement ops."""

from xdsl.irdl import irdl_op_definition, operand_def, prop_def, result_def, var_operand_def

from qdq_dialect.attributes import I64Array, IntAttr
from qdq_dialect.dense import DenseAttr
from qdq_dialect.ir import Op, type_of
from qdq_dialect.scalars import Array


@irdl_op_definition
class BitcastConvertOp(Op):
    name = "stablehlo.bitcast_convert"
    operand = operand_def()
    result = result_def()


@irdl_op_definition
class BroadcastInDimOp(Op):
    name = "stablehlo.broadcast_in_dim"
    operand = operand_def()
    result = result_def()
    broadcast_dimensions = prop_def(I64Array)


@irdl_op_definition
class BroadcastOp(Op):
    name = "stablehlo.broadcast"
    operand = operand_def()
    result = result_def()
    broadcast_sizes = prop_def(I64Array)


@irdl_op_definition
class ConcatenateOp(Op):
    name = "stablehlo.concatenate"
    sources = var_operand_def()
    result = result_def()
    dimension = prop_def(IntAttr)


@irdl_op_definition
class PadOp(Op):
    name = "stablehlo.pad"
    operand = operand_def()
    padding_value = operand_def()
    result = result_def()
    edge_padding_low = prop_def(I64Array)
    edge_padding_high = prop_def(I64Array)
    interior_padding = prop_def(I64Array)


@irdl_op_definition
class ReshapeOp(Op):
    name = "stablehlo.reshape"
    operand = operand_def()
    result = result_def()


@irdl_op_definition
class ReverseOp(Op):
    name = "stablehlo.reverse"
    operand = operand_def()
    result = result_def()
    dimensions = prop_def(I64Array)


@irdl_op_definition
class SliceOp(Op):
    name = "stablehlo.slice"
    operand = operand_def()
    result = result_def()
    start_indices = prop_def(I64Array)
    limit_indices = prop_def(I64Array)
    strides = prop_def(I64Array)


@irdl_op_definition
class TransposeOp(Op):
    name = "stablehlo.transpose"
    operand = operand_def()
    result = result_def()
    permutation = prop_def(I64Array)


@irdl_op_definition
class DynamicSliceOp(Op):
    name = "stablehlo.dynamic_slice"
    operand = operand_def()
    start_indices = var_operand_def()
    result = result_def()
    slice_sizes = prop_def(I64Array)


@irdl_op_definition
class DynamicUpdateSliceOp(Op):
    name = "stablehlo.dynamic_update_slice"
    operand = operand_def()
    update = operand_def()
    start_indices = var_operand_def()
    result = result_def()


@irdl_op_definition
class ConstantOp(Op):
    name = "stablehlo.constant"
    result = result_def()
    value = prop_def(DenseAttr)

    @property
    def array(self) -> Array:
        return self.value.array.view(type_of(self.result).stored.dtype)


@irdl_op_definition
class IotaOp(Op):
    name = "stablehlo.iota"
    result = result_def()
    iota_dimension = prop_def(IntAttr)
