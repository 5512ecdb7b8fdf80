"""Folding batch norm and constant factors into the weights of a layer, and leaving one bias after it."""

import numpy as np

from qdq.quantizer.contractions import Layer, find_layers, only_user
from qdq.quantizer.editing import append, broadcast_like, bypass, pull_back, set_weights
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer, set_operand, shape_of
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.rewriting import Builder

Affine = tuple[Array, Array]
"""A factor and an offset, each of the rank of what they apply to."""


def fold_into_weights(module: ModuleOp) -> None:
    for layer in find_layers(module):
        if layer.weight_side is not None:
            with np.errstate(all="ignore"):
                _fold_following(layer)
    for layer in find_layers(module):
        if layer.weight_side is not None:
            _fold_preceding(layer)


def affine_step(op: Op, value: Value) -> Affine | None:
    """What `op` does to `value`, if it multiplies it by a finite constant or adds one."""
    if not isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.MultiplyOp | hlo.DivideOp):
        return None
    is_left = op.lhs is value
    if (constant := constant_array(op.rhs if is_left else op.lhs)) is None:
        return None
    constant = constant.astype(np.float64)
    one = np.ones((1,) * constant.ndim)
    match op:
        case hlo.AddOp():
            step = one, constant
        case hlo.SubtractOp():
            step = (one, -constant) if is_left else (-one, constant)
        case hlo.MultiplyOp():
            step = constant, 0 * one
        case _ if is_left and constant.all():
            step = 1 / constant, 0 * one
        case _:
            return None
    return step if np.isfinite(constant).all() else None


def _fold_following(layer: Layer) -> None:
    value, weights = layer.op.output, layer.weights
    one = np.ones((1,) * len(shape_of(value)))
    factor, bias = one, 0 * one
    moves: list[Op] = []
    folded: list[tuple[Op, int]] = []
    while (op := only_user(value)) is not None:
        if isinstance(op, (*RESHAPES, hlo.TransposeOp)):
            moves.append(op)
        elif (step := _per_channel(layer, moves, affine_step(op, value))) is not None:
            factor, bias = factor * step[0], bias * step[0] + step[1]
            folded.append((op, op.inputs.index(value)))
        else:
            break
        value = op.output
    scaled = (weights * layer.along_weights(factor)).astype(weights.dtype) if (factor != 1).any() else weights
    if not folded or not (np.isfinite(scaled).all() and np.isfinite(bias.astype(weights.dtype)).all()):
        return
    if scaled is not weights:
        set_weights(layer, scaled)
    first, side = folded[0]
    if bias.any() and first.inputs[side] is layer.op.output:
        # The old constant knows the shape of the result, which a dynamic convolution would have to be asked for.
        build = Builder(first)
        biased = build.expr(layer.op.output) + broadcast_like(build, bias, first.inputs[1 - side])
        set_operand(first, side, biased.value)
    elif bias.any():
        append(layer.op, hlo.AddOp, bias)
    for op, side in reversed(folded):
        bypass(op, op.inputs[side])


def _per_channel(layer: Layer, moves: list[Op], step: Affine | None) -> Affine | None:
    """`step` as it would apply before `moves`, if it is the same for all the results of a channel."""
    for move in reversed(moves):
        if step is not None:
            factor, offset = (pull_back(move, part) for part in step)
            step = None if factor is None or offset is None else (factor, offset)
    if step is None:
        return None
    factor, offset = map(layer.along_weights, step)
    return None if factor is None or offset is None else (layer.along_result(factor), layer.along_result(offset))


def _fold_preceding(layer: Layer) -> None:
    """A single factor before the layer. One for each channel would only undo what smoothing does."""
    (edge,) = layer.activations
    while (op := producer(edge.value)) is not None and only_user(edge.value) is layer.op and len(op.inputs) == 2:
        source = op.inputs[constant_array(op.inputs[0]) is not None]
        step = affine_step(op, source)
        if step is None or step[0].size != 1 or step[1].any():
            return
        with np.errstate(all="ignore"):
            scaled = (layer.weights * step[0].item()).astype(layer.weights.dtype)
        if not np.isfinite(scaled).all():
            return
        set_weights(layer, scaled)
        bypass(op, source)
