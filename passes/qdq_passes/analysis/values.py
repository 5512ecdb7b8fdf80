"""Small questions about values that many passes ask."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Op, Value, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import is_float_convert
from qdq_passes.analysis import budgets


def is_shared(value: Value) -> bool:
    return value.first_use is not None and not value.has_one_use()


def sole_user(value: Value) -> Op | None:
    """The op of the only use, if that is in the block that defines `value`."""
    use, op = value.first_use, producer(value)
    block = value.owner if op is None else op.parent
    if use is None or not value.has_one_use() or use.operation.parent is not block:
        return None
    assert isinstance(use.operation, Op)
    return use.operation


def before_converts(value: Value) -> Value:
    """`value` as it was before it went from one float type to another."""
    while (op := producer(value)) is not None and is_float_convert(op):
        value = op.inputs[0]
    return value


def is_constant_mask(value: Value) -> bool:
    """Whether it is a constant of zeros and ones."""
    array = real_constant(value)
    return array is not None and bool(np.isin(array, (0, 1)).all())


def centered_range(element: QuantizedType) -> tuple[int, int]:
    """The bounds of a stored integer less its zero point."""
    least, greatest = element.zero_point_range
    return element.storage_min - greatest, element.storage_max - least


def range_magnitude(element: QuantizedType) -> int:
    """A bound on an integer within the range of the type, less a zero point."""
    return max(map(abs, centered_range(element)))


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


class Subgraph(NamedTuple):
    ops: list[Op]
    """Each after those that feed it."""
    inputs: list[Value]


def ops_behind(root: Value, operands_of: Callable[[Op], Iterable[Value] | None]) -> Subgraph | None:
    """The ops that compute `root`, and the values at which they start.

    `operands_of` gives the operands of an op to go on with, or `None` to stop at its result.
    There is no answer where more values on the way have other users than the budget allows.
    """
    found = Subgraph([], [])
    seen: set[Value] = set()
    stack: list[Value | Op] = [root]
    shared = 0
    while stack:
        item = stack.pop()
        if isinstance(item, Op):
            found.ops.append(item)
        elif item not in seen:
            seen.add(item)
            op = producer(item)
            operands = None if op is None else operands_of(op)
            if op is None or operands is None:
                found.inputs.append(item)
                continue
            if is_shared(item):
                shared += 1
            if shared > budgets.SHARED_VALUES:
                return None
            stack.append(op)
            stack += reversed(list(operands))
    return found


class Edge(NamedTuple):
    """One operand of one op."""

    op: Op
    side: int

    @property
    def value(self) -> Value:
        return self.op.inputs[self.side]


def uses_of(value: Value) -> list[Edge]:
    return [Edge(use.operation, use.index) for use in value.uses if isinstance(use.operation, Op)]


def is_quantizable_float(value: Value) -> bool:
    """Whether it is f32 or f64. Narrower floats are left only where the model needs their exact type."""
    return is_float(value, least_bits=32)
