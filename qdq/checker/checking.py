"""`qdq.check`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from qdq.backend_names import CHECKED_BACKENDS
from qdq.checker.chips import allowance_in, with_signature_of
from qdq.checker.contract import ContractCheck, Side
from qdq.checker.depth import keeps_order, rounds_once
from qdq.checker.dynamic_sizes import observed_examples, working_example
from qdq.checker.unit_check import WITH_KERNELS, UnitChecker, compare, naming_kernels, usual_inputs
from qdq.checker.units import cut_out, sink_constants, units_of
from qdq.checker.verdicts import Verdict, Verdicts
from qdq.frontends.loading import ProgramLike, load, load_program, load_with_samples
from qdq.io.entries import keep_only, public_functions
from qdq.io.program import Program
from qdq.io.progress import progress_bar
from qdq.io.samples import Samples, SamplesLike
from qdq.native.support import why_no_kernels
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType, TupleType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.interpreter import RunError, UnsupportedError
from qdq_dialect.interpreter.custom_calls import Reference, using_references
from qdq_passes.lowering.integer_only import REPLACED
from qdq_passes.pipelines.legalize import own_rules
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.conversion import storage_type
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.targets.names import BUILT_IN_NAMES, PORTABLE, XLA_NATIVE
from qdq_passes.targets.registry import TargetLike, resolve_target
from qdq_passes.transforms.importer.calls import import_foreign_ops
from qdq_passes.transforms.inline import Inline
from qdq_passes.transforms.kernel_layers import has_kernel_layers

if TYPE_CHECKING:
    from qdq_passes.lowering.own.replacements import Match

DEFAULT_MIN_SQNR = 10.0
"""Ties alone leave far more than this, and a result that has little to do with the right one has less."""


@np.errstate(all="ignore")  # infinities and NaNs are among the inputs
def check(
    program: ProgramLike,
    lowered: ProgramLike | None = None,
    *,
    target: TargetLike = PORTABLE,
    integer_only: bool = False,
    patterns: Sequence[AnyRule] = (),
    references: Mapping[str, Reference] | None = None,
    samples: SamplesLike = None,
    min_sqnr: float = DEFAULT_MIN_SQNR,
    seed: int = 0,
    progress: bool = False,
    backend: str = "numpy",
    entry: str | None = None,
) -> Verdicts:
    """Hold a lowering of `program` to the numerical contract.

    Args:
        lowered: Any compiler's output, whose functions are compared whole. Without it, each quantized op or layer is
            lowered by itself, with `target`, `integer_only` and your own `patterns`, as `qdq.lower` takes them.
            With it, `target` may name the chip whose rounding and stated error apply.
        references: For the target of a `custom_call`, a function from its operands to its results, as NumPy arrays.
        samples: Inputs of `@main` to compare `lowered` on, in place of random ones.
        min_sqnr: The least SQNR, in dB, of a function that rounds more than once.
        progress: Show a bar on standard error.
        backend: `numpy` runs the lowering on the interpreter. `native` runs the layers of `xla-native`, which is then
            the default target, with their kernels.
        entry: The one public function to check, and that the samples are for.
    """
    if backend not in CHECKED_BACKENDS:
        raise Error(f"a check runs on {' or '.join(CHECKED_BACKENDS)}, not on '{backend}'")
    if backend == "native" and (why := why_no_kernels()):
        raise Error(f"there are no kernels to check: {why}")
    with using_references(references or {}):
        if lowered is not None:
            resolved = resolve_target(target)
            if integer_only or patterns or (target != PORTABLE and resolved.chip is None):
                raise Error("a target, integer-only and patterns are for our own lowering, not for one that is given")
            other = load_program(lowered)
            keep_only(other.module, entry)
            source, samples = load_with_samples(program, samples, like=other.module)
            keep_only(source.module, entry)
            return Verdicts(list(_check_functions(source, other, samples, min_sqnr, seed, backend, resolved)))
        if samples is not None:
            raise Error("samples are for comparing two programs; each op of one is checked on inputs made for it")
        if backend == "native" and target in BUILT_IN_NAMES:
            if target not in (PORTABLE, XLA_NATIVE):
                raise Error(f"only {XLA_NATIVE} has native kernels, and the target is {target}")
            target = XLA_NATIVE
        lower = Lower(target=target, integer_only=integer_only, patterns=tuple(patterns))
        module = load(program)
        keep_only(module, entry)
        return _check_units(module, lower, min_sqnr, seed, progress, backend)


def _check_units(module: ModuleOp, lower: Lower, min_sqnr: float, seed: int, progress: bool, backend: str) -> Verdicts:
    """Take `module` through the phases of `lower`, and check each op or layer that legalization would meet."""
    own, examples = own_rules(lower.resolved_target), cache(lambda: observed_examples(module))
    checker = UnitChecker(lower.resolved_target, own, examples, min_sqnr, backend)
    of_matches: dict[Match, Verdict] = {}
    if own is None:
        lower.prepare(module)
    else:
        from qdq.checker.matches import check_match  # it loads what only users' patterns need

        def on_match(match: Match) -> None:
            of_matches[match] = check_match(match, own, checker, [seed, len(of_matches), 1])
            if of_matches[match].status == "skipped":
                own.unchecked.setdefault(match.pattern.name, str(of_matches[match]))

        own.on_match = on_match
        lower.prepare(module, own=own)
        examples.cache_clear()
        own.replace_matches(module)
        examples.cache_clear()
    ops: Iterable[Any] = units_of(module)
    if progress:
        ops = progress_bar(ops, "checking", "ops")
    verdicts = []
    for index, op in enumerate(ops):
        if op.name == REPLACED:
            verdicts.append(of_matches.pop(op.match))
        else:
            unit = cut_out(op)
            verdicts.append(checker.check(unit, load(unit.module), [seed, index]))
    verdicts += of_matches.values()
    if backend == "native" and not any(WITH_KERNELS in verdict.detail for verdict in verdicts):
        warnings.warn(QdqWarning("no kernel was checked; for a lowered program, give its source too"), stacklevel=4)
    return Verdicts(verdicts) if own is None else Verdicts(verdicts, own.never_fired(), own.unchecked)


def _check_functions(
    program: Program, lowered: Program, samples: SamplesLike, min_sqnr: float, seed: int, backend: str, target: Target
) -> Iterator[Verdict]:
    names = public_functions(program.module)
    if not names:
        raise Error("the program has no public function to check")
    if backend == "native" and not has_kernel_layers(lowered.module):
        raise Error(f"the lowered program has no layer for a kernel; lower it for {XLA_NATIVE}")
    for module in (program.module, lowered.module):
        Inline().run(module)
        import_foreign_ops(module)
    if target.chip is not None:
        samples = with_signature_of(program, lowered.module, samples, target)
    has_several = len(names) > 1
    for name in names:
        source = Side(program.module, name)
        is_named_alike = name in lowered.module.functions or has_several
        other = Side(lowered.module, name if is_named_alike else lowered.module.main.symbol, backend)
        given = None if samples is None or source.function is not program.module.main else Samples(samples, program)
        title, location = f"@{name}", source.function.location
        if any(isinstance(type, ScalarType) for type in source.function.signature.outputs):
            raise Error(f"{title} returns a scalar, and only tensors can be compared", location)
        if fault := _signature_fault(source, other, is_signless=target.translate is not None):
            yield Verdict(title, location, "failed", fault)
            continue
        if backend == "native" and has_several and name != "main":
            yield Verdict(title, location, "skipped", "because kernels run only from @main; name it with --entry")
            continue
        sink_constants(source.function)
        example = working_example(program.module, name, next(iter(given)) if given else None)
        rng = np.random.default_rng(seed)
        try:
            if rounds_once(source.function) and keeps_order(source.function, other.function):
                alike = (x for x in given or () if [a.shape for a in x] == [a.shape for a in example])
                chip, steps = allowance_in(program.module, source.function, target)
                contract = ContractCheck(source, other, example, lenient=True, steps=steps, chip=chip)
                verdict = Verdict(title, location, *contract.run(rng, alike))
            else:
                verdict = compare(title, source, other, given or usual_inputs(source, example, rng), min_sqnr)
            yield naming_kernels(verdict, other)
        except UnsupportedError:
            raise
        except RunError as error:
            yield Verdict(title, error.location or location, "failed", f"does not run: {error.message}")


def _signature_fault(source: Side, lowered: Side, is_signless: bool) -> str | None:
    if lowered.name not in lowered.module.functions or lowered.function.is_declaration:
        return "is missing from the lowered program"
    before, after = source.function.signature, lowered.function.signature
    for what, old, new in (("argument", before.inputs, after.inputs), ("result", before.outputs, after.outputs)):
        if len(old) != len(new):
            return f"has {len(old)} {what}s, and its lowering {len(new)}"
        for index, (a, b) in enumerate(zip(old, new, strict=True)):
            if not _stores(a, b, is_signless):
                return f"needs {storage_type(a)} as {what} {index} of its lowering, which has {b}"
    return None


def _stores(type: Type, lowered: Type, is_signless: bool = False) -> bool:
    """Whether `lowered` can stand for `type`. A quantized type becomes its storage type, of either sign.

    So does any integer in a dialect that `is_signless`, as TOSA is.
    """
    if isinstance(type, TupleType) and isinstance(lowered, TupleType):
        return len(type.types) == len(lowered.types) and all(map(_stores, type.types, lowered.types))
    if not (isinstance(type, TensorType) and isinstance(lowered, TensorType) and lowered.rank == type.rank):
        return type is lowered
    may_change_sign = type.has_quantized or (is_signless and type.stored.is_integer)
    is_storage = may_change_sign and lowered.stored.is_integer and lowered.stored.bits == type.stored.bits
    sizes_agree = all(a == b or DYNAMIC in (a, b) for a, b in zip(type.shape, lowered.shape, strict=True))
    return sizes_agree and (is_storage or lowered.stored is type.stored)
