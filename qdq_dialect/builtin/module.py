"""Modules, and the ops of dialects that qdq passes through."""

from __future__ import annotations

from typing import ClassVar

from xdsl.ir import Block
from xdsl.irdl import irdl_op_definition, opt_prop_def, region_def

from qdq_dialect.builtin.attributes import StringAttr
from qdq_dialect.builtin.func import VISIBILITY, FuncOp, check_dialect_names
from qdq_dialect.core.errors import Error
from qdq_dialect.core.ir import Op, ops_of

_PURE_PREFIXES = ("chlo.", "arith.", "shape.", "tensor.", "quant.", "builtin.unrealized_conversion_cast")


@irdl_op_definition
class ModuleOp(Op):
    name = "builtin.module"
    IS_ISOLATED: ClassVar[bool] = True

    body = region_def()
    sym_name = opt_prop_def(StringAttr)
    sym_visibility = opt_prop_def(VISIBILITY)

    @property
    def block(self) -> Block:
        return self.regions[0].block

    @property
    def functions(self) -> dict[str, FuncOp]:
        return {op.symbol: op for op in ops_of(self.block) if isinstance(op, FuncOp)}

    @property
    def main(self) -> FuncOp:
        """`@main`, or else the only public function."""
        functions = self.functions
        if "main" in functions:
            return functions["main"]
        public = [function for function in functions.values() if function.is_public]
        if len(public) != 1:
            raise Error(f"the program has no @main, and {len(public)} public functions to choose from", self.location)
        return public[0]

    def check(self) -> None:
        if len(self.body.blocks) != 1 or self.block.args:
            raise self.fault("", "it must have one block, with no arguments")
        check_dialect_names(self, self.attributes)


class UnknownOp(Op):
    """An op of another dialect. `registry.op_class` makes a subclass for each name."""

    @property
    def has_effects(self) -> bool:
        return not self.name.startswith(_PURE_PREFIXES)
