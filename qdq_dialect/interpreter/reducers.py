"""Folding with a region: by a ufunc where the region is a known one, and by running it on whole arrays otherwise."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Region

from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import expand
from qdq_dialect.interpreter.elementwise import FUNCTIONS, Function
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import ops_of, type_of
from qdq_dialect.stablehlo.views import is_sum_in_qdq_form

_UFUNCS = {
    "add": np.add,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_SHORT = 64
"""Up to this many elements are folded from left to right: NumPy is slow over short axes."""


class Reducer(NamedTuple):
    combine: Function
    ufunc: np.ufunc


def known_reducer(body: Region) -> Reducer | None:
    """The ufunc that folds as `body` does, if `body` is one associative op on its two arguments.

    A body that rounds has none unless NumPy rounds alike at each step, as it does in `f32` and `f64`. A quantized sum
    does not round, since its terms are whole steps of one scale. It saturates once, at the end, so that the order
    of the terms does not matter.
    """
    if is_sum_in_qdq_form(body.block):
        return Reducer(FUNCTIONS["add"], _UFUNCS["add"])
    ops, arguments = ops_of(body.block), tuple(body.block.args)
    if len(ops) != 2 or not ops[0].name.startswith("stablehlo.") or ops[0].mnemonic not in _UFUNCS:
        return None
    op, end = ops
    if op.inputs not in (arguments, arguments[::-1]) or end.inputs != op.outputs:
        return None
    type = type_of(op.output)
    if type.has_quantized and op.mnemonic == "multiply":
        return None
    if type.stored.is_float and type.stored.bits < 32 and op.mnemonic in ("add", "multiply"):
        return None
    return Reducer(FUNCTIONS[op.mnemonic], _UFUNCS[op.mnemonic])


def fold_known(reducer: Reducer, operand: Array, initial: Array, axes: Sequence[int]) -> Array:
    """Fold numbers over `axes`, starting from `initial`."""
    sizes = [operand.shape[axis] for axis in axes]
    if prod(sizes) > _SHORT:
        return np.asarray(reducer.combine(initial, reducer.ufunc.reduce(operand, tuple(axes), operand.dtype)))
    slices = np.moveaxis(operand, axes, range(len(axes)))
    result = expand(initial, slices.shape[len(axes) :])
    for index in np.ndindex(*sizes):
        result = reducer.combine(result, slices[index])
    return np.asarray(result)


def fold(scope: Scope, body: Region, inputs: Sequence[Array], initial: Sequence[Array], axes: Sequence[int]) -> Any:
    """Fold over `axes` by running `body`, in the order of the elements.

    A short fold goes from left to right. A long one combines neighbours in pairs, which takes few calls, and keeps
    the rounding errors of a sum from piling up.
    """
    count = prod(inputs[0].shape[axis] for axis in axes)
    rows = [np.moveaxis(x, axes, range(len(axes))) for x in inputs]
    shape = rows[0].shape[len(axes) :]
    rows = [x.reshape(count, *shape) for x in rows]
    in_pairs = count > _SHORT
    while in_pairs and count > 1:
        even = count - count % 2
        pairs = scope.apply(body, [x[0:even:2] for x in rows] + [x[1:even:2] for x in rows])
        rows = [np.concatenate([pair, x[even:]]) for pair, x in zip(pairs, rows, strict=True)]
        count -= even // 2
    results = [expand(x, shape) for x in initial]
    for index in range(count):
        results = scope.apply(body, results + [x[index, ...] for x in rows])
    return results


def fold_at(
    scope: Scope, body: Region, targets: Sequence[Array], places: Array, updates: Sequence[Array]
) -> Sequence[Array]:
    """`targets[places] = body(targets[places], updates)` on vectors, one update after another, in place."""
    order = np.argsort(places, kind="stable")
    ordered = places[order]
    # The nth update of every place can be applied at once.
    turns = np.arange(len(places)) - np.searchsorted(ordered, ordered)
    order = order[np.argsort(turns, kind="stable")]
    for chosen in np.split(order, np.cumsum(np.bincount(turns)))[:-1]:
        at = places[chosen]
        results = scope.apply(body, [x[at] for x in targets] + [x[chosen] for x in updates])
        for target, result in zip(targets, results, strict=True):
            target[at] = result
    return targets
