"""Layers with equal weights, such as those of the functions of one model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import cycle

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.ir import Op, Value, parent_of
from qdq_dialect.stablehlo.constant_values import constant_chain
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction


def weights_key(op: Op) -> Hashable:
    """The same for layers that sum over equal weights alike, and for ops that read equal tables. Else `None`."""
    if not is_float_contraction(op):
        weights, summed = op.inputs[0], None
    elif (layer := FloatContraction(op)).weight_side is not None:
        weights, summed = layer.weight_edge.value, (layer.contracted(layer.weight_side), *sorted(layer.channels))
    else:
        return None
    return summed, constant_key(weights)


def constant_key(value: Value) -> Hashable:
    """The same for constants that are spelled alike, in any function."""
    return tuple((step.name, step.output.type, *step.properties.values()) for step in constant_chain(value))


def function_of(op: Op | None) -> Op | None:
    while op is not None and not isinstance(op, FuncOp):
        op = parent_of(op)
    return op


def find_leaders(ops: Iterable[Op], entry: FuncOp) -> dict[Op, Op]:
    """For each layer or table outside `entry`, the one inside that has its weights, and stands for it in the samples.

    Where `entry` uses weights several times, a function must use them as often, and the uses are paired in order.
    """
    by_function: dict[Op | None, list[Op]] = {entry: []}
    for op in ops:
        by_function.setdefault(function_of(op), []).append(op)
    own, leaders = by_function.pop(entry), dict[Op, Op]()
    uses = _by_weights(own) if by_function else {}
    for others in by_function.values():
        for key, followers in _by_weights(others).items():
            if key is not None and len(uses.get(key, ())) in (1, len(followers)):
                leaders |= dict(zip(followers, cycle(uses[key])))
    return leaders


def _by_weights(ops: Iterable[Op]) -> dict[Hashable, list[Op]]:
    groups: dict[Hashable, list[Op]] = {}
    for op in ops:
        groups.setdefault(weights_key(op), []).append(op)
    return groups
