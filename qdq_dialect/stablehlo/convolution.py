"""Convolutions."""

from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)

from qdq_dialect.builtin.attributes import BoolArray, I64Array
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.ir import quantized, shape_of, type_of
from qdq_dialect.stablehlo import checks, quantization, shapes
from qdq_dialect.stablehlo.attributes import (
    ConvDimensionsAttr,
    Window,
)
from qdq_dialect.stablehlo.checks import spell_shape
from qdq_dialect.stablehlo.contraction import ProductOp
from qdq_dialect.stablehlo.kinds import (
    I64,
    I64_ELEMENTS,
    INTEGER,
    TENSOR,
    tensor_of,
)
from qdq_dialect.stablehlo.traits import Contraction, Geometry, OperandGeometry, TakesQuantizedWeights
from qdq_dialect.stablehlo.window import check_positive, check_window, window_of


class _ConvolvingOp(ProductOp, TakesQuantizedWeights):
    dimension_numbers = prop_def(ConvDimensionsAttr)
    feature_group_count = prop_def(I64)
    batch_group_count = prop_def(I64)
    window_strides = opt_prop_def(I64Array)
    lhs_dilation = opt_prop_def(I64Array)
    rhs_dilation = opt_prop_def(I64Array)
    window_reversal = opt_prop_def(BoolArray)

    @property
    def window(self) -> Window:
        rank = len(self.dimension_numbers.data.input_spatial_dimensions)
        return window_of(self, rank, "lhs_dilation", "rhs_dilation")

    def _check_operands(self) -> None:
        self._check_layouts()
        self._check_groups()
        self._check_precisions("C24")
        if self._is_quantized:
            self._check_quantized()
        else:
            checks.check_same_elements(self, "C27", (self.lhs, self.rhs))

    def _check_layouts(self) -> None:
        rank, numbers = type_of(self.lhs).rank, self.dimension_numbers.data
        checks.check_count(self, "C1", "the shape of the rhs", shape_of(self.rhs), rank)
        for number, name, layout in (
            (12, "input", numbers[:3]),
            (17, "kernel", numbers[3:6]),
            (19, "output", numbers[6:]),
        ):
            dimensions = (*layout[:2], *layout[2])
            checks.check_count(self, f"C{number}", f"the {name} layout", dimensions, rank)
            checks.check_dimensions(self, f"C{number + 1}", dimensions, rank)
            checks.check_unique(self, f"C{number + 1}", dimensions)

    def _check_window(self) -> None:
        kernel = shapes.transpose(shape_of(self.rhs), self.dimension_numbers.data.kernel_spatial_dimensions)
        if 0 in kernel:
            raise self.fault("", f"the window {spell_shape(kernel)} is empty")
        check_window(self, len(kernel), "C4", {"window_strides": 2, "lhs_dilation": 5, "rhs_dilation": 7})
        checks.check_count(self, "C9", "window_reversal", self.window.reversal, len(kernel))

    def _check_groups(self) -> None:
        lhs, rhs, numbers = shape_of(self.lhs), shape_of(self.rhs), self.dimension_numbers.data
        feature_groups, batch_groups = self.feature_group_count.data, self.batch_group_count.data
        check_positive(self, "C21", "feature_group_count", [feature_groups])
        check_positive(self, "C22", "batch_group_count", [batch_groups])
        if feature_groups > 1 and batch_groups > 1:
            raise self.fault("C23", f"{feature_groups} feature groups and {batch_groups} batch groups: one must be 1")
        features, filters = lhs[numbers.input_feature_dimension], rhs[numbers.kernel_output_feature_dimension]
        for label, name, size, groups in (
            ("C10", "the batch", lhs[numbers.input_batch_dimension], batch_groups),
            ("C11", "the input features", features, feature_groups),
            ("C15", "the output features", filters, batch_groups),
            ("C16", "the output features", filters, feature_groups),
        ):
            if size != DYNAMIC and size % groups:
                raise self.fault(label, f"{name}, {size}, cannot be split into {groups} groups")
        kernel_features = rhs[numbers.kernel_input_feature_dimension]
        if features != DYNAMIC and not checks.sizes_agree(kernel_features, features // feature_groups):
            raise self.fault("C14", f"the kernel takes {kernel_features} features, not {features // feature_groups}")

    def _check_quantized(self) -> None:
        numbers = self.dimension_numbers.data
        for label, name, element, features in (
            ("C29", "rhs", quantized(self.rhs), numbers.kernel_output_feature_dimension),
            ("C30", "result", quantized(self.result), numbers.output_feature_dimension),
        ):
            if element and element.axis not in (None, features):
                raise self.fault(label, f"the {name} is quantized along {element.axis}, not along {features}")
        quantization.check_quantized_product(self, "C28", 31)


@irdl_op_definition
class ConvolutionOp(_ConvolvingOp, Contraction):
    name = "stablehlo.convolution"

    padding = opt_prop_def(I64_ELEMENTS)

    @property
    def geometry(self) -> Geometry:
        """Windows overlap and groups mix, so no dimension of the input is simply summed or kept."""
        numbers, kernel, result = self.dimension_numbers.data, shape_of(self.rhs), shape_of(self.result)
        inputs = (numbers.kernel_input_feature_dimension,)
        summed = inputs + numbers.kernel_spatial_dimensions
        outputs = {numbers.kernel_output_feature_dimension: numbers.output_feature_dimension}
        return Geometry(
            OperandGeometry((), (numbers.input_feature_dimension,), {}, len(result)),
            OperandGeometry(summed, inputs, outputs, len(result)),
            shapes.transpose(kernel, summed),
            result,
        )

    def check(self) -> None:
        self._check_operands()
        self._check_window()
        lhs, rhs, numbers = shape_of(self.lhs), shape_of(self.rhs), self.dimension_numbers.data
        groups = self.feature_group_count.data, self.batch_group_count.data
        shape = shapes.convolution(lhs, rhs, numbers, self.window, *groups)
        checks.check_shape(self, "C25", "the result", shape_of(self.result), shape)


@irdl_op_definition
class DynamicConvOp(_ConvolvingOp):
    name = "stablehlo.dynamic_conv"

    IS_CONTEXTUAL: ClassVar[bool] = True

    lhs = operand_def(TENSOR)
    rhs = operand_def(TENSOR)
    padding = operand_def(tensor_of(*INTEGER, rank=2, static=True))
    result = result_def(TENSOR)

    def check(self) -> None:
        self._check_operands()
        checks.check_shape(self, "C4", "padding", shape_of(self.padding), (type_of(self.lhs).rank - 2, 2))
        if checks.constant_sizes(self.padding) is not None:  # upstream looks at the window only then
            self._check_window()
