"""The control ops."""

from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)

from qdq_dialect.attribute import Attr
from qdq_dialect.attributes import ArrayAttr, BoolAttr, DictAttr, IntAttr, StringAttr, SymbolRef
from qdq_dialect.ir import Op


@irdl_op_definition
class ReturnOp(Op):
    name = "stablehlo.return"
    values = var_operand_def()
    IS_TERMINATOR: ClassVar[bool] = True


@irdl_op_definition
class IfOp(Op):
    name = "stablehlo.if"
    pred = operand_def()
    result = var_result_def()
    true_branch = region_def()
    false_branch = region_def()


@irdl_op_definition
class CaseOp(Op):
    name = "stablehlo.case"
    index = operand_def()
    result = var_result_def()
    branches = var_region_def()


@irdl_op_definition
class WhileOp(Op):
    name = "stablehlo.while"
    operand = var_operand_def()
    result = var_result_def()
    cond = region_def()
    body = region_def()


@irdl_op_definition
class OptimizationBarrierOp(Op):
    name = "stablehlo.optimization_barrier"
    operand = var_operand_def()
    result = var_result_def()


@irdl_op_definition
class TupleOp(Op):
    name = "stablehlo.tuple"
    val = var_operand_def()
    result = result_def()


@irdl_op_definition
class GetTupleElementOp(Op):
    name = "stablehlo.get_tuple_element"
    operand = operand_def()
    result = result_def()
    index = prop_def(IntAttr)


@irdl_op_definition
class CompositeOp(Op):
    name = "stablehlo.composite"
    sources = var_operand_def()
    result = var_result_def()
    composite_regions = var_region_def()
    composite_name = prop_def(StringAttr, prop_name="name")
    composite_attributes = opt_prop_def(DictAttr)
    decomposition = prop_def(SymbolRef)
    version = opt_prop_def(IntAttr)


@irdl_op_definition
class CustomCallOp(Op):
    name = "stablehlo.custom_call"
    sources = var_operand_def()
    result = var_result_def()
    call_target_name = prop_def(StringAttr)
    has_side_effect = opt_prop_def(BoolAttr)
    backend_config = opt_prop_def(Attr)
    api_version = opt_prop_def(IntAttr)
    called_computations = opt_prop_def(ArrayAttr)
    operand_layouts = opt_prop_def(ArrayAttr)
    result_layouts = opt_prop_def(ArrayAttr)
    output_operand_aliases = opt_prop_def(ArrayAttr)

    @property
    def has_effects(self) -> bool:
        return bool(self.get("has_side_effect", False))
