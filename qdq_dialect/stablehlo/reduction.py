"""The reduction ops."""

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
from qdq_dialect.dense import DenseAttr
from qdq_dialect.ir import Op, type_of
from qdq_dialect.stablehlo.attributes import Window
from qdq_dialect.stablehlo.window import window_of


@irdl_op_definition
class ReduceOp(Op):
    name = "stablehlo.reduce"
    sources = var_operand_def()
    init_values = var_operand_def()
    result = var_result_def()
    body = region_def()
    dimensions = prop_def(I64Array)
    irdl_options = (SameVariadicOperandSize(),)


@irdl_op_definition
class ReduceWindowOp(Op):
    name = "stablehlo.reduce_window"
    sources = var_operand_def()
    init_values = var_operand_def()
    result = var_result_def()
    body = region_def()
    window_dimensions = prop_def(I64Array)
    window_strides = opt_prop_def(I64Array)
    base_dilations = opt_prop_def(I64Array)
    window_dilations = opt_prop_def(I64Array)
    padding = opt_prop_def(DenseAttr)
    irdl_options = (SameVariadicOperandSize(),)

    @property
    def window(self) -> Window:
        return window_of(self, type_of(self.inputs[0]).rank)


@irdl_op_definition
class SelectAndScatterOp(Op):
    name = "stablehlo.select_and_scatter"
    operand = operand_def()
    source = operand_def()
    init_value = operand_def()
    result = result_def()
    select = region_def()
    scatter = region_def()
    window_dimensions = opt_prop_def(I64Array)
    window_strides = opt_prop_def(I64Array)
    padding = opt_prop_def(DenseAttr)

    @property
    def window(self) -> Window:
        return window_of(self, type_of(self.inputs[0]).rank)


@irdl_op_definition
class SortOp(Op):
    name = "stablehlo.sort"
    sources = var_operand_def()
    result = var_result_def()
    comparator = region_def()
    dimension = opt_prop_def(IntAttr)
    is_stable = opt_prop_def(BoolAttr)


@irdl_op_definition
class MapOp(Op):
    name = "stablehlo.map"
    sources = var_operand_def()
    result = result_def()
    computation = region_def()
    dimensions = prop_def(I64Array)
