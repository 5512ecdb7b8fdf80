"""What is known at compile time of a shape tensor that is only partly constant."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, element_of, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import SMALL, constant_array
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import data_operands, moves_data

TAKE_RESULT_SHAPE = (hlo.DynamicBroadcastInDimOp, hlo.DynamicReshapeOp, hlo.DynamicIotaOp)
"""The last operand of each is the shape of its result."""
_KEEP_SHAPE = (hlo.BatchNormInferenceOp, hlo.DynamicUpdateSliceOp, hlo.ReverseOp, hlo.ScatterOp, hlo.SortOp)


class PartlyKnown(NamedTuple):
    """A tensor of which some elements are known at compile time."""

    elements: Array
    """Those that are not known hold placeholders."""
    is_known: Array


def known_size(value: Value, dimension: int) -> int:
    """The size of a dimension, from the type or from the shape operand of the op that makes `value`; or `DYNAMIC`."""
    size, op = shape_of(value)[dimension], producer(value)
    while size == DYNAMIC and isinstance(op, hlo.ConvertOp) and element_of(op.operand) is element_of(value):
        size, op = shape_of(op.operand)[dimension], producer(op.operand)
    if isinstance(op, hlo.SetDimensionSizeOp):  # older programs keep the bound as the static size
        return DYNAMIC if op.dimension.data == dimension else size
    if size == DYNAMIC and isinstance(op, TAKE_RESULT_SHAPE):
        shape = partly_known(op.inputs[-1])
        if shape is not None and shape.is_known[dimension] and shape.elements[dimension] >= 0:
            return int(shape.elements[dimension])
    return size


def source_of_size(op: Op, dim: int) -> tuple[Value, int] | None:
    """An operand of `op`, and its dimension that has the size of `dim` of the result."""
    if isinstance(op, hlo.ElementwiseOp):
        operands = [operand for operand in op.inputs if type_of(operand).rank]
        return next((x for x in operands if isinstance(producer(x), TAKE_RESULT_SHAPE)), operands[0]), dim
    is_joined_elsewhere = isinstance(op, hlo.ConcatenateOp) and dim != op.dimension.data
    if isinstance(op, _KEEP_SHAPE) or is_joined_elsewhere or (op.name.startswith("chlo.") and _is_unary(op)):
        return op.inputs[0], dim
    if isinstance(op, hlo.BitcastConvertOp) and dim < type_of(op.operand).rank:
        return op.operand, dim
    if isinstance(op, hlo.ReduceOp):
        kept = [d for d in range(type_of(op.inputs[0]).rank) if d not in op.dimensions.data]
        return op.inputs[0], kept[dim]
    if isinstance(op, hlo.TransposeOp):
        return op.operand, op.permutation.data[dim]
    if isinstance(op, hlo.GatherOp | hlo.DynamicGatherOp) and dim not in op.dimension_numbers.data.offset_dims:
        dims = op.dimension_numbers.data
        batch = [d for d in range(dim + 1) if d not in dims.offset_dims].index(dim)
        return op.start_indices, batch if batch < dims.index_vector_dim else batch + 1
    if isinstance(op, Contraction):
        for operand, geometry in zip(op.inputs, op.geometry.operands, strict=True):
            source_dims = {result_dim: source_dim for source_dim, result_dim in geometry.kept.items()}
            if dim in source_dims:
                return operand, source_dims[dim]
    if isinstance(op, hlo.ConvolutionOp) and op.get("batch_group_count") == 1:
        numbers = op.dimension_numbers.data
        return (op.lhs, numbers.input_batch_dimension) if dim == numbers.output_batch_dimension else None
    return None


def _is_unary(op: Op) -> bool:
    return len(op.inputs) == len(op.outputs) == 1 and shape_of(op.inputs[0]) == shape_of(op.output)


def partly_known(value: Value) -> PartlyKnown | None:
    """The known elements of a small tensor, through data movement and integer arithmetic; `None` if there is none."""
    found: dict[Value, PartlyKnown | None] = {}
    stack, budget = [value], budgets.VALUES_IN_A_SHAPE
    while stack:
        top = stack[-1]
        op = _followed_producer(top)
        missing = [operand for operand in op.inputs if operand not in found] if op is not None else []
        if missing and budget > 0:
            budget -= 1
            stack.extend(missing)
            continue
        stack.pop()
        if op is None or missing:
            found[top] = _from_constant(top)
        else:
            found[top] = _propagate(op, [found[operand] for operand in op.inputs])
    return found[value]


def _is_small_plain_tensor(value: Value) -> bool:
    type = value.type
    return isinstance(type, TensorType) and type.is_static and type.size <= SMALL and not type.has_quantized


def _followed_producer(value: Value) -> Op | None:
    """The op that makes `value`, if it is data movement or integer arithmetic on small tensors."""
    op = producer(value)
    if op is None or not all(map(_is_small_plain_tensor, (value, *op.inputs))):
        return None
    is_on_integers = isinstance(op, hlo.ElementwiseOp) and not type_of(op.inputs[-1]).stored.is_float
    return op if is_on_integers or moves_data(op) else None


def _from_constant(value: Value) -> PartlyKnown | None:
    array = constant_array(value) if _is_small_plain_tensor(value) else None
    if array is None:
        return None
    return PartlyKnown(np.broadcast_to(array, shape_of(value)), np.ones(shape_of(value), bool))


def _propagate(op: Op, operands: list[PartlyKnown | None]) -> PartlyKnown | None:
    """What is known of the result of `op`, from what is known of its operands."""
    try:
        result = _through_movement(op, operands) if moves_data(op) else _through_arithmetic(op, operands)
    except Error:
        return None
    return result if result is not None and result.is_known.any() else None


def _through_arithmetic(op: Op, operands: list[PartlyKnown | None]) -> PartlyKnown | None:
    """Run an elementwise op. An element of its result is known where that of every operand is."""
    known = [operand for operand in operands if operand is not None]
    if len(known) < len(operands):
        return None
    elements = _result_of(op, [operand.elements for operand in known])
    is_known = np.all(np.broadcast_arrays(*(operand.is_known for operand in known)), axis=0)
    return PartlyKnown(elements, np.asarray(is_known))


def _through_movement(op: Op, operands: list[PartlyKnown | None]) -> PartlyKnown | None:
    """Run data movement twice: on the elements, and on the flags that say which of them are known."""
    count = len(data_operands(op))
    if not any(operands[:count]):
        return None
    filled = [found or _unknown(operand) for found, operand in zip(operands, op.inputs, strict=True)]
    data, indices = filled[:count], filled[count:]
    if not all(index.is_known.all() for index in indices):
        return None
    index_arrays = [index.elements for index in indices]
    elements = _result_of(op, [operand.elements for operand in data] + index_arrays)
    is_known = _result_of(op, [operand.is_known for operand in data] + index_arrays)
    return PartlyKnown(elements, is_known.astype(bool))


def _result_of(op: Op, arrays: list[Array]) -> Array:
    """Run `op` on arrays by position, since one value may be both its data and its index."""
    from qdq_dialect.interpreter import evaluate  # slow to load

    return np.asarray(evaluate(op, arrays)[0])


def _unknown(value: Value) -> PartlyKnown:
    """A tensor of placeholders. They are ones, so that they can be divided by."""
    return PartlyKnown(np.ones(shape_of(value), type_of(value).stored.dtype), np.zeros(shape_of(value), bool))
