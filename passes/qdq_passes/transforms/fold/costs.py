"""When constant folding costs more than it saves: it would widen or copy a weight, or take long."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, blocks_of, ops_of, producer, type_of, users
from qdq_dialect.stablehlo.constant_values import SMALL
from qdq_dialect.stablehlo.views import VIEWS
from qdq_passes.analysis import budgets
from qdq_passes.analysis.op_families import REDUCTIONS
from qdq_passes.transforms.fold.folded import Folded

LARGE = 1 << 14
"""A constant of more elements is worth keeping once only, and in the type that it has."""

_FOLD_WITHOUT_A_COPY = (hlo.ElementwiseOp, hlo.GetDimensionSizeOp, *REDUCTIONS, *VIEWS)


def undoes_quantization(op: Op) -> bool:
    """Whether `op` makes plain numbers of quantized ones. The booleans of a comparison are no wider, so they pass."""
    if not any(operand.type.has_quantized for operand in op.inputs):
        return False
    return not isinstance(op, hlo.CompareOp) and not all(result.type.has_quantized for result in op.outputs)


def widens_weight(op: hlo.ConvertOp, array: Array) -> bool:
    """Whether `op` converts `array`, a weight, to a wider type.

    Producers also store quantized weights as plain narrow integers or 8-bit floats, so any tensor of those is a weight.
    """
    before, after = type_of(op.operand).stored, type_of(op.result).stored
    widens = after.bits > before.bits or (before.is_integer and after.is_float)
    if before.is_integer:
        most_elements = 1 if before.bits <= 16 else SMALL  # a short vector of wide integers is a shape
    else:
        most_elements = 1 if before.is_float and before.bits <= 8 else LARGE
    return widens and array.size > most_elements


def copies_weight(weight: Value, held: int, taken: int) -> bool:
    """Whether the users of a large constant of `held` elements would hold more, if each folded to `taken` elements."""
    return taken > SMALL and held > LARGE and taken * len(users(weight)) > held


def is_needed_at_run_time(operand: Folded) -> bool:
    """Whether a large constant has a user that will not fold, so that folding another user would store it twice.

    Where all of them fold, as in `w / max(abs(w))`, one constant is left.
    """
    if operand.array.size <= LARGE:
        return False
    return not all(
        isinstance(user, _FOLD_WITHOUT_A_COPY) and all(map(_depends_on_no_argument, user.inputs))
        for user in users(operand.source)
    )


def _depends_on_no_argument(value: Value) -> bool:
    """Whether a search of all the ops above `value` ends within its budget, and finds no argument."""
    stack, seen = [value], {value}
    while stack and len(seen) < budgets.VALUES_ABOVE_A_WEIGHT_USER:
        op = producer(stack.pop())
        if op is None:
            return False
        stack.extend(operand for operand in op.inputs if operand not in seen)
        seen.update(op.inputs)
    return not stack


def has_simple_regions(op: Op, elements: int) -> bool:
    """Whether the regions of `op` are elementwise, use no outside value, and run quickly on so many elements."""
    for block in blocks_of(op):
        ops = ops_of(block)
        is_plain_reduction = isinstance(op, REDUCTIONS) and len(ops) <= 2  # one op and the return
        if elements > LARGE and not is_plain_reduction:
            return False
        for inner in ops:
            if not isinstance(inner, hlo.ElementwiseOp | hlo.ConstantOp | hlo.ReturnOp):
                return False
            if any(block not in (operand.owner, operand.owner.parent) for operand in inner.inputs):
                return False
    return True
