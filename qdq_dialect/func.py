"""Functions and calls."""

from __future__ import annotations

from typing import ClassVar

from xdsl.ir import Block
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, var_operand_def, var_result_def

from qdq_dialect.attributes import ArrayAttr, StringAttr, SymbolRef, UnitAttr
from qdq_dialect.ir import Op, terminator, type_of
from qdq_dialect.types import FunctionType


@irdl_op_definition
class FuncOp(Op):
    name = "func.func"
    IS_ISOLATED: ClassVar[bool] = True

    body = region_def()
    sym_name = prop_def(StringAttr)
    function_type = prop_def(FunctionType)
    sym_visibility = opt_prop_def(StringAttr)
    arg_attrs = opt_prop_def(ArrayAttr)
    res_attrs = opt_prop_def(ArrayAttr)
    no_inline = opt_prop_def(UnitAttr)

    @property
    def symbol(self) -> str:
        return self.sym_name.data

    @property
    def signature(self) -> FunctionType:
        return self.function_type

    @property
    def block(self) -> Block:
        block = self.regions[0].first_block
        assert block is not None, "a declaration has no block"
        return block

    @property
    def is_public(self) -> bool:
        return bool(self.get("sym_visibility", "public") == "public")

    @property
    def is_declaration(self) -> bool:
        return self.regions[0].first_block is None

    def update_signature(self) -> None:
        """Take the signature from the types of the arguments and of the returned values."""
        returned = terminator(self.block).inputs
        self.properties["function_type"] = FunctionType(map(type_of, self.block.args), map(type_of, returned))


@irdl_op_definition
class CallOp(Op):
    name = "func.call"

    arguments = var_operand_def()
    result = var_result_def()
    callee = prop_def(SymbolRef)
    arg_attrs = opt_prop_def(ArrayAttr)
    res_attrs = opt_prop_def(ArrayAttr)
    no_inline = opt_prop_def(UnitAttr)


@irdl_op_definition
class ReturnOp(Op):
    name = "func.return"
    IS_TERMINATOR: ClassVar[bool] = True

    values = var_operand_def()
