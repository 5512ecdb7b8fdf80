"""Ops that move elements and leave their values alone."""

from math import prod

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
)

from qdq_dialect.builtin.attributes import I64Array
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.ir import Op, quantized, shape_of, type_of
from qdq_dialect.stablehlo import checks, quantization, shapes
from qdq_dialect.stablehlo.checks import Ints, spell_shape
from qdq_dialect.stablehlo.kinds import (
    ANY_TENSOR,
    I64,
    INTEGER,
    SCALAR,
    SIZED_TENSOR,
    TENSOR,
    tensor_of,
)
from qdq_dialect.stablehlo.window import check_positive

_START_INDEX = tensor_of(*INTEGER, rank=0)


def check_broadcast_dimensions(op: Op, dimensions: Ints) -> None:
    checks.check_count(op, "C2", "broadcast_dimensions", dimensions, type_of(op.inputs[0]).rank)
    checks.check_dimensions(op, "C3", dimensions, type_of(op.output).rank)
    checks.check_unique(op, "C4", dimensions)
    quantization.check_broadcast_axis(op, dimensions)


def check_broadcast_sizes(op: Op, operand: Ints, result: Ints, *, may_be_dynamic: bool = False) -> None:
    """`result` has the size that each dimension of the operand goes to."""
    for size, new_size in zip(operand, result, strict=True):
        if size not in (1, DYNAMIC, new_size) and not (may_be_dynamic and new_size == DYNAMIC):
            raise op.fault("C5", f"{spell_shape(operand)} cannot be broadcast to {spell_shape(result)}")


def check_same_size(op: Op, result: Ints) -> None:
    size = type_of(op.inputs[0]).size
    if DYNAMIC not in result and size not in (DYNAMIC, prod(result)):
        raise op.fault("C2", f"{size} elements do not fill the shape {list(result)}")


def check_slice_sizes(op: Op, label: str, sizes: Ints, shape: Ints) -> None:
    if not all(size >= 0 and checks.is_at_most(size, limit) for size, limit in zip(sizes, shape, strict=True)):
        raise op.fault(label, f"a slice of {list(sizes)} does not fit in {spell_shape(shape)}")


@irdl_op_definition
class BroadcastInDimOp(Op):
    name = "stablehlo.broadcast_in_dim"

    operand = operand_def(ANY_TENSOR)
    result = result_def(SIZED_TENSOR)
    broadcast_dimensions = prop_def(I64Array)

    def check(self) -> None:
        dimensions = self.broadcast_dimensions.data
        checks.check_same_elements(self, "C1", (self.operand, self.result))
        element = quantized(self.operand)
        if element and not element.is_per_axis:
            quantization.check_same_parameters(self)
        check_broadcast_dimensions(self, dimensions)
        check_broadcast_sizes(self, shape_of(self.operand), shapes.transpose(shape_of(self.result), dimensions))


@irdl_op_definition
class BroadcastOp(Op):
    name = "stablehlo.broadcast"

    operand = operand_def(TENSOR)
    result = result_def(TENSOR)
    broadcast_sizes = prop_def(I64Array)

    def check(self) -> None:
        sizes = self.broadcast_sizes.data
        if min(sizes, default=0) < 0:
            raise self.fault("", f"{list(sizes)} has a negative size")
        checks.check_same_elements(self, "", (self.operand, self.result), exactly=True)
        checks.check_result(self, "", sizes + shape_of(self.operand))


@irdl_op_definition
class ConcatenateOp(Op):
    name = "stablehlo.concatenate"

    sources = var_operand_def(TENSOR)
    result = result_def(TENSOR)
    dimension = prop_def(I64)

    def check(self) -> None:
        if not self.inputs:
            raise self.fault("C3", "there must be an operand")
        checks.check_same_elements(self, "C1", self.inputs, exactly=True)
        checks.check_same_elements(self, "C5", (self.inputs[0], self.result), exactly=True)
        types, dimension = [type_of(value) for value in self.inputs], self.dimension.data
        checks.check_dimension(self, "C4", "dimension", dimension, types[0].rank)
        known = list(types[0].shape)
        for type in types:
            known[dimension] = DYNAMIC
            checks.check_shape(self, "C2", "an operand", type.shape, known)
            known = list(map(max, known, type.shape))
        shape = shapes.concatenate([type.shape for type in types], dimension)
        total = shapes.concatenate([type.limits for type in types], dimension)[dimension]
        for type in types:
            limits = list(type.limits)
            limits[dimension] = total
            checks.check_result(self, "C6", shape, limits=limits)


@irdl_op_definition
class PadOp(Op):
    name = "stablehlo.pad"

    operand = operand_def(TENSOR)
    padding_value = operand_def(SCALAR)
    result = result_def(TENSOR)
    edge_padding_low = prop_def(I64Array)
    edge_padding_high = prop_def(I64Array)
    interior_padding = prop_def(I64Array)

    def check(self) -> None:
        operand = type_of(self.operand)
        checks.check_same_elements(self, "C1", (*self.inputs, self.result), exactly=True)
        for name in ("edge_padding_low", "edge_padding_high", "interior_padding"):
            checks.check_count(self, "C2", name, self.get(name), operand.rank)
        padding = self.edge_padding_low.data, self.edge_padding_high.data, self.interior_padding.data
        if min(padding[2], default=0) < 0:
            raise self.fault("C3", f"interior_padding {list(padding[2])} is negative")
        limits = shapes.pad(operand.limits, *padding)
        if any(size != DYNAMIC and padded < 0 for size, padded in zip(operand.limits, limits, strict=True)):
            raise self.fault("C4", f"the padded shape {list(limits)} has a negative size")
        checks.check_result(self, "C4", shapes.pad(operand.shape, *padding), limits=limits)


@irdl_op_definition
class ReshapeOp(Op):
    name = "stablehlo.reshape"

    operand = operand_def(ANY_TENSOR)
    result = result_def(SIZED_TENSOR)

    def check(self) -> None:
        checks.check_same_elements(self, "C1", (self.operand, self.result))
        if type_of(self.operand).is_static and type_of(self.result).is_static:
            quantization.check_same_parameters(self)
            check_same_size(self, shape_of(self.result))
            quantization.check_reshaped_axis(self)


@irdl_op_definition
class ReverseOp(Op):
    name = "stablehlo.reverse"

    operand = operand_def(TENSOR)
    result = result_def(TENSOR)
    dimensions = prop_def(I64Array)

    def check(self) -> None:
        checks.check_same_elements(self, "C1", (self.operand, self.result), exactly=True)
        checks.check_result_like(self, "C1", self.operand)
        checks.check_unique(self, "C2", self.dimensions.data)
        checks.check_dimensions(self, "C3", self.dimensions.data, type_of(self.operand).rank)


@irdl_op_definition
class SliceOp(Op):
    name = "stablehlo.slice"

    operand = operand_def(TENSOR)
    result = result_def(TENSOR)
    start_indices = prop_def(I64Array)
    limit_indices = prop_def(I64Array)
    strides = prop_def(I64Array)

    def check(self) -> None:
        operand = type_of(self.operand)
        checks.check_same_elements(self, "C1", (self.operand, self.result), exactly=True)
        for name in ("start_indices", "limit_indices", "strides"):
            checks.check_count(self, "C2", name, self.get(name), operand.rank)
        starts, limits, strides = self.start_indices.data, self.limit_indices.data, self.strides.data
        for start, limit, size in zip(starts, limits, operand.limits, strict=True):
            if not 0 <= start <= limit or not checks.is_at_most(limit, size):
                raise self.fault("C3", f"{start}:{limit} is not a range within {operand}")
        check_positive(self, "C4", "strides", strides)
        checks.check_result(self, "C5", shapes.slice(operand.shape, starts, limits, strides))


@irdl_op_definition
class TransposeOp(Op):
    name = "stablehlo.transpose"

    operand = operand_def(ANY_TENSOR)
    result = result_def(ANY_TENSOR)
    permutation = prop_def(I64Array)

    def check(self) -> None:
        operand, order = type_of(self.operand), self.permutation.data
        checks.check_same_elements(self, "C1", (self.operand, self.result))
        quantization.check_same_parameters(self)
        checks.check_count(self, "C2", "permutation", order, operand.rank)
        checks.check_dimensions(self, "C2", order, operand.rank)
        checks.check_unique(self, "C2", order)
        limits = shapes.transpose(operand.limits, order)
        checks.check_result(self, "C3", shapes.transpose(operand.shape, order), limits=limits)
        before, after = quantized(self.operand), quantized(self.result)
        if before and after and after.axis is not None and before.axis != order[after.axis]:
            raise self.fault("C4", f"the operand is quantized along {before.axis}, not along {order[after.axis]}")


@irdl_op_definition
class DynamicSliceOp(Op):
    name = "stablehlo.dynamic_slice"

    operand = operand_def(TENSOR)
    start_indices = var_operand_def(_START_INDEX)
    result = result_def(TENSOR)
    slice_sizes = prop_def(I64Array)

    def check(self) -> None:
        shape, sizes = shape_of(self.operand), self.slice_sizes.data
        checks.check_same_elements(self, "C1", (self.operand, self.result), exactly=True)
        checks.check_count(self, "C2", "start_indices", self.start_indices, len(shape))
        checks.check_count(self, "C2", "slice_sizes", sizes, len(shape))
        checks.check_same_elements(self, "C3", self.start_indices)
        check_slice_sizes(self, "C4", sizes, shape)
        checks.check_result(self, "C5", sizes)


@irdl_op_definition
class DynamicUpdateSliceOp(Op):
    name = "stablehlo.dynamic_update_slice"

    operand = operand_def(TENSOR)
    update = operand_def(TENSOR)
    start_indices = var_operand_def(_START_INDEX)
    result = result_def(TENSOR)

    def check(self) -> None:
        shape, sizes = shape_of(self.operand), shape_of(self.update)
        checks.check_same_elements(self, "C1", (self.operand, self.result), exactly=True)
        checks.check_result_like(self, "C1", self.operand)
        checks.check_same_elements(self, "C2", (self.operand, self.update), exactly=True)
        checks.check_count(self, "C3", "the shape of update", sizes, len(shape))
        checks.check_count(self, "C4", "start_indices", self.start_indices, len(shape))
        checks.check_same_elements(self, "C5", self.start_indices)
        check_slice_sizes(self, "C6", [max(size, 0) for size in sizes], shape)
