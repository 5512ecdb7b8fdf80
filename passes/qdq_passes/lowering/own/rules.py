"""Asks users' patterns about the ops of a program, and puts a `qdq.replaced` in the place of each match."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.core.location import Location
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, blocks_of, erase, insert, ops_of, producer, replace_uses, users, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.effects import Effects
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.lowering.integer_only import why_floats_cannot_pass
from qdq_passes.lowering.own.aside import AsideBuilder, rewrite_aside
from qdq_passes.lowering.own.replacements import Match, ReplacedOp
from qdq_passes.lowering.own.usage import RuleUsage
from qdq_passes.rewriting import Benefit, Declined, Target
from qdq_passes.rewriting.conversion import is_plain
from qdq_passes.rewriting.journal import Decision, Reasons
from qdq_passes.rewriting.patterns import AnyLowering, is_users
from qdq_passes.transforms.qdq_to_quantized_op import quantized_form

Answers = dict[tuple[type[Op], int], tuple[str, str]]
"""The name and the reason of each pattern that declined an op, by the class that the op had and the pattern's `id`."""
Eligible = Callable[[Op, AnyLowering], bool]
Ask = Callable[[Op], Match | None]


class OwnRules(RuleUsage):
    """Asks the patterns that a user gave, for one run. `patterns` are all of the target's, ours among them."""

    def __init__(self, target: Target, patterns: Sequence[AnyLowering]) -> None:
        super().__init__(target, patterns)
        self.on_match: Callable[[Match], None] | None = None
        """Is shown each match while the ops that it replaces are still in the program."""
        self.answers: dict[Op, Answers] = {}
        """The ops that have had their turn. No pattern of a user's is asked twice about one."""
        self._raised: dict[str, tuple[AnyLowering, str, Location]] = {}

    def for_copy(self, target: Target, patterns: Sequence[AnyLowering], settled: Sequence[Op]) -> OwnRules:
        """For lowering copies of some ops, of which those that are `settled` have had their turn in the program."""
        copy = OwnRules(target, patterns)
        copy.fired, copy.first_declined, copy.answers = self.fired, self.first_declined, {op: {} for op in settled}
        copy.first_outranked = self.first_outranked
        return copy

    def replace_matches(self, module: ModuleOp, is_eligible: Eligible | None = None) -> None:
        """Put a `qdq.replaced` in the place of each op that a user's pattern takes, and erase those that it covers."""
        self._sweep(module, lambda op: self._ask(op, op, self.answers.setdefault(op, {}), is_eligible, ()))

    def replace_single_ops(self, module: ModuleOp, is_eligible: Eligible) -> None:
        """As `replace_matches`, for each op in QDQ form. A pattern is shown the quantized op that it stands for."""
        if any(pattern.takes_qdq_form for pattern in self.patterns):
            self._sweep(module, lambda op: self._ask_as_quantized(op, is_eligible))

    def _sweep(self, module: ModuleOp, ask: Ask) -> None:
        positions, effects = {op: index for index, op in enumerate(walk(module))}, Effects(module)
        matches: list[Match] = []
        gone: dict[Op, Match] = {}
        read: set[Value] = set()
        pending = ops_of(module.block)
        while pending:  # from last to first, so that a match of several ops is met at its end
            op = pending.pop()
            match = _covering(op, gone) if read.isdisjoint(op.outputs) else None
            if match is not None and effects.is_pure(op):
                match.covered.append(op)
            elif (match := self._take(op, ask, positions)) is not None:
                matches.append(match)
                read.update(match.reads)
            else:
                pending += (inner for block in blocks_of(op) if _holds_layers(op) for inner in ops_of(block))
                continue
            gone |= dict.fromkeys(walk(op), match)
        _commit(matches)

    def match_again(self, pattern: AnyLowering, op: Op) -> Match | None:
        """What `pattern` makes of `op`, which is a copy out of its context. Nothing is recorded."""
        fresh = OwnRules(self.target, [p for p in self.patterns if p is pattern or not is_users(p)])
        try:
            return fresh._ask(op, op, {}, None, ()) or fresh._ask_as_quantized(op, lambda *_: True)
        except Exception:  # such as from reading a producer that the copy lacks
            return None

    def with_own_reasons(self, reasons: Mapping[Op, Reasons]) -> dict[Op, Reasons]:
        """`reasons`, each after those for which users' patterns declined the op."""
        own = {op: (*answers.values(), *reasons.get(op, ())) for op, answers in self.answers.items()}
        return {**reasons, **own}

    def passed_over(self) -> list[Decision]:
        """The ops that a user's pattern declined, and that the conversion driver did not come to."""
        declined = ((op, tuple(answers.values())) for op, answers in self.answers.items() if answers)
        return [Decision(op.name, op.location, None, reasons, form="") for op, reasons in declined]

    def warn_of_errors(self) -> None:
        """Warn of each pattern that has taken no op, and raised on one."""
        for name, (pattern, why, location) in self._raised.items():
            if id(pattern) not in self.fired:
                warnings.warn(QdqWarning(f"pattern {name} never fired, and {why}", location), stacklevel=2)

    def _take(self, op: Op, ask: Ask, positions: dict[Op, int]) -> Match | None:
        if not op.outputs or isinstance(op, ReplacedOp):
            return None
        match = ask(op)
        if match is None:
            return None
        if not all(_is_defined_at(value, op, positions) for value in match.reads):
            message = f"pattern {match.pattern.name} uses a value that is not defined above its root"
            raise Error(f"{message}; the root must be the last of the ops that it matches", op.location)
        self.note(op, match.pattern, ())
        if self.on_match is not None:
            self.on_match(match)
        self.answers.pop(op, None)
        return match

    def _ask_as_quantized(self, op: Op, is_eligible: Eligible) -> Match | None:
        """The match of the first pattern that `takes_qdq_form` to take the op that the quantize `op` ends."""
        source = producer(op.operand) if isinstance(op, hlo.UniformQuantizeOp) else None
        if not isinstance(source, hlo.ElementwiseOp):
            return None
        for pattern in self._rules.for_root(type(source)):
            if pattern.takes_qdq_form and is_eligible(op, pattern):
                outcome = self._try_as_quantized(op, source, pattern)
                if isinstance(outcome, Match):
                    self.answers.pop(source, None)
                    return outcome
                answer = self.answers.setdefault(source, {})[type(source), id(pattern)] = pattern.name, outcome.reason
                self.note(source, None, (answer,))
        return None

    def _try_as_quantized(self, quantize: Op, source: Op, pattern: AnyLowering) -> Match | Declined:
        operands = _quantized_operands(source)
        if isinstance(operands, Declined):
            return operands
        build = self._builder(quantize)
        try:
            outcome = self._try(quantize, build.like(source, operands, [quantize.output.type]), pattern)
        finally:
            build.discard()
        return self._unless_in_float(outcome) if isinstance(outcome, Match) else outcome

    def _ask(self, root: Op, op: Op, answers: Answers, is_eligible: Eligible | None, declined: Reasons) -> Match | None:
        """The match of a user's pattern, if one is the first to take `op`, which is `root` or stands for it."""
        plain = is_plain(op)
        if plain and not _is_offered(op):
            return None
        for pattern in self._rules.for_root(type(op)):
            takes_floats = is_users(pattern) and pattern.benefit > Benefit.INTEGER and not pattern.takes_qdq_form
            if plain and not takes_floats:
                continue
            if is_eligible is not None and not is_eligible(op, pattern):
                return None
            if is_users(pattern):
                key = type(op), id(pattern)
                if key not in answers:
                    outcome = self._try_on_plain(op, pattern) if plain else self._try(root, op, pattern)
                    if isinstance(outcome, Match) and (plain or is_eligible is not None):
                        outcome = self._unless_in_float(outcome)
                    if isinstance(outcome, Match):
                        outcome.declined = declined
                        return outcome
                    answers[key] = pattern.name, outcome.reason
                    self.note(root, None, (answers[key],))
                declined += (answers[key],)
                continue
            found = pattern.match(op)
            if isinstance(found, Declined):
                declined += ((pattern.name, found.reason),)
                continue
            if pattern.form is not None:
                return None
            # It only respells the op, as a dot becomes a `qdq.contract`, and a user's pattern may have that root.
            build = self._builder(op)
            try:
                pattern.rewrite(op, found, build)
                return self._ask(root, build.created[-1], answers, is_eligible, declined)
            finally:
                build.discard()
        return None

    def _try(self, root: Op, op: Op, pattern: AnyLowering) -> Match | Declined:
        found = pattern.match(op)
        if isinstance(found, Declined):
            return found
        build = self._builder(op)
        try:
            return rewrite_aside(root, op, pattern, found, build)
        except Exception:
            build.discard()
            raise

    def _try_on_plain(self, op: Op, pattern: AnyLowering) -> Match | Declined:
        """A pattern for quantized ops may take their types for granted, so here an exception only declines."""
        try:
            return self._try(op, op, pattern)
        except Exception as error:
            message = error.message if isinstance(error, Error) else error
            why = f"on an op without quantized types it raised {type(error).__name__}: {message}"
            self._raised.setdefault(pattern.name, (pattern, why, op.location))
            return Declined(why)

    def _unless_in_float(self, match: Match) -> Match | Declined:
        """Where grouping could still do without floats, a match that is sure to be refused gives way."""
        why = None if self.target.has_float else why_floats_cannot_pass(match.reads, match.root.outputs)
        return Declined(f"its replacement {why}") if why else match

    def _builder(self, op: Op) -> AsideBuilder:
        return AsideBuilder(op, not self.target.has_float, self.target.channels_last, self.target.chip)


def _is_offered(op: Op) -> bool:
    """Whether an op without quantized types may be part of a layer. Arithmetic on indices and masks is not."""
    return isinstance(op, Contraction) or any(is_float(x, least_bits=0) for x in op.inputs + op.outputs)


def _quantized_operands(op: Op) -> list[Value] | Declined:
    """What the elementwise `op` would take if it and the quantize after it were one quantized op."""
    if op.attributes:  # a replacement gets only those of its root
        return Declined("the op in QDQ form has attributes, which would be lost")
    form = quantized_form(op)
    return form if isinstance(form, Declined) else [dequantized(x) or x for x in op.inputs]


def _holds_layers(op: Op) -> bool:
    """Whether the ops inside stand by themselves. The body of a reduction is read by the patterns for that."""
    if op.name.startswith("stablehlo."):
        return isinstance(op, CONTROL_FLOW)
    return not isinstance(op, FusedOp)


def _covering(op: Op, gone: dict[Op, Match]) -> Match | None:
    """The match that takes the place of a user of `op`, if it has users and they are all gone."""
    readers = [user for result in op.outputs for user in users(result)]
    return gone[readers[0]] if readers and all(user in gone for user in readers) else None


def _is_defined_at(value: Value, root: Op, positions: dict[Op, int]) -> bool:
    source = producer(value)
    if source is None:
        return value.owner.is_ancestor(root)
    is_above = positions.get(source, len(positions)) < positions[root] and not source.is_ancestor(root)
    return is_above and source.parent is not None and source.parent.is_ancestor(root)


def _commit(matches: Sequence[Match]) -> None:
    # Each is in place before any use moves, since one may read the root of another.
    replaced = [match.as_op(match.reads) for match in matches]
    for match, op in zip(matches, replaced, strict=True):
        assert match.root.parent is not None
        insert(op, match.root.parent, match.root)
    for match, op in zip(matches, replaced, strict=True):
        for old, new in zip(match.root.outputs, op.outputs, strict=True):
            replace_uses(old, new)
    for match in matches:
        for gone in (match.root, *match.covered):
            erase(gone)
