"""Control flow and tuples."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)

from qdq_dialect.builtin.types import TensorType, TupleType, spell_types
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import Op, shape_of, types_of
from qdq_dialect.stablehlo import checks, kinds, regions
from qdq_dialect.stablehlo.kinds import (
    A_TOKEN,
    I32,
    PREDICATE,
    TENSOR,
    tensor_with,
)

_BARRED = kinds.one_of("a token, or a tensor that is not quantized per axis", TENSOR.accepts, A_TOKEN.accepts)


def _check_branches(op: Op, first: int) -> None:
    """Three constraints, numbered from `first`."""
    checks.check_shape(op, "I1", "the operand", shape_of(op.inputs[0]), ())
    signatures = [regions.signature_of(op, branch) for branch in op.regions]
    for signature in signatures:
        if signature.inputs:
            raise op.fault(f"C{first}", f"a branch takes {spell_types(signature.inputs)}, and must take nothing")
        checks.check_types(op, f"C{first + 1}", "the results of a branch", signature.outputs, signatures[0].outputs)
    common = [_common_type(types) for types in zip(*(signature.outputs for signature in signatures), strict=True)]
    checks.check_types(op, f"C{first + 2}", "the results", types_of(op.outputs), common)


def _common_type(types: Sequence[Type]) -> Type:
    """The type that covers all of the given ones: a size on which they differ is dynamic."""
    tensors = [type for type in types if isinstance(type, TensorType)]
    if len(set(tensors)) <= 1:
        return types[0]
    return tensors[0].with_shape(map(min, *(type.shape for type in tensors)))


@irdl_op_definition
class ReturnOp(Op):
    name = "stablehlo.return"

    IS_TERMINATOR: ClassVar[bool] = True

    values = var_operand_def(kinds.LEAF)


@irdl_op_definition
class IfOp(Op):
    name = "stablehlo.if"

    pred = operand_def(PREDICATE)
    result = var_result_def(kinds.TENSOR_OR_TOKEN)
    true_branch = region_def()
    false_branch = region_def()

    def check(self) -> None:
        _check_branches(self, 1)


@irdl_op_definition
class CaseOp(Op):
    name = "stablehlo.case"

    index = operand_def(tensor_with(i32))
    result = var_result_def(kinds.TENSOR_OR_TOKEN)
    branches = var_region_def()

    def check(self) -> None:
        if not self.regions:
            raise self.fault("C1", "there must be a branch")
        _check_branches(self, 2)


@irdl_op_definition
class WhileOp(Op):
    name = "stablehlo.while"

    operand = var_operand_def(kinds.LEAF)
    result = var_result_def(kinds.LEAF)
    cond = region_def()
    body = region_def()

    def check(self) -> None:
        carried, cond, body = types_of(self.inputs), *(regions.signature_of(self, region) for region in self.regions)
        checks.check_types(self, "C1", "the arguments of cond", cond.inputs, carried)
        regions.check_predicate(self, "C1", cond)
        checks.check_types(self, "C2", "the arguments of body", body.inputs, carried)
        checks.check_types(self, "C2", "the results of body", body.outputs, carried)
        checks.check_types(self, "C3", "the results", types_of(self.outputs), carried)


@irdl_op_definition
class OptimizationBarrierOp(Op):
    name = "stablehlo.optimization_barrier"

    operand = var_operand_def(_BARRED)
    result = var_result_def(_BARRED)

    def check(self) -> None:
        results = types_of(self.outputs)
        operands = types_of(self.inputs)
        if results != operands:
            raise self.fault("C1", f"the results are {spell_types(results)}, not {spell_types(operands)}")


@irdl_op_definition
class TupleOp(Op):
    name = "stablehlo.tuple"

    val = var_operand_def(kinds.VALUE)
    result = result_def(kinds.TUPLE)

    def check(self) -> None:
        checks.check_types(self, "C1", "the results", types_of(self.outputs), [TupleType(types_of(self.inputs))])


@irdl_op_definition
class GetTupleElementOp(Op):
    name = "stablehlo.get_tuple_element"

    operand = operand_def(kinds.TUPLE)
    result = result_def(kinds.VALUE)
    index = prop_def(I32)

    def check(self) -> None:
        types = self.inputs[0].type.types
        checks.check_dimension(self, "C1", "index", self.index.data, len(types))
        checks.check_types(self, "C2", "the results", types_of(self.outputs), [types[self.index.data]])
