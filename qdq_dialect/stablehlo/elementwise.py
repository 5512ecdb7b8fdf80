"""The elementwise ops."""

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def

from qdq_dialect.attribute import Attr
from qdq_dialect.attributes import IntAttr
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import ComparisonDirection, ComparisonType


class ElementwiseOp(Op):
    result = result_def()


class UnaryOp(ElementwiseOp):
    operand = operand_def()


class BinaryOp(ElementwiseOp):
    lhs = operand_def()
    rhs = operand_def()


@irdl_op_definition
class AbsOp(UnaryOp):
    name = "stablehlo.abs"


@irdl_op_definition
class CeilOp(UnaryOp):
    name = "stablehlo.ceil"


@irdl_op_definition
class CountLeadingZerosOp(UnaryOp):
    name = "stablehlo.count_leading_zeros"


@irdl_op_definition
class FloorOp(UnaryOp):
    name = "stablehlo.floor"


@irdl_op_definition
class ImagOp(UnaryOp):
    name = "stablehlo.imag"


@irdl_op_definition
class IsFiniteOp(UnaryOp):
    name = "stablehlo.is_finite"


@irdl_op_definition
class NegateOp(UnaryOp):
    name = "stablehlo.negate"


@irdl_op_definition
class NotOp(UnaryOp):
    name = "stablehlo.not"


@irdl_op_definition
class PopcntOp(UnaryOp):
    name = "stablehlo.popcnt"


@irdl_op_definition
class RealOp(UnaryOp):
    name = "stablehlo.real"


@irdl_op_definition
class RoundNearestAfzOp(UnaryOp):
    name = "stablehlo.round_nearest_afz"


@irdl_op_definition
class RoundNearestEvenOp(UnaryOp):
    name = "stablehlo.round_nearest_even"


@irdl_op_definition
class SignOp(UnaryOp):
    name = "stablehlo.sign"


@irdl_op_definition
class ConvertOp(UnaryOp):
    name = "stablehlo.convert"


@irdl_op_definition
class UniformQuantizeOp(UnaryOp):
    name = "stablehlo.uniform_quantize"


@irdl_op_definition
class UniformDequantizeOp(UnaryOp):
    name = "stablehlo.uniform_dequantize"


@irdl_op_definition
class CbrtOp(UnaryOp):
    name = "stablehlo.cbrt"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class CosineOp(UnaryOp):
    name = "stablehlo.cosine"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class ExponentialOp(UnaryOp):
    name = "stablehlo.exponential"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class ExponentialMinusOneOp(UnaryOp):
    name = "stablehlo.exponential_minus_one"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class LogOp(UnaryOp):
    name = "stablehlo.log"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class LogPlusOneOp(UnaryOp):
    name = "stablehlo.log_plus_one"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class LogisticOp(UnaryOp):
    name = "stablehlo.logistic"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class RsqrtOp(UnaryOp):
    name = "stablehlo.rsqrt"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class SineOp(UnaryOp):
    name = "stablehlo.sine"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class SqrtOp(UnaryOp):
    name = "stablehlo.sqrt"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class TanOp(UnaryOp):
    name = "stablehlo.tan"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class TanhOp(UnaryOp):
    name = "stablehlo.tanh"
    result_accuracy = opt_prop_def(Attr)


@irdl_op_definition
class AddOp(BinaryOp):
    name = "stablehlo.add"


@irdl_op_definition
class AndOp(BinaryOp):
    name = "stablehlo.and"


@irdl_op_definition
class Atan2Op(BinaryOp):
    name = "stablehlo.atan2"


@irdl_op_definition
class ComplexOp(BinaryOp):
    name = "stablehlo.complex"


@irdl_op_definition
class DivideOp(BinaryOp):
    name = "stablehlo.divide"


@irdl_op_definition
class MaximumOp(BinaryOp):
    name = "stablehlo.maximum"


@irdl_op_definition
class MinimumOp(BinaryOp):
    name = "stablehlo.minimum"


@irdl_op_definition
class MultiplyOp(BinaryOp):
    name = "stablehlo.multiply"


@irdl_op_definition
class OrOp(BinaryOp):
    name = "stablehlo.or"


@irdl_op_definition
class PowerOp(BinaryOp):
    name = "stablehlo.power"


@irdl_op_definition
class RemainderOp(BinaryOp):
    name = "stablehlo.remainder"


@irdl_op_definition
class ShiftLeftOp(BinaryOp):
    name = "stablehlo.shift_left"


@irdl_op_definition
class ShiftRightArithmeticOp(BinaryOp):
    name = "stablehlo.shift_right_arithmetic"


@irdl_op_definition
class ShiftRightLogicalOp(BinaryOp):
    name = "stablehlo.shift_right_logical"


@irdl_op_definition
class SubtractOp(BinaryOp):
    name = "stablehlo.subtract"


@irdl_op_definition
class XorOp(BinaryOp):
    name = "stablehlo.xor"


@irdl_op_definition
class ReducePrecisionOp(UnaryOp):
    name = "stablehlo.reduce_precision"
    exponent_bits = prop_def(IntAttr)
    mantissa_bits = prop_def(IntAttr)


@irdl_op_definition
class CompareOp(BinaryOp):
    name = "stablehlo.compare"
    comparison_direction = prop_def(ComparisonDirection)
    compare_type = opt_prop_def(ComparisonType)


@irdl_op_definition
class SelectOp(ElementwiseOp):
    name = "stablehlo.select"
    pred = operand_def()
    on_true = operand_def()
    on_false = operand_def()


@irdl_op_definition
class ClampOp(ElementwiseOp):
    name = "stablehlo.clamp"
    min = operand_def()
    operand = operand_def()
    max = operand_def()
