"""Asks the grouping rules at each place where a layer may end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, producer, quantized, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.values import before_converts
from qdq_passes.grouping.exact import ExactValues
from qdq_passes.grouping.rules import Ending, Facts, GroupingRule, Site, Worklist
from qdq_passes.rewriting.journal import Reasons
from qdq_passes.rewriting.patterns import RuleSet
from qdq_passes.transforms.cleanup import remove_dead_ops
from qdq_passes.transforms.hoist import Hoister
from qdq_passes.transforms.lift_epilogues import lift_epilogue
from qdq_passes.transforms.qdq_to_quantized_op import restore_quantized_sum

SiteObserver = Callable[[Op, GroupingRule[Any] | None, Reasons, Op | None], None]
"""Is told the last op of each site, the rule that took it, why those before declined, and the op that was made."""


@np.errstate(all="ignore")
def group_layers(
    module: ModuleOp, rules: Sequence[GroupingRule[Any]], has_float: bool, observe: SiteObserver | None = None
) -> None:
    """Make a fused op of each layer that one of `rules` takes."""
    driver = _Driver(rules, has_float, observe)
    ops = _outside_layers(module)
    for op in ops:
        if op.regions:
            restore_quantized_sum(op)
    contractions = [op for op in ops if isinstance(op, Contraction)]
    # Data movement leaves the layers first, so that no rule has to edit in order to see one.
    for contraction in contractions:
        lift_epilogue(contraction)
    for op in ops:
        if isinstance(op, hlo.UniformQuantizeOp) and op.parent is not None and _has_ranked_types(op):
            driver.worklist.hoister.hoist(op)

    # A contraction takes in what follows it, so it goes before the rules that would take those ops for themselves.
    for contraction in contractions:
        if contraction.parent is not None and _has_ranked_types(contraction):
            driver.ask(Ending.CONTRACTION, contraction, contraction.output)

    # From last to first, so that each other layer is met at its end.
    pending = driver.worklist.pending
    pending += (op for op in _outside_layers(module) if isinstance(op, hlo.ElementwiseOp) or op.regions)
    while pending:
        op = pending.pop()
        if op.parent is not None and op.outputs and _has_ranked_types(op):
            driver.visit(op)
    remove_dead_ops(module)


class _Driver:
    def __init__(self, rules: Sequence[GroupingRule[Any]], has_float: bool, observe: SiteObserver | None) -> None:
        self._rules = {ending: RuleSet(rule for rule in rules if ending in rule.endings) for ending in Ending}
        self._facts, self._observe = Facts(has_float, ExactValues(has_float)), observe
        self.worklist = Worklist(Hoister(has_float))

    def visit(self, op: Op) -> None:
        if isinstance(op, hlo.UniformQuantizeOp) and is_float(op.operand):
            last = producer(before_converts(op.operand))
            if last is not None:
                self.ask(Ending.QUANTIZE, last, op.output)
        elif isinstance(op, hlo.ElementwiseOp) and quantized(op.output):
            self.ask(Ending.QUANTIZED_OP, op, op.output)
        elif not self._facts.has_float and any(map(is_float, op.inputs)) and any(map(is_discrete, op.outputs)):
            self.ask(Ending.DISCRETE, op, op.outputs[0])

    def ask(self, ending: Ending, op: Op, result: Value) -> None:
        rules = self._rules[ending]
        if not rules.for_root(type(op)):
            return
        site = Site(op, result, self._facts)
        rule, found, reasons = rules.choose(op, site)
        replacement = None if rule is None else rule.rewrite(site, found, self.worklist)
        if self._observe is not None:
            self._observe(op, rule, reasons, producer(replacement) if isinstance(replacement, SSAValue) else None)


def _has_ranked_types(op: Op) -> bool:
    return all(isinstance(value.type, TensorType) for value in op.inputs + op.outputs)


def _outside_layers(module: ModuleOp) -> list[Op]:
    """The ops that are in no fused op, in the order of the text."""
    inside = walk(module, lambda op: not isinstance(op, FusedOp))
    return [op for op in inside if op is not module and not isinstance(op, FusedOp)]
