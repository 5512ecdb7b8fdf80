"""Telling the user what was chosen and measured, and what lowering will refuse."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping

from xdsl.ir import BlockArgument

from qdq.quantizer.labels import labels_of
from qdq.quantizer.measuring import Measurement
from qdq.quantizer.plan import Precisions, Site, op_of
from qdq.quantizer.results import LayerChoice, OutputAccuracy
from qdq.quantizer.schemes import IN_FLOAT
from qdq.quantizer.widening.search import POOR_SQNR, Widening
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.ir import clone
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import LoweringError, Target

_NAMED_SITES = 3


def describe(sites: list[Site], precisions: Precisions, reasons: Mapping[Site, str]) -> dict[Site, LayerChoice]:
    choices, labels = {}, labels_of(dict.fromkeys(map(op_of, sites)))
    for site in sites:
        op = op_of(site)
        name = f"argument {site.index}" if isinstance(site, BlockArgument) else op.mnemonic
        scheme = str(precisions.get(site, IN_FLOAT))
        choices[site] = LayerChoice(name, str(op.location), scheme, site in reasons, reasons.get(site, ""), labels[op])
    return choices


def accuracies(measurement: Measurement) -> tuple[OutputAccuracy, ...]:
    """Of each result, and of the worst of its parts if that is a bit worse than the whole."""
    sqnrs = measurement.sqnrs
    worst = {part.result: part for part in reversed(sqnrs)}
    parts = [part for part in measurement.noises if part in sqnrs and part.is_whole]
    parts += [worst[part.result] for part in parts if sqnrs[worst[part.result]] < sqnrs[part] - 6]
    return tuple(OutputAccuracy(str(part), sqnrs[part], measurement.noises[part].cosine) for part in parts)


def warn_of_unjudged_outputs(measurement: Measurement, min_sqnr: float | None) -> None:
    """Without a signal there is no SQNR, so neither widening nor the summary takes notice of these."""
    changed = [part for part, noise in measurement.noises.items() if part.is_whole and noise.noise and not noise.signal]
    if changed:
        message = (
            f"{', '.join(map(str, changed))}: the float model gives no finite number but zero on the samples, and the "
            "quantized one differs; calibrate on samples that give real values there"
        )
        warnings.warn(QdqWarning(message), stacklevel=4)
    if min_sqnr and not measurement.sqnrs:
        message = f"--min-sqnr {min_sqnr:g} has no effect, since no result holds floats other than zeros"
        warnings.warn(QdqWarning(message), stacklevel=4)


def warn_of_poor_outputs(widening: Widening, choices: Mapping[Site, LayerChoice], is_integer_only: bool) -> None:
    poor = [(part, sqnr) for part, sqnr in widening.measurement.sqnrs.items() if sqnr < POOR_SQNR]
    if not poor:
        return
    (part, sqnr), sites = poor[0], widening.worst_sites(_NAMED_SITES)
    others = f" (and {len(poor) - 1:,} more are under {POOR_SQNR} dB)" if poor[1:] else ""
    named = "; ".join(f"{choices[site].title} in {choices[site].scheme}" for site in sites)
    if any(widening.can_widen(site) for site in sites[:1]):
        remedy = "Pass --min-sqnr 25 to widen as many layers as that takes, or choose a wider --scheme"
    elif is_integer_only:
        remedy = "Integers cannot hold this: leave out --integer-only, or move that step out of the model"
    else:
        remedy = "Give the worst a wider scheme, or name it in --keep-float"
    message = f"{part} has only {sqnr:.1f} dB against the float model{others}. The worst: {named}. {remedy}"
    warnings.warn(QdqWarning(message, op_of(sites[0]).location if sites else None), stacklevel=4)


def warn_of_refusals(quantized: ModuleOp, target: Target) -> None:
    """Lower a copy, and warn of each kind of op that has no integer form on `target`."""
    copy = clone(quantized)
    assert isinstance(copy, ModuleOp)
    try:
        Lower(target, integer_only=True).run(copy)
    except LoweringError as error:
        counts = Counter(message for _, message in error.faults)
        for message, location in {message: location for location, message in reversed(error.faults)}.items():
            others = f" (and {counts[message] - 1:,} more like it)" if counts[message] > 1 else ""
            option = "--integer-only" if target.has_float else f"for {target.name}"
            warning = QdqWarning(f"lower {option} will refuse this{others}: {message}", location)
            warnings.warn(warning, stacklevel=3)
