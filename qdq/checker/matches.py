"""Checking what a user's pattern made, against all the ops that it stands for.

Those are the ops between the values that the replacement reads and the root. Any other operand of theirs is a free
input, so a pattern that ignores one fails. A pattern may also rely on a producer that it leaves in place, such as a
ReLU. So after a failure the producers are added, until the pattern makes the same of the copy as of the program.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from qdq.checker import inputs
from qdq.checker.contract import Side
from qdq.checker.depth import depth_of
from qdq.checker.oracle import Leeway
from qdq.checker.unit_check import UnitChecker
from qdq.checker.units import Unit, cut_out
from qdq.checker.verdicts import Counterexample, Verdict
from qdq.frontends.loading import load
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.interpreter.elements import widen
from qdq_dialect.ir import Op, Value, captured_by, clone, erase, insert, producer, replace_uses, types_of, walk
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_passes.lowering.own.replacements import Match, ReplacedOp
from qdq_passes.lowering.own.rules import OwnRules
from qdq_passes.pipelines.group import Group
from qdq_passes.transforms.cleanup import remove_dead_ops

_MOST_PRODUCERS_UP = 16
"""A pattern that declines on every copy, say since it looks at users, would have the whole program added."""


def check_match(match: Match, own: OwnRules, checker: UnitChecker, seed: Sequence[int]) -> Verdict:
    inside = _between(match)
    unit = _cut_out(match, inside)
    verdict = _check(match, unit, checker, seed)
    wider = None if verdict.counterexample is None else _with_context(match, own, unit)
    if verdict.counterexample is None or wider is None:
        return verdict
    in_context = _check(match, wider, checker.with_floats(), seed)
    if in_context.status == "proved" or in_context.counterexample is not None:
        return in_context
    # Random inputs may miss a rare fault, so the counterexample stands unless the producers keep away from it.
    is_excused = in_context.status == "sampled" and _is_never_produced(verdict.counterexample, unit, wider, checker)
    return in_context if is_excused else verdict


def _check(match: Match, unit: Unit, checker: UnitChecker, seed: Sequence[int]) -> Verdict:
    """Hold the replacement to the source's own roundings, or else to leaving some out, as one layer does."""
    others = [op for op in unit.above if not all(map(is_constant, op.outputs))]
    steps = _slack_of_layers(unit.module) if others and not checker.target.has_float else 0

    def check(leeway: Leeway) -> Verdict:
        return checker.check(unit, _with_replacement(match, unit), seed, leeway, steps)

    verdict, remark = check(Leeway.NONE), ""
    if verdict.status == "skipped" or not others:
        return verdict
    roundings, products = depth_of(unit.module.main)
    if verdict.counterexample is not None and roundings > 1:
        verdict = check(Leeway.FEWER_ROUNDINGS)
        if verdict.status != "failed":
            remark = ", with fewer roundings than the source"
        elif check(Leeway.NO_SATURATION).status != "failed":
            remark = ": it may leave out the rounding of an inner value, but must clamp that to the range of its type"
    if verdict.status != "failed" and products > 1:  # bounds grow with each sum, until they may hold anything
        compared = checker.compare(unit, _with_replacement(match, unit), seed)
        verdict = compared if compared.status == "failed" else verdict
    names = ", ".join(op.mnemonic for op in others)
    detail, newline, rest = verdict.detail.partition("\n")
    return replace(verdict, detail=f"{detail} ({match.pattern.name}, together with {names}){remark}{newline}{rest}")


def _slack_of_layers(module: ModuleOp) -> int:
    """By how many steps the contract lets our own integer-only lowering of these ops be off."""
    grouped = load(module)
    Group(integer_only=True).run(grouped)
    return max(getattr(op, "SLACK_STEPS", 0) for op in walk(grouped))


def _between(match: Match) -> set[Op]:
    """The ops above the root that depend on a value that the replacement reads, or on constants alone.

    What an earlier pattern took is not among them: its result is a free input, so a pattern cannot look through it.
    """
    read, varying, inside = set(match.reads), set[Value](), set[Op]()
    reached = set(read)
    for op in _above([match.root], lambda value: value not in read):
        operands = _operands(op)
        is_opaque = op.has_effects or isinstance(op, ReplacedOp)
        if is_opaque or any(x in varying or x in read or producer(x) is None for x in operands):
            varying.update(op.outputs)
        if not reached.isdisjoint(operands):
            reached.update(op.outputs)
        if not is_opaque and (op.outputs[0] in reached or op.outputs[0] not in varying):
            inside.add(op)
    return inside


def _above(roots: Sequence[Op], goes_through: Callable[[Value], bool]) -> Iterator[Op]:
    """`roots` and the producers of the values that `goes_through`, each after its own producers."""
    seen: set[Op] = set()
    pending = [(op, False) for op in roots]
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            yield op
        elif op not in seen:
            seen.add(op)
            pending.append((op, True))
            sources = map(producer, filter(goes_through, reversed(_operands(op))))
            pending += ((source, False) for source in sources if source is not None)


def _operands(op: Op) -> list[Value]:
    return [*op.inputs, *captured_by(op)]


def _cut_out(match: Match, inside: Container[Op]) -> Unit:
    ends = [match.root, *(op for op in map(producer, match.reads) if op is not None and op in inside)]
    ops = _above(ends, lambda value: producer(value) in inside)
    return cut_out(match.root, [op for op in ops if op is not match.root], match.reads)


def _with_replacement(match: Match, unit: Unit) -> ModuleOp:
    """A copy of the unit with the very replacement that the program gets."""
    copies: dict[Value, Value] = {}
    module = clone(unit.module, copies)
    root = producer(copies[unit.copies[match.root.outputs[0]]])
    assert isinstance(module, ModuleOp) and root is not None
    replaced = match.as_op([copies[unit.copies[value]] for value in match.reads])
    insert(replaced, module.main.block, root)
    for old, new in zip(root.outputs, replaced.outputs, strict=True):
        replace_uses(old, new)
    erase(root)
    remove_dead_ops(module)
    return module


def _with_context(match: Match, own: OwnRules, unit: Unit) -> Unit | None:
    """The least unit around `unit` that the pattern treats as it treats the program, if that is a larger one."""
    inside, wider = set(unit.above), unit
    for _ in range(_MOST_PRODUCERS_UP + 1):
        root = producer(wider.copies[match.root.outputs[0]])
        assert root is not None
        again = own.match_again(match.pattern, root)
        if (
            again is not None
            and again.reads == [wider.copies[x] for x in match.reads]
            and _spell(again) == _spell(match)
        ):
            return None if wider is unit else wider
        producers = {op for op in map(producer, wider.sources) if op is not None}
        producers = {op for op in producers if not (op.has_effects or isinstance(op, ReplacedOp))}
        if not producers:
            break
        inside |= producers
        wider = _cut_out(match, inside)
    return None


def _spell(match: Match) -> list[object]:
    return [(op.name, op.properties, types_of(op.outputs)) for op in match.body.walk() if isinstance(op, Op)]


def _is_never_produced(found: Counterexample, unit: Unit, wider: Unit, checker: UnitChecker) -> bool:
    """Whether a value of `found`, an input of `unit`, lies outside all that its producer in `wider` is seen to give."""
    made = {
        wider.copies[x]: given for x, given in zip(unit.sources, found.arguments, strict=True) if x not in wider.sources
    }
    least: dict[Value, float] = {}
    greatest: dict[Value, float] = {}

    def observe(value: Value, array: Array) -> None:
        if value in made and array.size:
            least[value] = min(least.get(value, np.inf), float(widen(array).min()))
            greatest[value] = max(greatest.get(value, -np.inf), float(widen(array).max()))

    source, rng = Side(wider.module, "main"), np.random.default_rng(0)
    domains = inputs.domains_of(source.function, checker.example(wider))
    size = max((domain.example.size for domain in domains), default=0) or 1
    interpreter = Interpreter(wider.module)
    for arguments in (*inputs.corner_inputs(domains, size, rng), *inputs.random_inputs(domains, size, rng)):
        interpreter.run("main", arguments, observe)
    for value in least:
        given = widen(made[value][found.index] if found.is_pointwise else made[value])
        if given.min() < least[value] or given.max() > greatest[value]:
            return True
    return False
