"""The conversion driver's run, after users' patterns have had their turn."""

from typing import Any

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op
from qdq_passes.lowering.own.aside import verify_made
from qdq_passes.lowering.own.explaining import completed_notes
from qdq_passes.lowering.own.replacements import PutInPlace, ReplacedOp
from qdq_passes.lowering.own.rules import Answers, OwnRules
from qdq_passes.lowering.recording import Recorder
from qdq_passes.rewriting import ConversionBuilder, Declined, Lowering
from qdq_passes.rewriting.conversion import Conversion, Faults, ReplacementCheck, is_plain
from qdq_passes.rewriting.journal import Reasons
from qdq_passes.rewriting.patterns import AnyLowering, Replacement, RuleSet, is_users


def convert_with_own(
    module: ModuleOp,
    own: OwnRules,
    build: ConversionBuilder,
    recorder: Recorder | None,
    why_illegal: ReplacementCheck | None,
) -> Faults:
    """Put each replacement in place, and lower all other ops."""

    def observe(op: Op, pattern: AnyLowering, declined: Reasons) -> None:
        if recorder is not None and isinstance(op, ReplacedOp):
            recorder(op.match.root, pattern, declined, op.match.source_ops)
        elif recorder is not None:
            recorder(op, pattern, declined)

    return Conversion(_RemainingRules(own), is_plain, build, observe, why_illegal).run(module)


def in_source_terms(faults: Faults) -> Faults:
    """With the root of each match in the place of the op that held its replacement."""
    return [(op.match.root if isinstance(op, ReplacedOp) else op, why) for op, why in faults]


class _Noted(Lowering[Op, Any]):
    """A user's pattern, whose floats and sums are noted even if it does without our helpers."""

    def __init__(self, pattern: AnyLowering) -> None:
        self._pattern, self.name, self.form = pattern, pattern.name, pattern.form

    def rewrite(self, op: Op, found: Any, build: ConversionBuilder) -> Replacement:
        results = self._pattern.rewrite(op, found, build)
        verify_made(self._pattern, op, build.created)
        if build.notes is not None:
            build.notes[:] = completed_notes(build.notes, build.created)
        return results


class _RemainingRules(RuleSet[AnyLowering]):
    """Users' patterns are still asked about the ops in the body of a reduction, and about those that patterns make."""

    def __init__(self, own: OwnRules) -> None:
        super().__init__(own.patterns)
        self._own = own
        self._respelled: Answers | None = None
        """The answers for the last op, if the next one only respells it."""

    def choose(self, op: Op, subject: object = None) -> tuple[AnyLowering | None, Any, Reasons]:
        if isinstance(op, ReplacedOp):
            return PutInPlace(op.match), None, op.match.declined
        answers, self._respelled = self._own.answers.pop(op, self._respelled), None
        declined: Reasons = ()
        for pattern in self.for_root(type(op)):
            if answers is not None and is_users(pattern):
                answer = answers.get((type(op), id(pattern)))
                if answer is not None:
                    declined += (answer,)
                continue
            found = pattern.match(op)
            if not isinstance(found, Declined):
                self._respelled = answers if pattern.form is None else None
                self._own.note(op, pattern, declined)
                return _Noted(pattern) if is_users(pattern) else pattern, found, declined
            declined += ((pattern.name, found.reason),)
        return None, None, declined
