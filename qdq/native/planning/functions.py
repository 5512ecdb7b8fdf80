"""Functions that a kernel has a quicker form of than the program spells."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array, f32
from qdq_dialect.interpreter import special
from qdq_dialect.ir import Op, Value, producer, replace_uses, type_of
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.rewriting import Builder

_MOST_OPS = 128
_OPS_OF_ERFC = (
    *(hlo.AbsOp, hlo.AddOp, hlo.CompareOp, hlo.DivideOp, hlo.ExponentialOp),
    *(hlo.MaximumOp, hlo.MinimumOp, hlo.MultiplyOp, hlo.NegateOp, hlo.SelectOp, hlo.SubtractOp),
)
_LEAST_NORMAL = np.finfo(np.float32).smallest_normal


def multiply_out_powers(ops: Sequence[Op]) -> None:
    """Squares and cubes, as norms and GELU spell them."""
    for op in ops:
        exponent = constant_number(op.rhs) if isinstance(op, hlo.PowerOp) else 2 if op.name == "chlo.square" else None
        if exponent in (2, 3) and _is_of_floats(op):
            x = Builder(op).expr(op.inputs[0])
            replace_uses(op.output, (x * x if exponent == 2 else x * x * x).value)


def _is_of_floats(op: Op) -> bool:
    types = {value.type for value in (*op.inputs, *op.outputs)}
    return len(types) == len(op.outputs) == 1 and bool(op.inputs) and is_float(op.output)


def erfc_arguments(ops: Sequence[Op]) -> dict[Op, Value]:
    """For each of `ops` that gives `erfc` of another value, that value.

    JAX's GELU spells it in up to 65 ops, which take twice the time of ours. They are told by their values.
    """
    found: dict[Op, Value] = {}
    for place, op in enumerate(ops):
        if isinstance(op, hlo.AbsOp) and type_of(op.output).element is f32:
            cone = _functions_of(op.operand, ops[max(place - _MOST_OPS, 0) : place + _MOST_OPS])
            if any(isinstance(each, hlo.ExponentialOp) for each in cone):
                found |= dict.fromkeys(_equal_to_erfc(op.operand, cone), op.operand)
    return found


def _functions_of(source: Value, ops: Sequence[Op]) -> list[Op]:
    values = {source: None}
    for op in ops:
        varying = [x for x in op.inputs if constant_number(x) is None]
        if isinstance(op, _OPS_OF_ERFC) and varying and all(x in values for x in varying):
            values[op.output] = None
    return [op for op in map(producer, list(values)[1:]) if op is not None]


def _equal_to_erfc(source: Value, cone: Sequence[Op]) -> list[Op]:
    """Such ops are smooth between the numbers that they compare with, so the points crowd around each constant."""
    numbers = {x: constant_number(x) for op in cone for x in op.inputs if constant_number(x) is not None}
    sizes = np.abs(np.array([0, *numbers.values()], np.float32))
    sizes = np.concatenate([sizes, np.sqrt(sizes)])
    near = [np.nextafter(sizes, np.float32(side)) for side in (0, np.inf)]
    sizes = np.concatenate([sizes, *near, np.linspace(0, 10, 2001), np.logspace(-38, 38, 153), [np.inf, np.nan]])
    points: Array = np.concatenate([sizes, -sizes]).astype(np.float32)
    given = {x: np.full(points.shape, number, type_of(x).stored.dtype) for x, number in numbers.items()}
    with np.errstate(all="ignore"):
        values, exact = evaluate_ops(cone, given | {source: points}), special.erfc(points.astype(np.float64))
        # What the contract allows a function whose operand and result are each a few places off.
        error = 2.0**-21 * (1 + 2 * np.minimum(points, 10).clip(0) ** 2) * exact + 4 * _LEAST_NORMAL
        is_close = {op: (np.abs(values[op.output] - exact) <= error) | np.isnan(exact) for op in cone}
    return [op for op in cone if is_close[op].all() and np.isnan(values[op.output][-1])]
