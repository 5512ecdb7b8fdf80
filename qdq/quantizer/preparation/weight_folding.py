"""Folding batch norm and constant factors into the weights of a layer, and leaving one bias after it."""

from functools import partial
from itertools import takewhile

import numpy as np

from qdq.quantizer.editing import append, broadcast_like, bypass, set_weights
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused.affine import Affine, affine_result
from qdq_dialect.ir import producer, set_operand, shape_of
from qdq_passes.analysis.values import sole_user, variables
from qdq_passes.layers.contractions import FloatContraction, float_contractions
from qdq_passes.layers.epilogue import Stage, follow_epilogue
from qdq_passes.rewriting import Builder

_ARITHMETIC = (hlo.AddOp, hlo.SubtractOp, hlo.MultiplyOp, hlo.DivideOp)


@np.errstate(all="ignore")
def fold_into_weights(module: ModuleOp) -> None:
    for layer in float_contractions(module):
        if layer.weight_side is not None:
            _fold_following(layer)
    for layer in float_contractions(module):
        if layer.weight_side is not None:
            _fold_preceding(layer)


def _fold_following(layer: FloatContraction) -> None:
    stages = list(takewhile(partial(_is_per_channel, layer), follow_epilogue(layer.op.output, through_moves=True)))
    if not stages:
        return
    weights, form = layer.weights, stages[-1].form
    factor, bias = (_along_weights(layer, array) for array in (form.terms[layer.op.output], form.bias))
    assert factor is not None and bias is not None
    scaled = (weights * factor).astype(weights.dtype) if (factor != 1).any() else weights
    if not (np.isfinite(scaled).all() and np.isfinite(bias.astype(weights.dtype)).all()):
        return
    if scaled is not weights:
        set_weights(layer, scaled)

    sides = [stage.op.inputs.index(stage.operand) for stage in stages]
    first, bias = stages[0], layer.along_result(bias)
    if bias.any() and not first.moves and len(first.op.inputs) == 2:
        # The old constant knows the shape of the result, which a dynamic convolution would have to be asked for.
        build = Builder(first.op)
        biased = build.expr(layer.op.output) + broadcast_like(build, bias, first.op.inputs[1 - sides[0]])
        set_operand(first.op, sides[0], biased.value)
    elif bias.any():
        append(layer.op, hlo.AddOp, bias)
    for stage, side in reversed(list(zip(stages, sides, strict=True))):
        bypass(stage.op, stage.op.inputs[side])


def _is_per_channel(layer: FloatContraction, stage: Stage) -> bool:
    """Whether all that is done up to `stage` is one factor and one bias for each output channel."""
    arrays = (*stage.form.terms.values(), stage.form.bias)
    return isinstance(stage.op, _ARITHMETIC) and all(_along_weights(layer, array) is not None for array in arrays)


def _along_weights(layer: FloatContraction, array: Array) -> Array | None:
    rank = len(shape_of(layer.op.output))
    return layer.along_weights(np.reshape(array, np.shape(array) or (1,) * rank))


def _fold_preceding(layer: FloatContraction) -> None:
    """A single factor before the layer. One for each channel would only undo what smoothing does."""
    (edge,) = layer.activations
    while isinstance(op := producer(edge.value), _ARITHMETIC) and sole_user(edge.value) is layer.op:
        form = affine_result(op, [Affine.of(x) for x in op.inputs])
        if form is None or len(variables(op)) != 1 or np.any(form.bias):
            return
        ((source, factor),) = form.terms.items()
        if np.ndim(factor):
            return
        scaled = (layer.weights * float(factor)).astype(layer.weights.dtype)
        if not np.isfinite(scaled).all():
            return
        set_weights(layer, scaled)
        bypass(op, source)
