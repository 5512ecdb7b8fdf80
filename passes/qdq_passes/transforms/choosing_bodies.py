"""Bodies of sorts, reductions and scatters that only compare their floats and pick among them.

Quantizing keeps order, so such a body works on quantized values as well.
"""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.ir import Op, Value, clone_region, erase, ops_of, producer, quantized, replace_uses, set_type
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import real_number
from qdq_passes.analysis.values import element_like

_CHOICES = (hlo.MaximumOp, hlo.MinimumOp, hlo.SelectOp)


def only_chooses(op: Op) -> bool:
    """Whether the body of `op` does nothing with the floats for each result but compare them and pick among them."""
    block = op.regions[0].block
    results: dict[Value, int] = {x: _result_index(op, x.index) for x in block.args if is_float(x)}
    *ops, end = ops_of(block)
    ignored = _canonicalizing_ops(ops)
    for inner in ops:
        floats = [x for x in inner.inputs if is_float(x)]
        if inner in ignored and isinstance(inner, hlo.SelectOp):
            floats = [inner.on_false]
        elif inner in ignored or not (floats or any(map(is_float, inner.outputs))):
            continue
        if len({results.get(x) for x in floats}) != 1 or floats[0] not in results:
            return False
        if isinstance(inner, _CHOICES):
            results[inner.output] = results[floats[0]]
        elif not isinstance(inner, hlo.CompareOp):
            return False
    return all(results.get(x) == index for index, x in enumerate(end.inputs) if is_float(x))


def quantized_body(op: Op, elements: Mapping[int, QuantizedType]) -> Region:
    """A copy of the body of an op that `only_chooses`, for these element types of its results."""
    copy = clone_region(op.regions[0], {})
    ops = ops_of(copy.block)
    ignored = _canonicalizing_ops(ops)
    for inner in reversed([inner for inner in ops if inner in ignored]):
        if isinstance(inner, hlo.SelectOp):
            replace_uses(inner.result, inner.on_false)
        erase(inner)
    for argument in copy.block.args:
        if element := elements.get(_result_index(op, argument.index)):
            set_type(argument, element_like(argument, element))
    for inner in ops_of(copy.block):
        if isinstance(inner, _CHOICES):
            set_type(inner.output, inner.inputs[-1].type)
        elif isinstance(inner, hlo.CompareOp) and quantized(inner.lhs):
            inner.properties.pop("compare_type", None)  # quantized values have no NaN and one zero
    return copy


def _result_index(op: Op, argument: int) -> int:
    """The result whose elements an argument of the body holds."""
    return argument // 2 if isinstance(op, hlo.SortOp) else argument % len(op.outputs)


def _canonicalizing_ops(ops: list[Op]) -> set[Op]:
    """The selects by which JAX gives zeros one sign and NaNs one value, and the ops that serve only them."""
    found: set[Op] = set()
    for op in reversed(ops):
        users = {use.operation for result in op.outputs for use in result.uses}
        is_helper = isinstance(op, hlo.CompareOp | hlo.ConstantOp) and bool(users) and users <= found
        if is_helper or (isinstance(op, hlo.SelectOp) and _changes_no_quantized_value(op)):
            found.add(op)
    return found


def _changes_no_quantized_value(select: hlo.SelectOp) -> bool:
    """Whether it is `select(x != x, constant, y)`, or `select(x == c, c, x)`."""
    test, number = producer(select.pred), real_number(select.on_true)
    if not isinstance(test, hlo.CompareOp) or number is None or not is_float(select.result):
        return False
    if test.comparison_direction.data == "NE":
        return test.lhs is test.rhs
    return test.comparison_direction.data == "EQ" and test.lhs is select.on_false and real_number(test.rhs) == number
