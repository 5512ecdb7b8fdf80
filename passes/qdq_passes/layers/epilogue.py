"""What follows the main work of a layer: constant factors, biases, a clamp and one residual, in any order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused.affine import Affine, affine_result, may_be_affine
from qdq_dialect.ir import Op, Value, shape_of, type_of
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import pull_back
from qdq_passes.analysis.values import sole_user


class Stage(NamedTuple):
    """One op of an epilogue, and all that the epilogue has done up to it."""

    op: Op
    operand: Value
    """By which the layer's result comes in."""
    form: Affine
    """Its first term is the start, and a residual may be the last. The arrays are laid out as the start is."""
    moves: tuple[Op, ...]
    """The reshapes and transposes between the start and `op`."""

    @property
    def residuals(self) -> list[Value]:
        return list(self.form.terms)[1:]


def follow_epilogue(
    start: Value,
    may_be_residual: Callable[[Value], bool] = lambda _: False,
    *,
    through_moves: bool = False,
    form: Affine | None = None,
) -> Iterator[Stage]:
    """The stages after `start`, for as long as each value has one use. `form` is what `start` itself is, if a sum.

    Converts and quantizes are stages too, and the caller decides which of them round too much to go on.
    """
    value, moves = start, tuple[Op, ...]()
    form = form or Affine({start: np.ones(())})
    most_terms = len(form.terms) + 1
    while (op := sole_user(value)) is not None:
        is_move = isinstance(op, (*RESHAPES, hlo.TransposeOp)) and op.inputs[0] is value and is_float(value)
        if is_move and through_moves and len(moves) < budgets.MOVES_IN_A_LAYER:
            value, moves = op.output, (*moves, op)
            continue
        following = _next_form(op, value, form, moves)
        if following is None or len(following.terms) > most_terms:
            return
        residuals = [term for term in following.terms if term not in form.terms]
        if not all(shape_of(x) == shape_of(start) and may_be_residual(x) for x in residuals):
            return
        form = following._replace(terms={term: following.terms[term] for term in (*form.terms, *residuals)})
        yield Stage(op, value, form, moves)
        value = op.output


def float_epilogue(contraction: Op) -> Iterator[Stage]:
    """The stages after a float dot or convolution that can be one layer with it, before any rounding."""
    start = contraction.output
    for stage in follow_epilogue(start, lambda _: True, through_moves=type_of(start).is_static):
        if not is_float(stage.operand) or not is_float(stage.op.output):
            return
        if stage.moves and type_of(stage.op.output).element is not type_of(stage.operand).element:
            return
        yield stage


def constants_before(op: Op, value: Value, moves: Sequence[Op]) -> dict[Value, Affine] | None:
    """The operands of `op` other than `value`, laid out as before `moves`; `None` unless they are such constants."""
    constants = {}
    for operand in (x for x in op.inputs if x is not value):
        form = Affine.of(operand)
        array = None if form.terms else form.bias
        for move in reversed(moves):
            array = None if array is None else pull_back(move, array)
        if array is None:
            return None
        constants[operand] = Affine({}, array)
    return constants


def _next_form(op: Op, value: Value, form: Affine, moves: Sequence[Op]) -> Affine | None:
    if not may_be_affine(op):
        return None
    if not moves:
        return affine_result(op, [form if x is value else Affine.of(x) for x in op.inputs])
    constants = constants_before(op, value, moves) if isinstance(op, hlo.ElementwiseOp) else None
    return None if constants is None else affine_result(op, [constants.get(x, form) for x in op.inputs])
