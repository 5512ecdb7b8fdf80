"""`qdq.report`: the order of the steps."""

from __future__ import annotations

import math
from dataclasses import replace

from qdq.frontends.loading import ProgramLike, load, load_program
from qdq.io.files import StrPath
from qdq.io.samples import SamplesLike, with_progress
from qdq.io.weights import ParamsLike
from qdq.quantizer.binding import bind
from qdq.quantizer.edits import edits_of, replay
from qdq.quantizer.pairing import pair_contractions
from qdq.reports.counterparts import find_counterparts, number_stages
from qdq.reports.findings import Report
from qdq.reports.layer_report import LayerReport
from qdq.reports.measuring import Measurement, Probe
from qdq.reports.rows import find_rows, forms_of, mark_attention, size_of, title_of
from qdq.reports.runs import Runner
from qdq.wording import count
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Origin
from qdq_dialect.ir import Op, walk
from qdq_passes.pipelines.lower import Lower
from qdq_passes.pipelines.notes import remove_notes
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.conversion import is_plain
from qdq_passes.targets.names import PORTABLE
from qdq_passes.transforms.decompose_attention import DecomposeAttention
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.importer import Import
from qdq_passes.transforms.inline import Inline


def report(
    model: ProgramLike,
    quantized: ProgramLike,
    samples: SamplesLike,
    *,
    params: ParamsLike | None = None,
    weights: StrPath | None = None,
    target: str | Target = PORTABLE,
    integer_only: bool = False,
    progress: bool = False,
) -> Report:
    """Where `quantized` loses accuracy against the float `model`. `str` of the result is a table, worst layer first.

    Args:
        quantized: In QDQ form or with quantized types, from any producer, and not yet lowered.
        params: The tree of weights that `quantize` was given, if any. `weights` is the same as a file.
        target: With `integer_only`, how it will be lowered. That decides what is a layer, and how each runs.
        progress: Show a bar on standard error.
    """
    lower = Lower(target, integer_only)
    bound = bind(load_program(model), params, weights)
    floating, grouped = bound.program.module, load(quantized)
    _require_same_interface(floating, grouped)
    inputs = bound.samples(samples)
    _bring_into_line(floating, grouped)
    lower.prepare(grouped)
    kinds = find_rows(grouped)
    layers = list(kinds)
    if not layers or all(map(is_plain, walk(grouped))):
        message = "the second program has no quantized layer; give the float model first, and lower neither"
        raise Error(message, grouped.main.location)
    forms = forms_of(grouped, layers, lower)
    runners = Runner(floating), Runner(grouped)
    counterparts = find_counterparts(*runners, layers, next(iter(inputs)))
    measurement = Measurement(*runners, layers, counterparts)
    for sample in with_progress(inputs, "comparing", progress):
        measurement.add(sample)
    described = zip(measurement.probes, forms, strict=True)
    rows = [_row(index, probe, form, kinds[probe.layer]) for index, (probe, form) in enumerate(described, 1)]
    rows.sort(key=lambda row: math.inf if row.sqnr is None else row.sqnr)
    results = tuple(noise.sqnr for noise in measurement.results.values())
    return Report(tuple(rows), results, measurement.samples, _name_of(grouped))


def _require_same_interface(floating: ModuleOp, quantized: ModuleOp) -> None:
    """Raise unless both programs have arguments and results of the same shapes."""
    ours, theirs = floating.main.signature, quantized.main.signature
    for what, expected, found in (("argument", ours.inputs, theirs.inputs), ("result", ours.outputs, theirs.outputs)):
        if len(expected) != len(found):
            message = f"the float model has {count(len(expected), what)} and the quantized one {len(found)}"
            if what == "argument" and len(expected) > len(found):
                message += "; give the weights that it was quantized with (--weights, or params=)"
            raise Error(message, quantized.main.location)
        for index, (first, second) in enumerate(zip(expected, found, strict=True)):
            if getattr(first, "shape", None) != getattr(second, "shape", None):
                message = f"{what} {index} is {first} in the float model and {second} in the quantized one"
                raise Error(message, quantized.main.location)


def _bring_into_line(floating: ModuleOp, quantized: ModuleOp) -> None:
    """Replay the quantizer's edits on the float model, simplify both alike, and pair their dots and convolutions."""
    replay(floating, edits_of(quantized, floating))
    for module in (floating, quantized):
        remove_notes(module)
        for step in (Inline(), Import(), DecomposeAttention(), Fold()):
            step.run(module)
    pairs = pair_contractions(floating, quantized)
    number_stages(pairs)
    mark_attention(floating, pairs)
    for op, partner in pairs:
        if not str(partner.location.origin or ""):
            partner.location = replace(partner.location, origin=_origin_of(op))


def _row(index: int, probe: Probe, form: str, kind: str) -> LayerReport:
    layer = probe.layer
    return LayerReport(
        index=index,
        op=title_of(layer),
        location=layer.location.place,
        origin=str(layer.location.origin or ""),
        sqnr=probe.own.sqnr,
        accumulated_sqnr=probe.accumulated.sqnr,
        size=size_of(layer),
        form=form,
        histograms=probe.histograms,
        kind=str(kind),
    )


def _origin_of(op: Op) -> Origin | None:
    """What the float model says of its own source; failing that, the place in its file."""
    location = op.location
    return location.origin if str(location.origin or "") or not location.source else Origin("file", location.place)


def _name_of(module: ModuleOp) -> str:
    source = module.main.location.source
    return source.name if source and not source.name.startswith("<") else str(module.get("sym_name", "model"))
