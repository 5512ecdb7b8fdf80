"""Lowering one unit of a program, and giving the verdict on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from qdq.checker import inputs
from qdq.checker.chips import allowance_for
from qdq.checker.comparing import differences
from qdq.checker.contract import ContractCheck, Side
from qdq.checker.depth import is_bounded, keeps_order
from qdq.checker.dynamic_sizes import working_example
from qdq.checker.oracle import Leeway
from qdq.checker.units import Unit, sink_constants
from qdq.checker.verdicts import Verdict
from qdq.checker.wrapping import with_wrapping_converts
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import RunError
from qdq_dialect.interpreter.custom_calls import BadReferenceError
from qdq_dialect.ir import Value, ops_of, replace_uses, type_of, walk
from qdq_dialect.verifier import verify
from qdq_passes.pipelines.legalize import convert_remaining, fit_to_back_end, lowering_patterns, translate
from qdq_passes.pipelines.notes import remove_notes
from qdq_passes.rewriting import Builder, Target
from qdq_passes.rewriting.journal import Journal
from qdq_passes.transforms.kernel_layers import has_kernel_layers

if TYPE_CHECKING:
    from qdq_passes.lowering.own.rules import OwnRules

_MOST_ELEMENTS = 1 << 26
"""The oracle holds a dozen arrays of doubles for each tensor."""
_COMPARED_ELEMENTS, _LEAST_COMPARED, _MOST_COMPARED = 1 << 16, 4, 32
WITH_KERNELS = "with native kernels"
_UNCLAMPED = " where a convert from float does not saturate, so clamp before it"


@dataclass(frozen=True)
class UnitChecker:
    target: Target
    own: OwnRules | None
    examples: Callable[[], dict[Value, Array]]
    """For each value of the program, an array of a shape that it can have."""
    min_sqnr: float
    backend: str = "numpy"
    """For the lowerings that have a layer for a kernel."""

    def with_floats(self) -> UnitChecker:
        return replace(self, target=replace(self.target, has_float=True, chip=None, translate=None))

    def check(
        self, unit: Unit, lowered: ModuleOp, seed: Sequence[int], leeway: Leeway = Leeway.NONE, steps: int = 0
    ) -> Verdict:
        """Lower `lowered`, which stands for `unit`, and hold it to the contract."""
        steps = max(steps, 0 if self.target.has_float else getattr(unit.op, "SLACK_STEPS", 0))
        chip, stated_steps = allowance_for(unit.op, self.target)
        steps = max(steps, stated_steps)

        def judge(source: Side, other: Side, example: Sequence[Array], rng: np.random.Generator) -> Verdict:
            if not keeps_order(source.function, other.function):
                return compare(unit.op.name, source, other, usual_inputs(source, example, rng), self.min_sqnr)

            def on(side: Side) -> Verdict:
                finding = ContractCheck(source, side, example, steps=steps, leeway=leeway, chip=chip).run(deepcopy(rng))
                return Verdict(unit.op.name, unit.op.location, *finding)

            is_own = self.own is not None and other.backend == "numpy"
            wrapping = with_wrapping_converts(source.module, other.module) if is_own else None
            verdict = on(other if wrapping is None else Side(wrapping, other.name))
            if wrapping is None or verdict.counterexample is None:
                return verdict
            saturating = on(other)
            return saturating if saturating.counterexample else replace(verdict, detail=verdict.detail + _UNCLAMPED)

        return self._verdict(unit, lowered, seed, judge)

    def compare(self, unit: Unit, lowered: ModuleOp, seed: Sequence[int]) -> Verdict:
        """As `check`, by the SQNR alone."""

        def judge(source: Side, other: Side, example: Sequence[Array], rng: np.random.Generator) -> Verdict:
            return compare(unit.op.name, source, other, usual_inputs(source, example, rng), self.min_sqnr)

        return self._verdict(unit, lowered, seed, judge)

    def example(self, unit: Unit) -> list[Array]:
        """Arguments on which the unit runs. Raises the reason if it cannot be checked."""
        types = [v.type for op in walk(unit.module) for v in op.inputs + op.outputs if isinstance(v.type, TensorType)]
        size = max((type.size for type in types), default=0)
        if size > _MOST_ELEMENTS:
            raise Error(f"a tensor of {size:,} elements is over the checker's limit of {_MOST_ELEMENTS:,}")
        seen = [] if all(type.is_static for type in types) else [self.examples().get(x) for x in unit.sources]
        example = working_example(unit.module, "main", [x for x in seen if x is not None] if seen else None)
        if not is_bounded(unit.module.main):
            raise Error("the contract says nothing of its types or its region")
        return example

    def _verdict(
        self,
        unit: Unit,
        lowered: ModuleOp,
        seed: Sequence[int],
        judge: Callable[[Side, Side, Sequence[Array], np.random.Generator], Verdict],
    ) -> Verdict:
        name, location = unit.op.name, unit.op.location
        try:
            self._lower(unit, lowered)
        except Error as error:
            why = error.message.removeprefix(name).strip()
            return Verdict(name, location, "failed", f"has no valid lowering: {why}")
        source = Side(unit.module, "main")
        sink_constants(source.function)
        try:
            example = self.example(unit)
        except BadReferenceError:
            raise
        except Error as error:
            return Verdict(name, location, "skipped", f"because {error.message}")
        try:
            other = Side(lowered, "main", self.backend if has_kernel_layers(lowered) else "numpy")
            if other.backend != "numpy":
                _fix_sizes(lowered.main, inputs.domains_of(source.function, example))
            return naming_kernels(judge(source, other, example, np.random.default_rng(seed)), other)
        except RunError as error:
            return Verdict(name, location, "failed", f"is lowered to a program that does not run: {error.message}")

    def _lower(self, unit: Unit, module: ModuleOp) -> None:
        """Users' patterns have been asked in the whole program, and out of it they might answer otherwise."""
        own, journal = self.own, None
        if own is not None:
            settled = ops_of(module.main.block)[:-1] if unit.op in own.answers else []
            own, journal = own.for_copy(self.target, lowering_patterns(self.target), settled), Journal()
        remove_notes(module)
        convert_remaining(module, self.target, None, own)
        fit_to_back_end(module, self.target, journal)
        if own is not None and journal is not None:
            own.note_workarounds(journal)
        translate(module, self.target)
        verify(module)


def _fix_sizes(function: FuncOp, domains: Sequence[inputs.Domain]) -> None:
    """Read constants for the arguments that hold sizes, since a compiler must know those."""
    build = Builder(ops_of(function.block)[0])
    for argument, domain in zip(function.block.args, domains, strict=True):
        if domain.is_fixed:
            replace_uses(argument, build.constant(domain.example, type_of(argument).stored).value)


def naming_kernels(verdict: Verdict, lowered: Side) -> Verdict:
    """`verdict`, which says so if it is on kernels."""
    if lowered.backend == "numpy":
        return verdict
    first, *others = verdict.detail.split("\n")
    return replace(verdict, detail="\n".join([f"{first}, {WITH_KERNELS}", *others]))


def usual_inputs(source: Side, example: Sequence[Array], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Random inputs of a usual size. Plain integers are 0 or 1, which suits both masks and indices."""
    domains = inputs.domains_of(source.function, example, indices=(0, 1))
    count = min(max(_COMPARED_ELEMENTS // max(1, sum(x.size for x in example)), _LEAST_COMPARED), _MOST_COMPARED)
    for index in range(count if domains else 1):
        yield [domain.random(rng, 1 / (1 + index % 2)) for domain in domains]


def compare(title: str, source: Side, lowered: Side, samples: Iterable[list[Array]], min_sqnr: float) -> Verdict:
    """The verdict on a function that the contract does not bind element by element, by its SQNR."""
    found = differences(source, lowered, samples)
    sqnr = min((difference.sqnr for difference in found.values()), default=np.inf)
    lines = "".join(f"\n  {name}: {difference}" for name, difference in found.items())
    location = source.function.location
    if not sqnr >= min_sqnr:
        return Verdict(title, location, "failed", f"has an SQNR of {sqnr:.1f} dB, below {min_sqnr:g}{lines}", sqnr=sqnr)
    return Verdict(title, location, "compared", f"as a whole, since it rounds more than once{lines}", sqnr=sqnr)
