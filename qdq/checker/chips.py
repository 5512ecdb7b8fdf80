"""Where the contract of a chip differs from the usual one."""

import warnings
from dataclasses import replace
from math import inf, prod
from typing import NamedTuple

import numpy as np

from qdq.checker.units import units_of
from qdq.io.program import Program
from qdq.io.samples import Samples, SamplesLike
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import store
from qdq_dialect.ir import Op, Value, clone, quantized, terminator, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.lowering.chip.stated_errors import Approximation
from qdq_passes.pipelines.chips import fit_to_chip
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.legalize import lowering_patterns
from qdq_passes.rewriting import Chip, Target
from qdq_passes.rewriting.chip import EVEN, RESCALE_ERROR, TWICE
from qdq_passes.rewriting.patterns import RuleSet
from qdq_passes.transforms.quantized_io import move_quantization_out

_FIRST_ROUNDING = 1 / 4
"""In steps: the most that the first of two roundings moves a value."""


def chip_for(op: Op, target: Target) -> Chip | None:
    """The quantize of a float argument and the dequantize of a result are not the chip's work."""
    values = (*op.block.args, *terminator(op.block).inputs) if isinstance(op, FuncOp) else (*op.inputs, *op.outputs)
    return None if any(is_float(value, least_bits=0) for value in values) else target.chip


def with_signature_of(source: Program, lowered: ModuleOp, samples: SamplesLike, target: Target) -> SamplesLike:
    """Change the signature of `source` as lowering for the chip did, and give the samples for the new one."""
    main, given = source.module.main, None if samples is None else list(Samples(samples, source))
    with warnings.catch_warnings(action="ignore", category=QdqWarning):  # lowering has said it
        fit_to_chip(source.module, target)
        if chip_for(main, target) is None and chip_for(lowered.main, target) is not None:
            move_quantization_out(source.module)
    types = [type_of(argument) for argument in main.block.args]

    def stored(array: Array, type: TensorType) -> Array:
        return store(array, type) if array.dtype != type.stored.dtype else array

    return given and [tuple(map(stored, sample, types)) for sample in given]


class Allowance(NamedTuple):
    chip: Chip | None = None
    """Whose rounding and stated error apply."""
    steps: int = 0
    """How far off the rounded result the pattern says that it may be."""


def allowance_for(op: Op, target: Target) -> Allowance:
    """A table with an entry for each input is filled at compile time, so it keeps the usual contract."""
    if chip_for(op, target) is None:
        return Allowance()
    pattern, result = RuleSet(lowering_patterns(target)).choose(op)[0], quantized(op.outputs[0])
    if isinstance(pattern, Approximation) and result is not None:
        return Allowance(target.chip, pattern.steps_off(result))
    return Allowance(None if pattern is not None and pattern.form == "table" else target.chip)


def allowance_in(module: ModuleOp, function: FuncOp, target: Target) -> Allowance:
    """For a function that rounds once."""
    if chip_for(function, target) is None:
        return Allowance()
    grouped = clone(module)
    assert isinstance(grouped, ModuleOp)
    Group(replace(target, translate=None)).prepare(grouped)
    found = [allowance_for(op, target) for op in units_of(grouped)]
    return Allowance(target.chip if all(x.chip for x in found) else None, max((x.steps for x in found), default=0))


def multiplier_error(chip: Chip) -> float:
    """As a part of its size."""
    return 0.0 if chip.multiplier_bits is None else 2.0 ** (1 - chip.multiplier_bits)


def error_before_rounding(chip: Chip) -> float:
    """In steps."""
    return RESCALE_ERROR + (_FIRST_ROUNDING if chip.rounding == TWICE else 0)


def may_scale_up(function: FuncOp) -> bool:
    """Whether a factor of its rescale may be a half or more. `twice` then rounds only once, and so half up."""
    ops = list(walk(function))
    if any(isinstance(op, hlo.MultiplyOp | hlo.DivideOp) for op in ops):
        return True
    products = [op.inputs for op in ops if isinstance(op, Contraction)]
    terms = products or [(argument,) for argument in function.block.args]
    results = list(filter(None, map(quantized, terminator(function.block).inputs)))
    greatest = max((prod(map(_greatest_scale, factors)) for factors in terms), default=inf)
    return not results or greatest >= min(result.scales.min() for result in results) / 2


def _greatest_scale(value: Value) -> float:
    element = quantized(dequantized(value) or value)
    return inf if element is None else float(element.scales.max())


def tie_results(ties: Array, zero_points: Array, chip: Chip, scales_up: bool) -> tuple[Array, Array]:
    """The least and the greatest result for steps that lie just between two integers."""
    if chip.rounding == EVEN:
        return ties, ties
    goes_down = (chip.rounding == TWICE) & (ties < zero_points)
    return np.where(goes_down, ties - 0.5, ties + 0.5), np.where(goes_down & (not scales_up), ties - 0.5, ties + 0.5)
