"""The numerics ops."""

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def

from qdq_dialect.attributes import BoolAttr, FloatAttr, I64Array, IntAttr
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import FftType, RngAlgorithm, RngDistribution, Transpose


@irdl_op_definition
class BatchNormGradOp(Op):
    name = "stablehlo.batch_norm_grad"
    operand = operand_def()
    scale = operand_def()
    mean = operand_def()
    variance = operand_def()
    grad_output = operand_def()
    grad_operand = result_def()
    grad_scale = result_def()
    grad_offset = result_def()
    epsilon = prop_def(FloatAttr)
    feature_index = prop_def(IntAttr)


@irdl_op_definition
class BatchNormInferenceOp(Op):
    name = "stablehlo.batch_norm_inference"
    operand = operand_def()
    scale = operand_def()
    offset = operand_def()
    mean = operand_def()
    variance = operand_def()
    result = result_def()
    epsilon = prop_def(FloatAttr)
    feature_index = prop_def(IntAttr)


@irdl_op_definition
class BatchNormTrainingOp(Op):
    name = "stablehlo.batch_norm_training"
    operand = operand_def()
    scale = operand_def()
    offset = operand_def()
    result = result_def()
    batch_mean = result_def()
    batch_var = result_def()
    epsilon = prop_def(FloatAttr)
    feature_index = prop_def(IntAttr)


@irdl_op_definition
class CholeskyOp(Op):
    name = "stablehlo.cholesky"
    a = operand_def()
    result = result_def()
    lower = opt_prop_def(BoolAttr)


@irdl_op_definition
class TriangularSolveOp(Op):
    name = "stablehlo.triangular_solve"
    a = operand_def()
    b = operand_def()
    result = result_def()
    left_side = prop_def(BoolAttr)
    lower = prop_def(BoolAttr)
    unit_diagonal = prop_def(BoolAttr)
    transpose_a = prop_def(Transpose)


@irdl_op_definition
class FftOp(Op):
    name = "stablehlo.fft"
    operand = operand_def()
    result = result_def()
    fft_type = prop_def(FftType)
    fft_length = prop_def(I64Array)


@irdl_op_definition
class RngOp(Op):
    name = "stablehlo.rng"
    a = operand_def()
    b = operand_def()
    shape = operand_def()
    result = result_def()
    rng_distribution = prop_def(RngDistribution)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class RngBitGeneratorOp(Op):
    name = "stablehlo.rng_bit_generator"
    initial_state = operand_def()
    output_state = result_def()
    result = result_def()
    rng_algorithm = prop_def(RngAlgorithm)
