"""Finds the places where a mask puts a fill in among data, and the values that the fill passes on its way.

A fill stands in for elements that are to count for nothing, such as the scores of padding. Its way ends where it is

- outranked: at the exponential of a softmax, a maximum, a minimum or a sort;
- discarded: at a select, a slice, or a product with a mask of zeros and ones;
- or returned, as part of a masked result.

Only moves, converts, sums and factors may lie on the way to be outranked or returned. A fill that is to be discarded
may go through whole layers first. Structure says that much. Which elements are fills, and whether they do vanish
where they should, shows only when the program runs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_discrete, is_float, is_real
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, producer, terminator, walk
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.stablehlo.traits import SumsProducts
from qdq_passes.analysis.flow import passed_on
from qdq_passes.analysis.graphs import reachable, reversed_edges
from qdq_passes.analysis.movement import data_operands, moves_data, reducer_of
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.analysis.values import is_constant_mask

_EXTREMES = (hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp)
_OUTRANKING = (hlo.ExponentialOp, hlo.Exp2Op, hlo.LogisticOp, hlo.SortOp, *_EXTREMES)
_CUTS = (hlo.SliceOp, hlo.DynamicSliceOp, hlo.RealDynamicSliceOp)
_JOINS = (hlo.PadOp, hlo.DynamicPadOp, hlo.ConcatenateOp, hlo.DynamicUpdateSliceOp, hlo.ScatterOp)
_SUMS = (hlo.AddOp, hlo.SubtractOp)
_RETYPES = (hlo.ConvertOp, *QDQ_OPS)
_LINEAR = (*_SUMS, *_RETYPES, hlo.MultiplyOp, hlo.DivideOp, hlo.NegateOp)
_TUPLES = (hlo.TupleOp, hlo.GetTupleElementOp)

Edges = dict[Value, list[Value]]


@dataclass(frozen=True)
class Masks:
    """Where fills may come from in a module, and where they may go."""

    chosen: dict[Value, list[int]]
    """The result of each select, pad, join or bound that may put in a fill, with the operands that would be it."""
    added: set[Value]
    """Each tensor that may hold fills among zeros, and is added to data."""
    initial: set[Value]
    """Each number that a loop starts from, as a running maximum starts from a fill."""
    exposed: set[Value]
    """The operands of layers and functions on which a result depends in earnest. What arrives in one is data."""
    before_layers: set[Value]
    """The values that go through a layer or a function before anything hides them."""
    before_outranking: set[Value]
    """The values that go straight on to where a fill may be outranked."""
    carried_from: Edges
    """From each value to those whose fills it would hold."""


def find_masks(module: ModuleOp) -> Masks:
    """The masks of `@main` and of the functions that it calls."""
    ops = list(walk(module))
    flow = _Flow(ops, module)
    before_layers = reachable(flow.mixed, flow.carried_from)
    undiscarded = reachable(terminator(module.main.block).inputs, flow.kept_from)
    mixed_for_good = [value for value, results in flow.mixed.items() if not undiscarded.isdisjoint(results)]
    before_exposed = reachable(mixed_for_good, flow.carried_from)

    chosen, addends = {}, []
    for op in ops:
        if len(op.outputs) != 1 or not is_float(op.output):
            continue
        sides = [side for side, operand in enumerate(op.inputs) if _may_be_fill(operand, flow)]
        is_on_the_way = op.output not in before_exposed
        if sides and (isinstance(op, hlo.SelectOp) or (is_on_the_way and isinstance(op, (*_JOINS, *_EXTREMES)))):
            chosen[op.output] = sides
        elif is_on_the_way and _adds_tensors(op):
            addends += [op.inputs[side] for side in sides]
    added = {value for value in _origins(addends, flow, before_exposed) if not _adds_tensors(producer(value))}
    initial = {x for op in ops if isinstance(op, hlo.WhileOp) for x in op.inputs if is_float(x) and constant_number(x)}
    outranked = [x for op in ops if isinstance(op, _OUTRANKING) or takes_extreme(op) for x in op.inputs]
    before_outranking = reachable(outranked, flow.carried_from)
    return Masks(chosen, added, initial, set(mixed_for_good), before_layers, before_outranking, flow.carried_from)


def takes_extreme(op: Op) -> bool:
    """Whether it picks the greatest or the least elements, or their indices."""
    if isinstance(op, hlo.ReduceOp) and len(op.outputs) == 2:  # as argmax is written
        return is_discrete(op.outputs[1]) and isinstance(producer(terminator(op.body.block).inputs[0]), hlo.SelectOp)
    return op.name == "chlo.top_k" or reducer_of(op) in (hlo.MaximumOp, hlo.MinimumOp)


def mixes(op: Op) -> bool:
    """Whether it makes something else of a fill than a fill or nothing, as a dot, a sum of a row or a sine does."""
    is_plain = moves_data(op) or isinstance(op, (*_LINEAR, *_OUTRANKING, *_JOINS, *_TUPLES, hlo.SelectOp))
    return not (is_plain or takes_extreme(op))


class _Flow:
    """How real values depend on one another. Edges lead from a value to those that it is made from."""

    def __init__(self, ops: list[Op], module: ModuleOp) -> None:
        self.passed_from: Edges = defaultdict(list)
        """Through calls, loops, branches and fused ops, which change nothing."""
        self.carried_from: Edges = defaultdict(list)
        """Those, and through the ops that leave a fill a fill."""
        self.kept_from: Edges = defaultdict(list)
        """Through all ops but those that discard."""
        self.mixed: Edges = defaultdict(list)
        """The other way round: from each operand of an op that `mixes` to the results."""

        functions, computing = module.functions, []
        for op in ops:
            links = _fused_links(op) if isinstance(op, FusedOp) else passed_on(op, functions)
            if links is None:
                computing.append(op)
            for source, receiver in links or ():
                for edges in (self.passed_from, self.carried_from, self.kept_from):
                    edges[receiver].append(source)

        made_from = {value: _real(op.inputs) for op in computing for value in _real(op.outputs)} | self.passed_from
        products = [op.output for op in computing if isinstance(op, SumsProducts)]
        self.after_layers = reachable(products, reversed_edges(made_from))
        """The values that depend on a dot or a convolution, other than by a comparison."""
        for op in computing:
            self._add_edges(op)

    def _add_edges(self, op: Op) -> None:
        results, operands = _real(op.outputs), _real(op.inputs)
        if not results or isinstance(op, (hlo.SelectOp, *_CUTS)):
            return
        if isinstance(op, hlo.MultiplyOp):
            operands = [value for value, other in (op.inputs, op.inputs[::-1]) if not self._may_zero_out(other)]
        for result in results:
            self.kept_from[result] += operands
        if mixes(op):
            for operand in operands:
                self.mixed[operand] += results
        elif not (isinstance(op, _OUTRANKING) or takes_extreme(op)):
            for result in results:
                self.carried_from[result] += operands

    def _may_zero_out(self, factor: Value) -> bool:
        if constant_array(factor) is not None:
            return is_constant_mask(factor)
        return factor not in self.after_layers


def _real(values: Iterable[Value]) -> list[Value]:
    """Those that hold real numbers or, as tuples do, may hold some."""
    return [value for value in values if is_real(value) or not is_discrete(value)]


def _fused_links(op: FusedOp) -> list[tuple[Value, Value]]:
    block = op.regions[0].block
    return [*zip(op.inputs, block.args, strict=True), *zip(terminator(block).inputs, op.outputs, strict=True)]


def _may_be_fill(operand: Value, flow: _Flow) -> bool:
    """What a layer has computed is data. Zeros are no fills either, since every range holds them."""
    return is_float(operand) and operand not in flow.after_layers and constant_number(operand) != 0


def _adds_tensors(op: Op | None) -> bool:
    """Whether it adds or subtracts two tensors, neither of which is one number throughout."""
    return isinstance(op, _SUMS) and all(constant_number(operand) is None for operand in op.inputs)


def _origins(addends: list[Value], flow: _Flow, exposed: set[Value]) -> set[Value]:
    """The addends as they were before they were moved, converted, negated or passed on."""
    origins, seen, pending = set(), set(addends), list(addends)
    while pending:
        value = pending.pop()
        op = producer(value)
        sources = flow.passed_from.get(value, [])
        if op is not None and (len(data_operands(op)) == 1 or isinstance(op, (*_RETYPES, hlo.NegateOp))):
            sources = [op.inputs[0]]
        if not sources or any(source in exposed or not is_real(source) for source in sources):
            origins.add(value)
        else:
            pending += [source for source in sources if source not in seen]
            seen.update(sources)
    return set(filter(is_float, origins))
