"""Small questions about values that fusing and grouping ask."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import (
    is_constant,
    real_constant,
    real_number,
)
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis.movement import reducer_of

MOST_SHARED = 128
"""How many values with several users one match may look through. It keeps the pass linear in the program."""


def is_shared(value: Value) -> bool:
    return value.first_use is not None and not value.has_one_use()


def sole_user(value: Value) -> Op | None:
    """The op of the only use, if that is in the same block."""
    use, op = value.first_use, producer(value)
    if use is None or op is None or not value.has_one_use() or use.operation.parent is not op.parent:
        return None
    assert isinstance(use.operation, Op)
    return use.operation


def before_converts(value: Value) -> Value:
    """`value` as it was before it went from one float type to another."""
    while is_float_convert(op := producer(value)) and op is not None:
        value = op.inputs[0]
    return value


def is_constant_mask(value: Value) -> bool:
    """Whether it is a constant of zeros and ones."""
    array = real_constant(value)
    return array is not None and bool(np.isin(array, (0, 1)).all())


def is_sum(op: Op) -> bool:
    """Whether it is a `reduce` or `reduce_window` that adds elements to zero."""
    return reducer_of(op) is hlo.AddOp and real_number(op.inputs[1]) == 0


def summed_count(op: Op) -> int | None:
    """How many elements go into each result of a sum; `None` for a dynamic number, and for any other op."""
    if not is_sum(op):
        return None
    shape = shape_of(op.inputs[0])
    sizes = [shape[dim] for dim in op.dimensions.data] if isinstance(op, hlo.ReduceOp) else op.get("window_dimensions")
    return None if DYNAMIC in sizes else prod(sizes)


def centered_range(element: QuantizedType) -> tuple[int, int]:
    """The bounds of a stored integer less its zero point."""
    return element.storage_min - int(element.zero_points.max()), element.storage_max - int(element.zero_points.min())


def range_magnitude(element: QuantizedType) -> int:
    """A bound on an integer within the range of the type, less a zero point."""
    return max(map(abs, centered_range(element)))


def ops_behind(root: Value, sources: Callable[[Op], Iterable[Value] | None]) -> tuple[list[Op], list[Value]] | None:
    """The ops that `root` is computed by, each after those that feed it, and the values at which they start.

    `sources` gives the operands of an op to go on with, or `None` to stop at its result.
    There is no answer where more than `MOST_SHARED` values on the way have other users.
    """
    ops: list[Op] = []
    starts: list[Value] = []
    seen: set[Value] = set()
    stack: list[Value | Op] = [root]
    shared = 0
    while stack:
        item = stack.pop()
        if isinstance(item, Op):
            ops.append(item)
        elif item not in seen:
            seen.add(item)
            op = producer(item)
            if op is None or (operands := sources(op)) is None:
                starts.append(item)
                continue
            shared += is_shared(item)
            if shared > MOST_SHARED:
                return None
            stack.append(op)
            stack += reversed(list(operands))
    return ops, starts


def variables(op: Op) -> list[Value]:
    """The operands that are not constants."""
    return [operand for operand in op.inputs if not is_constant(operand)]


def real_variables(op: Op) -> list[Value]:
    return [operand for operand in variables(op) if not is_discrete(operand)]


def element_like(value: Value, element: QuantizedType | ScalarType) -> TensorType:
    return type_of(value).with_element(element)


def storage_magnitude(element: QuantizedType) -> int:
    """A bound on any integer of the storage type less a zero point. An argument may lie outside a narrow range."""
    low, high = element.zero_point_range
    return max(element.storage.max - low, high - element.storage.min)
