"""`qdq-group`: the phases of `qdq-lower` that come before legalization."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import ref

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Op, quantized
from qdq_passes.grouping.catalog import shared_rules
from qdq_passes.grouping.driver import SiteObserver, group_layers
from qdq_passes.grouping.preview import grouping_benefits
from qdq_passes.grouping.rules import GroupingRule
from qdq_passes.pipelines.chips import fit_to_chip
from qdq_passes.pipelines.targeted import TargetedPass
from qdq_passes.rewriting import Benefit, Pass
from qdq_passes.rewriting.journal import Decision, Journal, Reasons
from qdq_passes.rewriting.patterns import AnyLowering, AnyRule, is_users
from qdq_passes.transforms.decompose_attention import DecomposeAttention
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.importer import import_quantization
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION
from qdq_passes.transforms.inline import Inline
from qdq_passes.transforms.quantized_io import move_quantization_out
from qdq_passes.transforms.sink import SinkDequantize
from qdq_passes.transforms.strip import Strip

if TYPE_CHECKING:
    from qdq_passes.lowering.own.rules import OwnRules


@dataclass(frozen=True)
class Group(TargetedPass):
    """Inline, import and fold, then make one fused op of each layer, so that it rounds only where the source does."""

    name: ClassVar[str] = "qdq-group"

    strip_bits: int | None = None
    quantized_io: bool = False
    patterns: Sequence[AnyRule] = ()
    """The caller's own, which are asked before ours of the same benefit."""

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        self._run_phases(module, journal, None if journal is None else partial(_note_every_site, journal))

    def prepare(self, module: ModuleOp, journal: Journal | None = None, own: OwnRules | None = None) -> None:
        """As `run`, with legalization to follow: the journal gets only the reasons why something stays in float.

        With `own`, which legalization must then be given, users' patterns are asked before grouping.
        """
        self._run_phases(module, journal, None if journal is None else partial(_note_floats, journal), own)

    def _run_phases(
        self, module: ModuleOp, journal: Journal | None, observe: SiteObserver | None, own: OwnRules | None = None
    ) -> None:
        target = self.resolved_target
        # Inlining comes first, so that the importer sees weights that are passed to a call.
        Inline().run(module)
        _import(module, journal)
        phases: list[Pass] = [DecomposeAttention()]
        if not target.has_float:  # otherwise composites stay, for back ends that have kernels for them
            phases.append(Inline(composites=True))
        if self.strip_bits is not None:
            phases.append(Strip(self.strip_bits))
        for phase in (*phases, Fold(), SinkDequantize(), Fold()):
            phase.run(module)  # the journal is of layers, and not of each fold
        fit_to_chip(module, target)
        has_one_entry = sum(function.is_public for function in module.functions.values()) == 1
        if self.quantized_io or (target.translate is not None and has_one_entry):
            moved = move_quantization_out(module)
            if journal is not None:
                journal.moved_parameters += moved
        rules = [rule for rule in target.grouping_rules if isinstance(rule, GroupingRule)]
        rules += shared_rules(target.has_float)
        if own is not None:
            _ask_before_grouping(module, own, rules)
            observe = partial(_note_for_own, own, observe)
        group_layers(module, rules, target.has_float, observe)


def _import(module: ModuleOp, journal: Journal | None) -> None:
    """Import, and tell `journal` only why each op that looks like quantization stays."""
    if journal is None:
        import_quantization(module)
        return
    rewrites = Journal()
    import_quantization(module, rewrites)
    for decision in rewrites.rewrites.values():
        reasons = tuple((rule, why) for rule, why in decision.declined if why != NOT_QUANTIZATION.reason)
        op = decision.source
        if reasons and decision.pattern is None and op is not None and op.parent is not None:
            journal.not_imported.append(replace(decision, declined=reasons))


def _ask_before_grouping(module: ModuleOp, own: OwnRules, rules: Sequence[GroupingRule[Any]]) -> None:
    """Let each pattern above the default benefit take the ops that a grouping rule of a lower benefit would take."""
    benefits = [pattern.benefit for pattern in own.patterns if is_users(pattern) and pattern.benefit > Benefit.INTEGER]
    if not benefits:
        return
    is_contested = min(benefits) <= max(rule.benefit for rule in rules)
    rivals = grouping_benefits(module, rules, own.target.has_float) if is_contested else {}

    def is_eligible(op: Op, pattern: AnyLowering) -> bool:
        return pattern.benefit > max(rivals.get(op, Benefit.INTEGER), Benefit.INTEGER)

    own.replace_matches(module, is_eligible)
    own.replace_single_ops(module, is_eligible)


def _note_for_own(
    own: OwnRules, observe: SiteObserver | None, op: Op, rule: GroupingRule[Any] | None, why: Reasons, made: Op | None
) -> None:
    own.note_layer(op, rule, why, made)
    if observe is not None:
        observe(op, rule, why, made)


def _note_every_site(journal: Journal, op: Op, rule: GroupingRule[Any] | None, why: Reasons, made: Op | None) -> None:
    journal.decisions.append(Decision(op.name, op.location, rule.name if rule else None, why, "", source_ref=ref(op)))


def _note_floats(journal: Journal, op: Op, rule: GroupingRule[Any] | None, why: Reasons, made: Op | None) -> None:
    if rule is None and not any(map(quantized, op.outputs)):
        journal.grouping_reasons[op] = why
    elif isinstance(made, ContractOp) and not all(map(quantized, made.inputs[:2])):
        journal.grouping_reasons[made] = why
