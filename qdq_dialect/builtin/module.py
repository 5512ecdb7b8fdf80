"""Modules, and the ops of dialects that qdq passes through."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects import builtin as stock
from xdsl.ir import Block, BlockOps
from xdsl.irdl import OpDef, irdl_op_definition, opt_prop_def, region_def, traits_def
from xdsl.traits import NoTerminator, OpTrait, SymbolTable

from qdq_dialect.builtin.attributes import StringAttr
from qdq_dialect.builtin.func import VISIBILITY, FuncOp, check_dialect_names
from qdq_dialect.core import late
from qdq_dialect.core.errors import Error
from qdq_dialect.core.ir import ops_of
from qdq_dialect.core.stand_in import StandIn
from qdq_dialect.core.traits import Symbol

_PURE_PREFIXES = ("chlo.", "arith.", "shape.", "tensor.", "quant.", "builtin.unrealized_conversion_cast")


@irdl_op_definition
class ModuleOp(StandIn):
    name = "builtin.module"
    IS_ISOLATED: ClassVar[bool] = True
    traits = traits_def(NoTerminator(), Symbol(is_optional=True), SymbolTable())

    body = region_def()
    sym_name = opt_prop_def(StringAttr)
    sym_visibility = opt_prop_def(VISIBILITY)

    @property
    def block(self) -> Block:
        return self.regions[0].block

    @property
    def ops(self) -> BlockOps:
        return self.block.ops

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
            message = f"the program has no @main, and {len(public)} public functions to choose from"
            raise Error(message + ("; name one with --entry (in Python, entry=)" if public else ""), self.location)
        return public[0]

    def check(self) -> None:
        if len(self.body.blocks) != 1 or self.block.args:
            raise self.fault("", "it must have one block, with no arguments")
        check_dialect_names(self, self.attributes)

    def verify(self, verify_nested_ops: bool = True) -> None:
        """As xDSL's, by our verifier, which also holds each use of a value to its definition."""
        if verify_nested_ops:
            late.interop.verify_whole(self)
        else:
            super().verify(verify_nested_ops)


stock.ModuleOp.register(ModuleOp)


class UnknownOp(StandIn):
    """An op of another dialect. `registry.op_class` makes a subclass for each name."""

    @classmethod
    def get_irdl_definition(cls) -> OpDef:
        return OpDef(cls.name)

    @classmethod
    def has_trait(cls, trait: type[OpTrait] | OpTrait, *, value_if_unregistered: bool = True) -> bool:
        """As for xDSL's unregistered ops, but for those that we know to be pure."""
        is_known = cls.name.startswith(_PURE_PREFIXES)
        return super().has_trait(trait) or (value_if_unregistered and not is_known)

    @property
    def has_effects(self) -> bool:
        return not self.name.startswith(_PURE_PREFIXES)
