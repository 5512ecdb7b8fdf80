"""Moves a contraction's factors, biases and clamps up to it, above the reshapes and transposes between them."""

from qdq_dialect.ir import replace_uses, set_operand, type_of
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.values import before_converts
from qdq_passes.layers.epilogue import constants_before, float_epilogue
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.greedy import erase_with_feeders


def lift_epilogue(contraction: Contraction) -> None:
    """A contraction that reads no dequantized value is no layer, and is left as it is."""
    if not any(dequantized(before_converts(operand)) for operand in contraction.inputs):
        return
    for stage in [stage for stage in float_epilogue(contraction) if stage.moves]:
        first, moved = stage.moves[0], stage.moves[-1].output
        value, constants = first.inputs[0], constants_before(stage.op, moved, stage.moves)
        assert constants is not None
        build, type = Builder(first), type_of(value)
        operands = [
            build.constant(constants[x].bias, type.stored, type.shape) if x in constants else value
            for x in stage.op.inputs
        ]
        set_operand(first, 0, build.like(stage.op, operands, [type]).output)
        replace_uses(stage.op.output, moved)
        erase_with_feeders(stage.op)
