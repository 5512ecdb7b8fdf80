"""Rewrites that cost work, and so are made only where `integer-only` would otherwise fail."""

from __future__ import annotations

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import MixedOp
from qdq_dialect.ir import Op, Value, producer, quantized, replace_uses, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_number
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.movement import data_operands
from qdq_passes.analysis.values import before_converts, ops_behind, variables
from qdq_passes.grouping.chains import is_elementwise
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.outline import Outline
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.greedy import erase_with_feeders

_MOST_FOLDED = 2**22
_MOST_LIFTED = 128  # ops are copied for each movement that they pass


def fold_constant(quantize: Op) -> bool:
    """A quantize of a function of constants. Folding leaves one whose result takes more room than they do."""
    from qdq_dialect.interpreter import can_evaluate, evaluate  # slow to load

    def sources(op: Op) -> Sequence[Value] | None:
        is_small = len(op.outputs) == 1 and 0 <= getattr(op.output.type, "size", -1) <= _MOST_FOLDED
        is_reading = isinstance(op, hlo.UniformDequantizeOp) and not is_constant(op.operand)
        return op.inputs if is_small and not is_reading and not op.has_effects and can_evaluate(op) else None

    found = ops_behind(quantize.output, sources)
    if found is None or found[1]:
        return False
    arrays: dict[Value, Array] = {}
    for op in found[0]:
        (arrays[op.output],) = evaluate(op, [arrays[x] for x in op.inputs])
    replace_uses(quantize.output, build_constant(Builder(quantize), arrays[quantize.output], type_of(quantize.output)))
    erase_with_feeders(quantize)
    return True


def requantize_constant(quantize: Op) -> bool:
    """A quantized constant that is broadcast to a dynamic shape can be neither folded nor a term of a sum."""
    stored = dequantized(quantize.inputs[0])
    if stored is None or not is_constant(stored):
        return False
    replace_uses(quantize.output, Builder(quantize).like(quantize, [stored], [quantize.output.type]).output)
    erase_with_feeders(quantize)
    return True


def group_mixed(root: Op, exact: Exact) -> bool:
    """A comparison, or the product or quotient before a quantize, whose operands no valid quantized op takes."""
    op = producer(before_converts(root.inputs[0])) if isinstance(root, hlo.UniformQuantizeOp) else root
    if not isinstance(op, hlo.MultiplyOp | hlo.DivideOp | hlo.CompareOp) or not all(map(exact.element, op.inputs)):
        return False
    Outline(root.output, [exact.input(x) for x in op.inputs]).replace(MixedOp, op.location)
    return True


def lift_above_movement(quantize: Op) -> Op | None:
    """`quantize(f(move(x)))` becomes `move(quantize(f(x)))`, where `f` treats all elements alike.

    Then `f` meets the ops that give `x`. Returns the new quantize.
    """
    found = ops_behind(quantize.output, lambda op: variables(op) if op is quantize or _is_uniform(op) else None)
    if found is None or len(found[1]) != 1 or (element := quantized(quantize.output)) is None or element.is_per_axis:
        return None
    ops, (moved,) = found
    move = producer(moved)
    if len(ops) > _MOST_LIFTED:
        return None
    if move is None or len(data_operands(move)) != 1 or not is_float(moved) or not type_of(move.inputs[0]).is_static:
        return None
    build, shape = Builder(quantize), shape_of(move.inputs[0])
    lifted = {moved: move.inputs[0]}
    for op in ops:
        operands = [
            lifted[x] if x in lifted else build.constant(real_number(x) or 0, type_of(x).stored, shape).value
            for x in op.inputs
        ]
        lifted[op.output] = build.like(op, operands, [type_of(op.output).with_shape(shape)]).output
    new = lifted[quantize.output]
    replace_uses(quantize.output, build.like(move, [new, *move.inputs[1:]], [quantize.output.type]).output)
    erase_with_feeders(quantize)
    return producer(new)


def _is_uniform(op: Op) -> bool:
    if not is_elementwise(op) or any(value.type.has_quantized for value in op.inputs + op.outputs):
        return False
    return all(real_number(x) is not None if is_constant(x) else shape_of(x) == shape_of(op.output) for x in op.inputs)
