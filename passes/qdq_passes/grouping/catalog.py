"""The grouping rules that all targets share."""

from typing import Any

from qdq_passes.grouping import (
    blocks,
    chains,
    constants,
    contractions,
    mask_alignment,
    movement,
    normalization,
    single_ops,
    softmax,
    sums,
)
from qdq_passes.grouping.rules import GroupingRule

_FOR_ALL: list[GroupingRule[Any]] = [
    contractions.IntegerContraction(),
    contractions.WeightOnlyContraction(),
    sums.Sum(),
    single_ops.QuantizedOp(),
]
# Where there are floats, these layers are faster in float.
_WITHOUT_FLOATS: list[GroupingRule[Any]] = [
    contractions.KeepAccumulator(),
    mask_alignment.AlignMasks(),
    softmax.MaskedSoftmax(),
    normalization.Normalization(),
    chains.FunctionTable(most_bits=16, cheap_bits=8, benefit=15),
    sums.WidePool(),
    chains.AnyFunctionTable(),
    single_ops.MixedTypes(),
    constants.FoldQuantize(),
    constants.RequantizeConstant(),
    constants.CountInIntegers(),
    movement.LiftAboveMovement(),
    movement.HoistAboveChoice(),
]


def shared_rules(has_float: bool) -> list[GroupingRule[Any]]:
    return [*_FOR_ALL, blocks.BlockContraction()] if has_float else [*_FOR_ALL, *_WITHOUT_FLOATS]
