"""What came of each of a user's rules: whether it fired, and if not, why."""

from collections.abc import Sequence

from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op
from qdq_passes.rewriting import Benefit, Lowering, Target
from qdq_passes.rewriting.journal import Decision, Journal, Reasons
from qdq_passes.rewriting.patterns import AnyLowering, AnyRule, RuleSet, is_users


class RuleUsage:
    """The record of one run, from which the checker names the rules that it could not judge."""

    def __init__(self, target: Target, patterns: Sequence[AnyLowering]) -> None:
        self.target, self.patterns = target, patterns
        self.fired: set[int] = set()
        """The `id` of each rule that has taken an op."""
        self.first_declined: dict[str, str] = {}
        """By the name of a rule: the place, the op and the reason."""
        self.first_outranked: dict[int, str] = {}
        """By the `id` of a pattern: the op that another took before it was asked."""
        self.unchecked: dict[str, str] = {}
        """By the name of a rule: the first place where the checker cannot hold it to the source, and why."""
        self._rules = RuleSet(patterns)

    def note(self, op: Op | Decision, rule: AnyRule | None, declined: Reasons) -> None:
        """Record that `rule`, or none, took `op`."""
        if rule is not None:
            self.fired.add(id(rule))
        if isinstance(rule, Lowering) and isinstance(op, Op) and rule.form is not None:
            for other in self._rules.for_root(type(op)):
                if is_users(other) and id(other) not in self.first_outranked:
                    self.first_outranked[id(other)] = f"{rule.name} took {op.name} at {op.location.place} first"
        for name, why in declined:
            if name not in self.first_declined:
                what = op.op if isinstance(op, Decision) else op.name
                self.first_declined[name] = f"it declined {what} at {op.location.place}: {why}"

    def note_layer(self, op: Op, rule: AnyRule | None, declined: Reasons, made: Op | None) -> None:
        """As `note`, for a grouping rule. Only a fused op keeps the source's ops, to be checked against."""
        self.note(op, rule, declined)
        if rule is not None and is_users(rule) and not isinstance(made, FusedOp):
            self.unchecked.setdefault(rule.name, f"{op.location.place}: it made no fused op of {op.name}")

    def note_workarounds(self, journal: Journal) -> None:
        by_name = {workaround.name: workaround for workaround in self.target.workarounds}
        for decision in journal.rewrites.values():
            self.note(decision, by_name.get(decision.pattern or ""), decision.declined)

    def never_fired(self) -> dict[str, str]:
        """The name of each of the user's rules that has taken no op, with the first reason."""
        idle = [rule for rule in self.target.rules if is_users(rule) and id(rule) not in self.fired]
        return {
            rule.name: self.first_declined.get(rule.name) or self.first_outranked.get(id(rule)) or _never_asked(rule)
            for rule in idle
        }


def _never_asked(rule: AnyRule) -> str:
    roots = rule.root if isinstance(rule.root, tuple) else (rule.root,)
    names = " or ".join(getattr(root, "name", root.__name__) for root in roots)
    hint = f"; only a benefit above {Benefit.INTEGER:d} is asked about float ops, and before grouping"
    is_late = isinstance(rule, Lowering) and rule.benefit <= Benefit.INTEGER
    return f"no {names} was left for it{hint if is_late else ''}"
