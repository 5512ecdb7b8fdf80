"""Ops whose shapes are operands. A constant shape is held to the constraints of the static op."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)

from qdq_dialect.builtin.attributes import I64Array
from qdq_dialect.builtin.types import DYNAMIC, spell_types
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import Op, Value, element_of, shape_of, type_of
from qdq_dialect.stablehlo import checks, quantization, shapes
from qdq_dialect.stablehlo.kinds import (
    ANY_TENSOR,
    I64,
    INDEX,
    INTEGER,
    SCALAR,
    SIZES,
    TENSOR,
    tensor_of,
    tensor_with,
)
from qdq_dialect.stablehlo.movement import check_broadcast_dimensions, check_broadcast_sizes, check_same_size

_INDICES = tensor_of(*INTEGER, INDEX, rank=1)


class _ShapedOp(Op):
    IS_CONTEXTUAL: ClassVar[bool] = True


def _check_expressed(op: Op) -> None:
    """Upstream lets a quantized tensor go to or come from any type. Only one of the same floats has a meaning."""
    if quantization.expressed_of(op.inputs[0]) is not quantization.expressed_of(op.output):
        raise op.fault("C1", f"the element types {element_of(op.inputs[0])} and {element_of(op.output)} differ")


def _check_index_vectors(op: Op, label: str, vectors: Sequence[Value]) -> None:
    """They have one type, and an entry for each dimension of the first operand."""
    types, rank = [type_of(vector) for vector in vectors], type_of(op.inputs[0]).rank
    if len(set(types)) > 1 or types[0].size != rank:
        raise op.fault(label, f"{spell_types(types)} must be one type of {rank} elements")


@irdl_op_definition
class DynamicBroadcastInDimOp(_ShapedOp):
    name = "stablehlo.dynamic_broadcast_in_dim"

    operand = operand_def(ANY_TENSOR)
    output_dimensions = operand_def(SIZES)
    result = result_def(ANY_TENSOR)
    broadcast_dimensions = prop_def(I64Array)
    known_expanding_dimensions = opt_prop_def(I64Array)
    known_nonexpanding_dimensions = opt_prop_def(I64Array)

    def check(self) -> None:
        operand, result, dimensions = type_of(self.operand), type_of(self.result), self.broadcast_dimensions.data
        _check_expressed(self)
        check_broadcast_dimensions(self, dimensions)
        check_broadcast_sizes(self, operand.shape, shapes.transpose(result.shape, dimensions), may_be_dynamic=True)
        shape = checks.check_constant_shape(self, "C7", self.output_dimensions)
        if shape and operand.is_static:
            check_broadcast_sizes(self, operand.shape, shapes.transpose(shape, dimensions))
        expanding, kept = self.get("known_expanding_dimensions", ()), self.get("known_nonexpanding_dimensions", ())
        checks.check_unique(self, "C8", expanding + kept)
        checks.check_dimensions(self, "C9", expanding, operand.rank)
        checks.check_dimensions(self, "C10", kept, operand.rank)


@irdl_op_definition
class DynamicIotaOp(_ShapedOp):
    name = "stablehlo.dynamic_iota"

    output_shape = operand_def(SIZES)
    result = result_def(TENSOR)
    iota_dimension = prop_def(I64)

    def check(self) -> None:
        checks.check_dimension(self, "C1", "iota_dimension", self.iota_dimension.data, type_of(self.result).rank)
        checks.check_constant_shape(self, "C2", self.output_shape)


@irdl_op_definition
class DynamicPadOp(_ShapedOp):
    name = "stablehlo.dynamic_pad"

    operand = operand_def(TENSOR)
    padding_value = operand_def(SCALAR)
    edge_padding_low = operand_def(SIZES)
    edge_padding_high = operand_def(SIZES)
    interior_padding = operand_def(SIZES)
    result = result_def(TENSOR)

    def check(self) -> None:
        operand, result = type_of(self.operand), type_of(self.result)
        checks.check_same_elements(self, "C1", (self.operand, self.padding_value, self.result), exactly=True)
        _check_index_vectors(self, "C2", self.inputs[2:])
        low, high, interior = map(checks.constant_sizes, self.inputs[2:])
        if interior and min(interior) < 0:
            raise self.fault("C3", f"interior_padding {list(interior)} is negative")
        checks.check_count(self, "C4", "the shape of the result", result.shape, operand.rank)
        if not (low and high and interior and operand.is_static and result.is_static):
            return
        padded = shapes.pad(operand.shape, low, high, interior)
        if padded != result.shape:
            raise self.fault("C4", f"the result has shape {list(result.shape)}, not {list(padded)}")


@irdl_op_definition
class DynamicReshapeOp(_ShapedOp):
    name = "stablehlo.dynamic_reshape"

    operand = operand_def(ANY_TENSOR)
    output_shape = operand_def(SIZES)
    result = result_def(ANY_TENSOR)

    def check(self) -> None:
        result = type_of(self.result)
        _check_expressed(self)
        quantization.check_same_parameters(self)
        check_same_size(self, result.shape)
        quantization.check_reshaped_axis(self)
        checks.check_shape(self, "C4", "output_shape", shape_of(self.output_shape), (result.rank,))
        shape = checks.check_constant_shape(self, "C4", self.output_shape)
        if shape is not None:
            check_same_size(self, shape)


@irdl_op_definition
class RealDynamicSliceOp(Op):
    name = "stablehlo.real_dynamic_slice"

    operand = operand_def(TENSOR)
    start_indices = operand_def(_INDICES)
    limit_indices = operand_def(_INDICES)
    strides = operand_def(_INDICES)
    result = result_def(TENSOR)

    def check(self) -> None:
        checks.check_same_elements(self, "", (self.operand, self.result), exactly=True)
        _check_index_vectors(self, "", self.inputs[1:])


@irdl_op_definition
class GetDimensionSizeOp(Op):
    name = "stablehlo.get_dimension_size"

    operand = operand_def(ANY_TENSOR)
    result = result_def(tensor_with(i32))
    dimension = prop_def(I64)

    def check(self) -> None:
        checks.check_dimension(self, "C1", "dimension", self.dimension.data, type_of(self.operand).rank)
        checks.check_result(self, "", ())


@irdl_op_definition
class SetDimensionSizeOp(_ShapedOp):
    name = "stablehlo.set_dimension_size"

    operand = operand_def(TENSOR)
    size = operand_def(tensor_with(i32))
    result = result_def(TENSOR)
    dimension = prop_def(I64)

    def check(self) -> None:
        operand, dimension = type_of(self.operand), self.dimension.data
        checks.check_shape(self, "", "size", shape_of(self.size), ())
        checks.check_dimension(self, "", "dimension", dimension, operand.rank)
        shape, limit = list(operand.shape), operand.limits[dimension]
        shape[dimension] = limit if checks.constant_sizes(self.size) == (limit,) else DYNAMIC
        checks.check_result(self, "", shape, operand.element, operand.limits)
