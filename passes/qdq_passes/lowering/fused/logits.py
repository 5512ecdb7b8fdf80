"""The scaled and masked scores of a softmax, as integers.

They are a sum of integer tensors times real weights. A mask's weight is huge, but any weight that outweighs all the
smaller terms by a wide enough gap gives the same result. `Levels` says which do, and each softmax pattern adds the
parts up in its own width.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from math import frexp, ldexp
from operator import add
from typing import NamedTuple

import numpy as np

from qdq_dialect.core.scalars import Array, ScalarType, i32, i64
from qdq_dialect.fused import Condition, Mask, SoftmaxOp
from qdq_dialect.ir import quantized
from qdq_passes.analysis import budgets
from qdq_passes.analysis.values import range_magnitude
from qdq_passes.lowering.fused.exponentials import VANISHING
from qdq_passes.rewriting import Declined, Expr

_CONSTANT_UNIT = 2.0**-24
_MASK_BITS = {i32: 26, i64: 32}  # that an integer mask is taken to have, by the type of the logits
_INFINITE = 2.0**200  # stands for infinity: no sum of finite f32 terms comes near
ABSORBING = 2.0**24  # f32 loses a term that is this much smaller than the one it is added to


class Part(NamedTuple):
    values: Expr
    weight: float


class Levels(NamedTuple):
    """The logits as a sum with one part for each weight. The weights are positive, and rise."""

    parts: list[Part]
    dominates: list[bool]
    """For each part but the first, whether one unit of it outweighs all those before it by `gap`."""
    gap: float
    is_minus_infinity: Expr | None


def levels_of(op: SoftmaxOp, operands: Sequence[Expr], wide: ScalarType) -> Levels | Declined:
    """The scores and the masks in `wide`, with those of one weight added up."""
    parts = [part for part in _parts(op, operands, wide) if part.weight]
    if not parts:
        return Declined("the scale of the scores is zero")
    if sum(part.values.magnitude for part in parts) > wide.max // 2:
        return Declined(f"the scores and their masks do not fit {wide}")
    levels: dict[float, list[Expr]] = {}
    for values, weight in parts:
        levels.setdefault(abs(weight), []).append(values if weight > 0 else -values)
    result = quantized(op.output)
    assert result is not None
    # A log-softmax shows the gap itself, until its type saturates.
    gap = VANISHING if op.log is None else max(VANISHING, float(result.scales.max()) * range_magnitude(result))
    rising = [Part(reduce(add, levels[weight]), weight) for weight in sorted(levels)]
    spreads = np.cumsum([weight * width(values) for values, weight in rising])
    dominates = [level.weight > spread + gap for level, spread in zip(rising[1:], spreads, strict=False)]
    infinite = [values for values, weight in parts if weight == -_INFINITE]
    return Levels(rising, dominates, gap, reduce(Expr.maximum, infinite) if infinite else None)


def _parts(op: SoftmaxOp, operands: Sequence[Expr], wide: ScalarType) -> Iterator[Part]:
    """The scores and each mask, as tensors of the result's shape, with their weights."""
    model = operands[0].to(wide)

    def where(condition: Condition, values: Expr) -> Expr:
        for index in condition.where + condition.unless:
            holds = operands[index].to(wide).within(0, 1)
            holds = holds.broadcast_like(model, []) if holds.rank < model.rank else holds
            values = values * (holds if index in condition.where else 1 - holds)
        return values * 0 if set(condition.where) & set(condition.unless) else values

    for mask in (Mask(np.array(op.scale.data), 0, op.condition), *op.masks):
        if mask.operand is None:
            for array, weight in _constant_parts(mask.value, wide):
                yield Part(where(mask.condition, model.like(array)), weight)
            continue
        stored, element = operands[mask.operand], quantized(op.inputs[mask.operand])
        if element is None:
            yield Part(where(mask.condition, _widened(stored, wide)), float(mask.value))
        else:
            centered = stored.within(element.storage_min, element.storage_max).to(wide) - element.zero_point
            yield Part(where(mask.condition, centered), float(mask.value) * element.scale)


def _widened(integers: Expr, wide: ScalarType) -> Expr:
    if integers.element.is_bool:
        return integers.to(wide).within(0, 1)
    bits = _MASK_BITS[wide] - 1
    return integers.clamp(-(2**bits), 2**bits - 1).to(wide)


def _constant_parts(array: Array, wide: ScalarType) -> Iterator[tuple[Array, float]]:
    """Integer arrays and weights that add up to `array`: one for each penalty in it, and one for its other numbers.

    A penalty is a value whose magnitude stands more than `VANISHING` above all the smaller ones.
    """
    array = np.nan_to_num(array, nan=0, posinf=_INFINITE, neginf=-_INFINITE)
    if not array.ndim:
        yield np.ones((), np.int64), float(array)
        return
    magnitudes = np.unique(np.append(np.abs(array), 0)).tolist()
    for _ in range(budgets.PENALTIES_IN_A_SOFTMAX):
        if len(magnitudes) < 2 or magnitudes[-1] - magnitudes[-2] <= VANISHING:
            break
        greatest = magnitudes.pop()
        for penalty in np.unique(array[np.abs(array) == greatest]).tolist():
            yield np.asarray(array == penalty, np.int64), penalty
            array = np.where(array == penalty, 0, array)
    unit = _CONSTANT_UNIT
    if wide is i32:  # a coarser one, if the greatest number would otherwise have more bits than a mask may
        unit = max(unit, ldexp(1, frexp(np.abs(array).max())[1] - _MASK_BITS[wide]))
    rest = np.rint(array / unit)
    if rest.any():
        yield np.clip(rest, -(2.0**62), 2.0**62).astype(np.int64), unit


def width(values: Expr) -> int:
    return values.bounds[1] - values.bounds[0]
