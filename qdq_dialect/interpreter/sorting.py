"""Sorting: by a key where the comparator has one, and by merging with the comparator otherwise."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.ir import Region

from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import load, recast, total_order, widen
from qdq_dialect.interpreter.elementwise import comparison_key
from qdq_dialect.interpreter.kernels import structural
from qdq_dialect.interpreter.schedule import elementwise_ops
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op, Value, ops_of, producer, terminator, type_of


@structural("sort")
def sort(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    dimension, comparator = op.get("dimension", -1), op.regions[0]
    inputs = [np.moveaxis(x, dimension, -1) for x in operands]
    if compare := _key_comparison(comparator):
        key_value = compare.inputs[0]
        (key,) = scope.apply(comparator, [x for x in inputs for _ in range(2)], [key_value])
        key = comparison_key(compare, load(key, type_of(key_value)))
        order = _argsort(key, descending=compare.get("comparison_direction") == "GT")
    else:
        order = _merge_sort(scope, comparator, inputs)
    results = [np.moveaxis(np.take_along_axis(x, order, -1), -1, dimension) for x in inputs]
    return list(map(recast, results, map(type_of, op.inputs), map(type_of, op.outputs)))


@structural("chlo.top_k @mhlo.topk @stablehlo.dynamic_top_k")
def top_k(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    k = int(operands[1]) if len(operands) > 1 else op.get("k", type_of(op.outputs[0]).shape[-1])
    key = widen(operands[0])
    order = _argsort(total_order(key) if key.dtype.kind == "f" else key, descending=True)[..., :k]
    return [np.take_along_axis(operands[0], order, -1), order.astype(type_of(op.outputs[1]).stored.dtype)]


def _argsort(key: Array, descending: bool) -> Array:
    """Equal keys keep their order, in either direction."""
    if not descending:
        return np.argsort(key, kind="stable")
    return np.asarray(key.shape[-1] - 1 - np.argsort(key[..., ::-1], kind="stable")[..., ::-1])


def _key_comparison(comparator: Region) -> Op | None:
    """The compare that ends a comparator of the form `key(lhs) < key(rhs)` or `key(lhs) > key(rhs)`."""
    block = comparator.block
    compare = producer(terminator(block).inputs[0])
    if compare is None or compare.parent is not block or compare.name != "stablehlo.compare":
        return None
    if compare.get("comparison_direction") not in ("LT", "GT") or elementwise_ops(block, compare.outputs) is None:
        return None
    # Number each value by its formula, in which the two sides' arguments look alike, and note the sides that it reads.
    formulas: dict[object, int] = {}
    numbers: dict[Value, object] = {argument: f"input {i // 2}" for i, argument in enumerate(block.args)}
    sides: dict[Value, set[int]] = {argument: {i % 2} for i, argument in enumerate(block.args)}
    for op in ops_of(block)[:-1]:
        for index, result in enumerate(op.outputs):
            operands = tuple(numbers.get(value, value) for value in op.inputs)
            formula = (op.name, index, result.type, tuple(sorted(op.properties.items())), operands)
            numbers[result] = formulas.setdefault(formula, len(formulas))
            sides[result] = {side for value in op.inputs for side in sides.get(value, ())}
    lhs, rhs = compare.inputs
    return compare if (sides.get(lhs), sides.get(rhs)) == ({0}, {1}) and numbers[lhs] == numbers[rhs] else None


def _merge_sort(scope: Scope, comparator: Region, inputs: Sequence[Array]) -> Array:
    """The stable order of the last dimension. Runs are merged by all elements searching the other run at once."""
    shape = inputs[0].shape
    length = shape[-1]
    rows = [x.reshape(prod(shape[:-1]), length) for x in inputs]
    place = np.arange(length)
    order = np.broadcast_to(place, rows[0].shape)
    for width in (1 << level for level in range(max(length - 1, 0).bit_length())):
        current = [np.take_along_axis(x, order, -1) for x in rows]
        is_right = place // width % 2 == 1
        other_start = (place // width ^ 1) * width
        other_size = np.clip(length - other_start, 0, width)
        passed = np.zeros(order.shape, np.int64)
        for step in (width >> level for level in range(width.bit_length())):
            probe = np.minimum(other_start + passed + step - 1, length - 1)
            pairs = [(x, np.take_along_axis(x, probe, -1)) for x in current]
            # Always ask whether the right run's element goes first, so that ties keep their order.
            arguments = [np.where(is_right, a, b) for own, other in pairs for a, b in ((own, other), (other, own))]
            (right_first,) = scope.apply(comparator, arguments)
            passed += step * ((right_first != is_right) & (passed + step <= other_size))
        destination = np.where(is_right, place - width, place) + passed
        order = np.take_along_axis(order, np.argsort(destination, kind="stable"), -1)
    return order.reshape(shape)
