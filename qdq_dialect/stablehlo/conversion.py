"""Ops that change the element type."""

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    result_def,
)

from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.ir import Op, shape_of, type_of
from qdq_dialect.stablehlo import checks
from qdq_dialect.stablehlo.elementwise import UnaryOp
from qdq_dialect.stablehlo.kinds import (
    ANY_TENSOR,
    FLOAT,
    PER_AXIS,
    PER_TENSOR,
    PLAIN,
    tensor_of,
)
from qdq_dialect.stablehlo.quantization import expressed_of

_QUANTIZED = tensor_of(PER_TENSOR, PER_AXIS)


@irdl_op_definition
class ConvertOp(UnaryOp):
    name = "stablehlo.convert"

    operand = operand_def(tensor_of(*PLAIN))
    result = result_def(tensor_of(*PLAIN))

    def check(self) -> None:
        checks.check_same_shapes(self, "C1", (self.operand, self.result))


@irdl_op_definition
class UniformQuantizeOp(UnaryOp):
    name = "stablehlo.uniform_quantize"

    operand = operand_def(tensor_of(FLOAT, PER_TENSOR, PER_AXIS))
    result = result_def(_QUANTIZED)

    def check(self) -> None:
        checks.check_same_shapes(self, "C1", (self.operand, self.result))
        found = expressed_of(self.result)
        expected = expressed_of(self.operand)
        if found is not expected:
            raise self.fault("C2", f"the result is expressed in {found}, not in {expected}")


@irdl_op_definition
class UniformDequantizeOp(UnaryOp):
    name = "stablehlo.uniform_dequantize"

    operand = operand_def(_QUANTIZED)
    result = result_def(tensor_of(FLOAT))

    def check(self) -> None:
        checks.check_result(self, "C1", shape_of(self.operand))
        checks.check_result(self, "C2", shape_of(self.operand), expressed_of(self.operand))


@irdl_op_definition
class BitcastConvertOp(Op):
    name = "stablehlo.bitcast_convert"

    operand = operand_def(ANY_TENSOR)
    result = result_def(ANY_TENSOR)

    def check(self) -> None:
        narrow, wide = sorted((type_of(self.operand), type_of(self.result)), key=lambda type: type.stored.bits)
        if narrow.stored.is_complex != wide.stored.is_complex:
            raise self.fault("C2", f"only one of {narrow.element} and {wide.element} is complex")
        parts, left_over = divmod(wide.stored.bits, narrow.stored.bits)
        if left_over and narrow.shape[-1:] != (DYNAMIC,):
            raise self.fault("C1", f"{wide.element} cannot be split into {narrow.element}")
        if wide.stored.bits > narrow.stored.bits:
            checks.check_shape(self, "C1", str(narrow), narrow.shape, (*wide.shape, parts))
        else:
            rank = min(narrow.rank, wide.rank)  # upstream compares no further
            checks.check_shape(self, "C1", "the result", wide.shape[:rank], narrow.shape[:rank])
