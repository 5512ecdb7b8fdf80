"""The indexing ops."""

from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)

from qdq_dialect.attributes import BoolAttr, I64Array, IntAttr
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import GatherDimensionsAttr, ScatterDimensionsAttr


@irdl_op_definition
class GatherOp(Op):
    name = "stablehlo.gather"
    operand = operand_def()
    start_indices = operand_def()
    result = result_def()
    dimension_numbers = prop_def(GatherDimensionsAttr)
    slice_sizes = prop_def(I64Array)
    indices_are_sorted = opt_prop_def(BoolAttr)


@irdl_op_definition
class DynamicGatherOp(Op):
    name = "stablehlo.dynamic_gather"
    operand = operand_def()
    start_indices = operand_def()
    slice_sizes = operand_def()
    result = result_def()
    dimension_numbers = prop_def(GatherDimensionsAttr)
    indices_are_sorted = opt_prop_def(BoolAttr)


@irdl_op_definition
class ScatterOp(Op):
    name = "stablehlo.scatter"
    sources = var_operand_def()
    scatter_indices = operand_def()
    updates = var_operand_def()
    result = var_result_def()
    update_computation = region_def()
    scatter_dimension_numbers = prop_def(ScatterDimensionsAttr)
    indices_are_sorted = opt_prop_def(BoolAttr)
    unique_indices = opt_prop_def(BoolAttr)
    irdl_options = (SameVariadicOperandSize(),)


@irdl_op_definition
class TorchIndexSelectOp(Op):
    name = "stablehlo.torch_index_select"
    operand = operand_def()
    index = operand_def()
    result = result_def()
    dim = prop_def(IntAttr)
    batch_dims = prop_def(IntAttr)
