"""`qdq.check`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from qdq.checker import inputs
from qdq.checker.comparing import differences
from qdq.checker.contract import ContractCheck, Side
from qdq.checker.depth import is_bounded, keeps_order, rounds_once
from qdq.checker.dynamic_sizes import observed_examples, working_example
from qdq.checker.units import Unit, cut_out, sink_constants, units_of
from qdq.checker.verdicts import Verdict, Verdicts
from qdq.frontends.loading import ProgramLike, load, load_program
from qdq.io.program import Program
from qdq.io.samples import Samples, SamplesLike
from qdq_dialect.builtin.types import DYNAMIC, TensorType, TupleType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import RunError, UnsupportedError
from qdq_dialect.ir import Value, walk
from qdq_dialect.verifier import verify
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.conversion import storage_type
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.targets.names import PORTABLE
from qdq_passes.transforms.inline import Inline

DEFAULT_MIN_SQNR = 10.0
"""Ties alone leave far more than this, and a result that has little to do with the right one has less."""
_MOST_ELEMENTS = 1 << 26
"""The oracle holds a dozen arrays of doubles for each tensor."""
_COMPARED_ELEMENTS, _LEAST_COMPARED, _MOST_COMPARED = 1 << 16, 4, 32


@np.errstate(all="ignore")  # infinities and NaNs are among the inputs
def check(
    program: ProgramLike,
    lowered: ProgramLike | None = None,
    *,
    target: str | Target = PORTABLE,
    integer_only: bool = False,
    patterns: Sequence[AnyRule] = (),
    samples: SamplesLike = None,
    min_sqnr: float = DEFAULT_MIN_SQNR,
    seed: int = 0,
    progress: bool = False,
) -> Verdicts:
    """Hold a lowering of `program` to the numerical contract.

    Args:
        lowered: Any compiler's output, whose functions are compared whole. Without it, each quantized op or layer is
            lowered by itself, with `target`, `integer_only` and your own `patterns`, as `qdq.lower` takes them.
        samples: Inputs of `@main` to compare `lowered` on, in place of random ones.
        min_sqnr: The least SQNR, in dB, of a function that rounds more than once.
        progress: Show a bar on standard error.
    """
    if lowered is not None:
        if (target, integer_only, tuple(patterns)) != (PORTABLE, False, ()):
            raise Error("a target, integer-only and patterns are for our own lowering, not for one that is given")
        return Verdicts(list(_check_functions(load_program(program), load_program(lowered), samples, min_sqnr, seed)))
    if samples is not None:
        raise Error("samples are for comparing two programs; each op of one is checked on inputs made for it")
    options: dict[str, Any] = {"target": target, "integer_only": integer_only, "patterns": tuple(patterns)}
    lower, module = Lower(**options), load(program)
    lower.prepare(module)
    ops: Iterable[Any] = units_of(module)
    if progress:
        from tqdm import tqdm

        ops = tqdm(ops, "checking", leave=False, unit=" ops", disable=None, delay=0.5)
    legalize, examples = LegalizeQuantToMath(**options), cache(lambda: observed_examples(module))
    return Verdicts([_check_unit(cut_out(op), legalize, examples, [seed, i], min_sqnr) for i, op in enumerate(ops)])


def _check_unit(
    unit: Unit,
    legalize: LegalizeQuantToMath,
    examples: Callable[[], dict[Value, Array]],
    seed: Sequence[int],
    min_sqnr: float,
) -> Verdict:
    name, location = unit.op.name, unit.op.location
    lowered = load(unit.module)
    try:
        legalize.run(lowered)
        verify(lowered)
    except Error as error:
        return Verdict(name, location, "failed", f"has no valid lowering: {error.message.removeprefix(name).strip()}")
    source = Side(unit.module, "main")
    sink_constants(source.function)
    types = [v.type for op in walk(unit.module) for v in op.inputs + op.outputs if isinstance(v.type, TensorType)]
    try:
        size = max((type.size for type in types), default=0)
        if size > _MOST_ELEMENTS:
            raise Error(f"a tensor of {size:,} elements is over the checker's limit of {_MOST_ELEMENTS:,}")
        seen = [] if all(type.is_static for type in types) else [examples().get(value) for value in unit.sources]
        example = working_example(unit.module, "main", [x for x in seen if x is not None] if seen else None)
        if not is_bounded(source.function):
            raise Error("the contract says nothing of its types or its region")
    except Error as error:
        return Verdict(name, location, "skipped", f"because {error.message}")
    steps = 0 if legalize.resolved_target.has_float else getattr(unit.op, "SLACK_STEPS", 0)
    try:
        other, rng = Side(lowered, "main"), np.random.default_rng(seed)
        if keeps_order(source.function, other.function):
            return Verdict(name, location, *ContractCheck(source, other, example, steps=steps).run(rng))
        return _compare(name, source, other, _usual_inputs(source, example, rng), min_sqnr)
    except RunError as error:
        return Verdict(name, location, "failed", f"is lowered to a program that does not run: {error.message}")


def _check_functions(
    program: Program, lowered: Program, samples: SamplesLike, min_sqnr: float, seed: int
) -> Iterator[Verdict]:
    names = [name for name, f in program.module.functions.items() if f.is_public and not f.is_declaration]
    if not names:
        raise Error("the program has no public function to check")
    for module in (program.module, lowered.module):
        Inline().run(module)
    for name in names:
        source = Side(program.module, name)
        other = Side(
            lowered.module, name if name in lowered.module.functions or names[1:] else lowered.module.main.symbol
        )
        given = None if samples is None or source.function is not program.module.main else Samples(samples, program)
        title, location = f"@{name}", source.function.location
        if fault := _signature_fault(source, other):
            yield Verdict(title, location, "failed", fault)
            continue
        sink_constants(source.function)
        example = working_example(program.module, name, next(iter(given)) if given else None)
        rng = np.random.default_rng(seed)
        try:
            if rounds_once(source.function) and keeps_order(source.function, other.function):
                alike = (x for x in given or () if [a.shape for a in x] == [a.shape for a in example])
                yield Verdict(title, location, *ContractCheck(source, other, example, lenient=True).run(rng, alike))
            else:
                yield _compare(title, source, other, given or _usual_inputs(source, example, rng), min_sqnr)
        except UnsupportedError:
            raise
        except RunError as error:
            yield Verdict(title, error.location or location, "failed", f"does not run: {error.message}")


def _usual_inputs(source: Side, example: Sequence[Array], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Random inputs of a usual size. Plain integers are 0 or 1, which suits both masks and indices."""
    domains = inputs.domains_of(source.function, example, indices=(0, 1))
    count = min(max(_COMPARED_ELEMENTS // max(1, sum(x.size for x in example)), _LEAST_COMPARED), _MOST_COMPARED)
    for index in range(count if domains else 1):
        yield [domain.random(rng, 1 / (1 + index % 2)) for domain in domains]


def _compare(title: str, source: Side, lowered: Side, samples: Iterable[list[Array]], min_sqnr: float) -> Verdict:
    """The verdict on a function that the contract does not bind element by element, by its SQNR."""
    found = differences(source, lowered, samples)
    sqnr = min((difference.sqnr for difference in found.values()), default=np.inf)
    lines = "".join(f"\n  {name}: {difference}" for name, difference in found.items())
    location = source.function.location
    if not sqnr >= min_sqnr:
        return Verdict(title, location, "failed", f"has an SQNR of {sqnr:.1f} dB, below {min_sqnr:g}{lines}", sqnr=sqnr)
    return Verdict(title, location, "compared", f"as a whole, since it rounds more than once{lines}", sqnr=sqnr)


def _signature_fault(source: Side, lowered: Side) -> str | None:
    if lowered.name not in lowered.module.functions or lowered.function.is_declaration:
        return "is missing from the lowered program"
    before, after = source.function.signature, lowered.function.signature
    for what, old, new in (("argument", before.inputs, after.inputs), ("result", before.outputs, after.outputs)):
        if len(old) != len(new):
            return f"has {len(old)} {what}s, and its lowering {len(new)}"
        for index, (a, b) in enumerate(zip(old, new, strict=True)):
            if not _stores(a, b):
                return f"needs {storage_type(a)} as {what} {index} of its lowering, which has {b}"
    return None


def _stores(type: Type, lowered: Type) -> bool:
    """Whether `lowered` can stand for `type`. A quantized type becomes its storage type, of either sign."""
    if isinstance(type, TupleType) and isinstance(lowered, TupleType):
        return len(type.types) == len(lowered.types) and all(map(_stores, type.types, lowered.types))
    if not (isinstance(type, TensorType) and isinstance(lowered, TensorType) and lowered.rank == type.rank):
        return type is lowered
    is_storage = type.has_quantized and lowered.stored.is_integer and lowered.stored.bits == type.stored.bits
    sizes_agree = all(a == b or DYNAMIC in (a, b) for a, b in zip(type.shape, lowered.shape, strict=True))
    return sizes_agree and (is_storage or lowered.stored is type.stored)
