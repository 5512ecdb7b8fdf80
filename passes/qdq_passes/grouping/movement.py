"""Rules that move a quantize up, towards the layers that give its values, at the price of more work."""

from __future__ import annotations

from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_number
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import data_operands
from qdq_passes.analysis.values import Subgraph, ops_behind, variables
from qdq_passes.grouping.rules import GroupingRule, Site, Worklist
from qdq_passes.layers.chains import CHOICES, MAYBE_ELEMENTWISE, is_elementwise
from qdq_passes.rewriting import Builder, Declined


class LiftAboveMovement(GroupingRule[tuple[Op, Subgraph]]):
    """`quantize(f(move(x)))` becomes `move(quantize(f(x)))`, where `f` treats all elements alike.

    Then `f` meets the ops that give `x`.
    """

    root = MAYBE_ELEMENTWISE
    benefit = 4

    def match(self, site: Site) -> tuple[Op, Subgraph] | Declined:
        """Finds the move, and the ops after it."""
        found = ops_behind(site.result, lambda op: variables(op) if op is site.last or _is_uniform(op) else None)
        if found is not None and len(found.inputs) == 1 and len(found.ops) <= budgets.LIFTED_OPS:
            move = producer(found.inputs[0])
            is_plain_move = move is not None and len(data_operands(move)) == 1 and is_float(move.output)
            if move is not None and is_plain_move and type_of(move.inputs[0]).is_static and _is_per_tensor(site):
                return move, found
        return Declined("it does not follow data movement")

    def rewrite(self, site: Site, found: tuple[Op, Subgraph], build: Worklist) -> Value:
        move, function = found
        builder, shape = Builder(site.last), shape_of(move.inputs[0])
        lifted = {move.output: move.inputs[0]}
        for op in function.ops:
            operands = [
                lifted[x] if x in lifted else builder.constant(real_number(x) or 0, type_of(x).stored, shape).value
                for x in op.inputs
            ]
            lifted[op.output] = builder.like(op, operands, [type_of(op.output).with_shape(shape)]).output
        quantize = builder.created[-1]
        moved = site.replace(builder.like(move, [quantize.output, *move.inputs[1:]], [site.result.type]).output)
        build.revisit(build.hoister.hoist(quantize))
        return moved


class HoistAboveChoice(GroupingRule[None]):
    """A select, maximum, minimum or clamp picks among its operands, so each of them can be quantized instead."""

    root = CHOICES
    benefit = 3

    def match(self, site: Site) -> Declined | None:
        return None if site.can_quantize_operands else Declined("its result is converted, or quantized per axis")

    def rewrite(self, site: Site, found: None, build: Worklist) -> list[Value]:
        quantizes = build.hoister.hoist(site.last, above_choice=True)
        build.revisit(quantizes)
        return [quantize.output for quantize in quantizes]


def _is_per_tensor(site: Site) -> bool:
    element = quantized(site.result)
    return element is not None and not element.is_per_axis


def _is_uniform(op: Op) -> bool:
    """Whether it is an elementwise float op whose constants are the same for all elements."""
    if not is_elementwise(op) or any(value.type.has_quantized for value in op.inputs + op.outputs):
        return False
    return all(real_number(x) is not None if is_constant(x) else shape_of(x) == shape_of(op.output) for x in op.inputs)
