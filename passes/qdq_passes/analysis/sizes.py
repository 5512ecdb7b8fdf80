"""What is known at compile time of a shape tensor that is only partly constant."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, element_of, producer, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import SMALL, constant_array
from qdq_passes.analysis.movement import data_operands, moves_data

_REACH = 64  # values looked at for one answer, so that asking along a long chain stays linear
_SHAPE_OPERAND: dict[type[Op], int] = {hlo.DynamicBroadcastInDimOp: 1, hlo.DynamicReshapeOp: 1, hlo.DynamicIotaOp: 0}


class Partial(NamedTuple):
    elements: Array
    is_known: Array


def known_size(value: Value, dimension: int) -> int:
    """The size of a dimension, from the type or from the shape operand of the op that makes `value`; or `DYNAMIC`."""
    size, op = shape_of(value)[dimension], producer(value)
    while size == DYNAMIC and isinstance(op, hlo.ConvertOp) and element_of(op.operand) is element_of(value):
        size, op = shape_of(op.operand)[dimension], producer(op.operand)
    if isinstance(op, hlo.SetDimensionSizeOp):  # older programs keep the bound as the static size
        return DYNAMIC if op.dimension.data == dimension else size
    if size == DYNAMIC and op is not None and type(op) in _SHAPE_OPERAND:
        shape = partly_known(op.inputs[_SHAPE_OPERAND[type(op)]])
        if shape is not None and shape.is_known[dimension] and shape.elements[dimension] >= 0:
            return int(shape.elements[dimension])
    return size


def partly_known(value: Value) -> Partial | None:
    """The known elements of a small tensor, through data movement and integer arithmetic; `None` if there is none."""
    found: dict[Value, Partial | None] = {}
    stack, reach = [value], _REACH
    while stack:
        top = stack[-1]
        op = _step(top)
        missing = [operand for operand in op.inputs if operand not in found] if op is not None else []
        if missing and reach > 0:
            reach -= 1
            stack.extend(missing)
            continue
        stack.pop()
        found[top] = _leaf(top) if op is None or missing else _through(op, [found[operand] for operand in op.inputs])
    return found[value]


def _is_small(value: Value) -> bool:
    type = value.type
    return isinstance(type, TensorType) and type.is_static and type.size <= SMALL and not type.has_quantized


def _step(value: Value) -> Op | None:
    op = producer(value)
    if op is None or not _is_small(value) or not all(map(_is_small, op.inputs)):
        return None
    is_on_integers = isinstance(op, hlo.ElementwiseOp) and not type_of(op.inputs[-1]).stored.is_float
    return op if is_on_integers or moves_data(op) else None


def _leaf(value: Value) -> Partial | None:
    array = constant_array(value) if _is_small(value) else None
    return None if array is None else Partial(np.broadcast_to(array, shape_of(value)), np.ones(shape_of(value), bool))


def _through(op: Op, operands: list[Partial | None]) -> Partial | None:
    count = len(data_operands(op))
    if not any(operands[:count] if count else [all(operands)]):
        return None
    filled = [found or _unknown(operand) for found, operand in zip(operands, op.inputs, strict=True)]
    if count and not all(index.is_known.all() for index in filled[count:]):
        return None
    from qdq_dialect.interpreter import evaluate  # slow to load

    arrays: list[Any] = [operand.elements for operand in filled]
    try:
        (elements,) = evaluate(op, arrays)
        if count:  # the op moves the marks as it moves the elements
            is_known = evaluate(op, [operand.is_known for operand in filled[:count]] + arrays[count:])[0].astype(bool)
        else:
            is_known = np.all(np.broadcast_arrays(*(operand.is_known for operand in filled)), axis=0)
    except Error:
        return None
    return Partial(np.asarray(elements), np.asarray(is_known)) if is_known.any() else None


def _unknown(value: Value) -> Partial:
    return Partial(np.ones(shape_of(value), type_of(value).stored.dtype), np.zeros(shape_of(value), bool))
