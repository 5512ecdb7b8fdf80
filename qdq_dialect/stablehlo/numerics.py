"""Batch normalization, linear algebra, Fourier transforms and random numbers."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)

from qdq_dialect.builtin.attributes import BoolAttr, FloatAttr, I64Array
from qdq_dialect.builtin.constraints import Kind
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import ScalarType, f32, f64
from qdq_dialect.ir import Op, Value, shape_of, type_of
from qdq_dialect.stablehlo import checks
from qdq_dialect.stablehlo.attributes import (
    FftType,
    RngAlgorithm,
    RngDistribution,
    Transpose,
)
from qdq_dialect.stablehlo.checks import spell_shape
from qdq_dialect.stablehlo.kinds import (
    BOOL,
    COMPLEX,
    FLOAT,
    I64,
    INTEGER,
    PER_TENSOR,
    REAL,
    SCALAR,
    SIZES,
    TENSOR,
    tensor_of,
)

_FEATURES = tensor_of(FLOAT, PER_TENSOR, rank=1)
_INEXACT = tensor_of(FLOAT, COMPLEX)


class _BatchNormOp(Op):
    epsilon = prop_def(Kind(FloatAttr, "an f32", lambda attr: attr.type is f32))
    feature_index = prop_def(I64)

    def _check_features(self, vectors: Sequence[Value]) -> None:
        """The first operand and result are the tensor; any other results have an entry for each feature."""
        operand, index = type_of(self.inputs[0]), self.feature_index.data
        checks.check_dimension(self, "C1", "feature_index", index, operand.rank)
        checks.check_same_elements(self, "C2", (*self.inputs, *self.outputs))
        features, limits = (operand.shape[index],), (operand.limits[index],)
        checks.check_same_shapes(self, "C4", vectors)
        checks.check_shape(self, "C3", "scale", shape_of(vectors[0]), features)
        checks.check_result_like(self, "C7", self.inputs[0])
        for position in range(1, len(self.outputs)):
            checks.check_result(self, "C5", features, limits=limits, index=position)


def _check_square(op: Op, shape: Shape) -> None:
    if len(shape) < 2:
        raise op.fault("C2", f"a has rank {len(shape)}, which is less than 2")
    if not checks.sizes_agree(*shape[-2:]):
        raise op.fault("C3", f"the matrices of {spell_shape(shape)} are not square")


@irdl_op_definition
class BatchNormGradOp(_BatchNormOp):
    name = "stablehlo.batch_norm_grad"

    operand = operand_def(REAL)
    scale = operand_def(_FEATURES)
    mean = operand_def(_FEATURES)
    variance = operand_def(_FEATURES)
    grad_output = operand_def(REAL)
    grad_operand = result_def(REAL)
    grad_scale = result_def(_FEATURES)
    grad_offset = result_def(_FEATURES)

    def check(self) -> None:
        checks.check_same_shapes(self, "C3", (self.operand, self.grad_output))
        self._check_features(self.inputs[1:4])


@irdl_op_definition
class BatchNormInferenceOp(_BatchNormOp):
    name = "stablehlo.batch_norm_inference"

    operand = operand_def(REAL)
    scale = operand_def(_FEATURES)
    offset = operand_def(_FEATURES)
    mean = operand_def(_FEATURES)
    variance = operand_def(_FEATURES)
    result = result_def(REAL)

    def check(self) -> None:
        self._check_features(self.inputs[1:])


@irdl_op_definition
class BatchNormTrainingOp(_BatchNormOp):
    name = "stablehlo.batch_norm_training"

    operand = operand_def(REAL)
    scale = operand_def(_FEATURES)
    offset = operand_def(_FEATURES)
    result = result_def(REAL)
    batch_mean = result_def(_FEATURES)
    batch_var = result_def(_FEATURES)

    def check(self) -> None:
        self._check_features(self.inputs[1:])


@irdl_op_definition
class CholeskyOp(Op):
    name = "stablehlo.cholesky"

    a = operand_def(tensor_of(FLOAT, COMPLEX, PER_TENSOR))
    result = result_def(TENSOR)
    lower = opt_prop_def(BoolAttr)

    def check(self) -> None:
        _check_square(self, shape_of(self.a))
        checks.check_result_like(self, "C1", self.a)


@irdl_op_definition
class TriangularSolveOp(Op):
    name = "stablehlo.triangular_solve"

    a = operand_def(_INEXACT)
    b = operand_def(_INEXACT)
    result = result_def(_INEXACT)
    left_side = prop_def(BoolAttr)
    lower = prop_def(BoolAttr)
    unit_diagonal = prop_def(BoolAttr)
    transpose_a = prop_def(Kind(Transpose, "a valid transpose", lambda attr: attr.data != "TRANSPOSE_INVALID"))

    def check(self) -> None:
        a = shape_of(self.a)
        checks.check_same_elements(self, "C1", self.inputs)
        _check_square(self, a)
        matrix = (a[-1], DYNAMIC) if self.left_side.data else (DYNAMIC, a[-1])
        checks.check_shape(self, "C3", "b", shape_of(self.b), a[:-2] + matrix)
        checks.check_result_like(self, "C4", self.b)


@irdl_op_definition
class FftOp(Op):
    name = "stablehlo.fft"

    operand = operand_def(_INEXACT)
    result = result_def(_INEXACT)
    fft_type = prop_def(FftType)
    fft_length = prop_def(I64Array)

    def check(self) -> None:
        operand, kind, lengths = type_of(self.operand), self.fft_type.data, self.fft_length.data
        shape, limits, element = operand.shape, operand.limits, operand.stored
        if not 1 <= len(lengths) <= 3:
            raise self.fault("C3", f"fft_length has {len(lengths)} entries, not 1 to 3")
        if len(lengths) > operand.rank:
            raise self.fault("C1", f"fft_length has {len(lengths)} entries for rank {operand.rank}")
        if not (element in (f32, f64) if kind == "RFFT" else element.is_complex):
            raise self.fault("C2", f"{kind} cannot take {element}")
        if kind in ("RFFT", "IRFFT"):
            if min(lengths) < 0:
                raise self.fault("C4", f"fft_length {list(lengths)} is negative")
            half = lengths[-1] // 2 + 1
            if kind == "RFFT":
                taken = lengths[-1]
                given = half if lengths[-1] else shape[-1]
                element = ScalarType(f"complex<{element}>")
            else:
                taken = 0 if shape[-1] == lengths[-1] == 0 else half
                given = lengths[-1]
                element = element.part
            checks.check_shape(self, "C4", "the transformed part", shape[-len(lengths) :], (*lengths[:-1], taken))
            shape, limits = (*shape[:-1], given), (*limits[:-1], given)
        checks.check_result(self, "C5", shape, element, limits)


@irdl_op_definition
class RngOp(Op):
    name = "stablehlo.rng"

    IS_CONTEXTUAL: ClassVar[bool] = True

    a = operand_def(tensor_of(BOOL, *INTEGER, FLOAT, rank=0))
    b = operand_def(SCALAR)
    shape = operand_def(SIZES)
    result = result_def(TENSOR)
    rng_distribution = prop_def(RngDistribution)

    @property
    def has_effects(self) -> bool:
        return True

    def check(self) -> None:
        result = type_of(self.result)
        checks.check_same_elements(self, "C1", (self.a, self.b, self.result))
        if self.rng_distribution.data == "NORMAL" and not result.stored.is_float:
            raise self.fault("C2", f"a normal distribution needs floats, not {result.element}")
        checks.check_shape(self, "C3", "shape", shape_of(self.shape), (result.rank,))
        checks.check_constant_shape(self, "C3", self.shape)


@irdl_op_definition
class RngBitGeneratorOp(Op):
    name = "stablehlo.rng_bit_generator"

    initial_state = operand_def(tensor_of(*INTEGER, FLOAT))
    output_state = result_def(tensor_of(*INTEGER, FLOAT))
    result = result_def(tensor_of(*INTEGER, FLOAT, static=True))
    rng_algorithm = prop_def(RngAlgorithm)

    def check(self) -> None:
        checks.check_same_shapes(self, "C1", (self.initial_state, self.output_state))
