"""`stablehlo-legalize-quant-to-math`: the patterns for a target, and the check of what they leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk
from qdq_passes.lowering import (
    arithmetic,
    blocks,
    casts,
    contraction,
    conversions,
    fallback,
    fused,
    movement,
    ordering,
    reductions,
    structure,
    tables,
)
from qdq_passes.lowering.integer_only import NoFallback, float_ops
from qdq_passes.lowering.recording import Recorder
from qdq_passes.pipelines.chips import fit_to_chip, refuse_wide_integers, why_replacement_is_illegal
from qdq_passes.pipelines.notes import remove_notes
from qdq_passes.pipelines.targeted import TargetedPass
from qdq_passes.rewriting import ConversionBuilder, LoweringError, Target, apply_patterns
from qdq_passes.rewriting.conversion import Conversion, is_plain
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.patterns import AnyLowering, AnyRule, RuleSet, is_users

if TYPE_CHECKING:
    from qdq_passes.lowering.own.rules import OwnRules


@dataclass(frozen=True)
class LegalizeQuantToMath(TargetedPass):
    """Turn quantized ops into plain StableHLO that computes in integers wherever it can."""

    name: ClassVar[str] = "stablehlo-legalize-quant-to-math"

    patterns: Sequence[AnyRule] = ()
    """The caller's own, which are asked before ours of the same benefit."""

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        remove_notes(module)
        if not self.resolved_target.has_float:  # the floats that may stay are told by the StableHLO ops around them
            from qdq_passes.transforms.importer.dialects import import_dialects

            import_dialects(module)
        fit_to_chip(module, self.resolved_target)
        legalize(module, self.resolved_target, journal, own_rules(self.resolved_target))
        fit_to_back_end(module, self.resolved_target, journal)
        translate(module, self.resolved_target)


def lowering_patterns(target: Target) -> list[AnyLowering]:
    """The target's own patterns, then the shared ones that need no type that it lacks."""
    families = (conversions, casts, arithmetic, ordering, movement, structure, reductions, contraction)
    patterns = [*target.patterns, *fused.patterns(target)]
    patterns += [pattern for family in families for pattern in family.PATTERNS]
    if target.has_float:
        return [*patterns, *blocks.PATTERNS, *fallback.PATTERNS]
    patterns = [pattern for pattern in patterns if pattern.form != "weight-only"]
    patterns += [*arithmetic.INTEGER_ONLY, *ordering.INTEGER_ONLY, *tables.INTEGER_ONLY, NoFallback()]
    if target.chip is None:
        return patterns
    from qdq_passes.lowering.chip.catalog import for_chip  # other targets need not load it

    return for_chip(patterns, target.chip)


def own_rules(target: Target) -> OwnRules | None:
    """The record of one run with the rules of a user's that `target` has; `None` if it has none."""
    if not any(map(is_users, target.rules)):
        return None
    from qdq_passes.lowering.own.rules import OwnRules  # other runs need not load it

    return OwnRules(target, lowering_patterns(target))


def legalize(module: ModuleOp, target: Target, journal: Journal | None, own: OwnRules | None) -> None:
    """Lower every quantized and fused op, or raise `LoweringError` with each op that stands in the way."""
    if own is not None:
        own.replace_matches(module)
    convert_remaining(module, target, journal, own)
    if own is not None:
        own.warn_of_errors()


def convert_remaining(module: ModuleOp, target: Target, journal: Journal | None, own: OwnRules | None) -> None:
    """As `legalize`, once users' patterns have had their turn."""
    grouping_reasons = {}
    if journal is not None:
        grouping_reasons, journal.grouping_reasons = journal.grouping_reasons, {}
    reasons = grouping_reasons if own is None else own.with_own_reasons(grouping_reasons)
    faults = [] if target.has_float else float_ops(module, reasons)
    build = ConversionBuilder(module, not target.has_float, target.channels_last, target.chip)
    recorder = None if journal is None else Recorder(module, journal, grouping_reasons, build)
    why_illegal = None if target.has_float else partial(why_replacement_is_illegal, target)
    if own is None:
        faults += Conversion(RuleSet(lowering_patterns(target)), is_plain, build, recorder, why_illegal).run(module)
    else:
        from qdq_passes.lowering.own.conversion import convert_with_own, in_source_terms

        faults = in_source_terms(faults + convert_with_own(module, own, build, recorder, why_illegal))
        if journal is not None:
            journal.passed_over += own.passed_over()
    if faults:
        raise LoweringError(faults)


def fit_to_back_end(module: ModuleOp, target: Target, journal: Journal | None = None) -> bool:
    """Apply the target's workarounds to plain StableHLO, and return whether any did something.

    Raises `LoweringError` for the ops that the target still cannot run.
    """
    changed = bool(target.workarounds) and apply_patterns(module, target.workarounds, journal)
    refuse_wide_integers(module, target)
    if target.why_illegal is not None:
        reasons = ((op, target.why_illegal(op)) for op in walk(module))
        faults = [(op, f"is not legal for {target.name}: {why}") for op, why in reasons if why]
        if faults:
            raise LoweringError(faults)
    return changed


def translate(module: ModuleOp, target: Target) -> None:
    if target.translate is not None:
        target.translate(module)
