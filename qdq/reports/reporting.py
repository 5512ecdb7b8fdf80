"""`qdq.report`: the order of the steps."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from qdq.frontends.loading import ProgramLike, load, load_with_samples
from qdq.io.entries import checked_entry, keep_only, swap_with_main
from qdq.io.files import StrPath
from qdq.io.samples import SamplesLike, with_progress
from qdq.io.weights import ParamsLike
from qdq.quantizer.binding import bind
from qdq.quantizer.edits import edits_of, replay
from qdq.quantizer.labels import labels_of, note_parameters
from qdq.quantizer.pairing import pair_contractions
from qdq.reports.activations import activation_rows, find_activations
from qdq.reports.counterparts import find_counterparts, number_stages
from qdq.reports.findings import Report
from qdq.reports.layer_report import LayerReport
from qdq.reports.measuring import Measurement, Probe
from qdq.reports.rows import find_rows, forms_of, mark_attention, ops_in_view, size_of
from qdq.reports.runs import Runner
from qdq.wording import count
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Origin
from qdq_dialect.fused.contraction import namesake_of
from qdq_dialect.ir import Op, Value, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.pipelines.lower import Lower
from qdq_passes.pipelines.notes import remove_notes
from qdq_passes.rewriting.conversion import is_plain
from qdq_passes.targets.names import PORTABLE
from qdq_passes.targets.registry import TargetLike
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
    target: TargetLike = PORTABLE,
    integer_only: bool = False,
    progress: bool = False,
    entry: str | None = None,
) -> Report:
    """Where `quantized` loses accuracy against the float `model`. `str` of the result is a table, worst layer first.

    Args:
        quantized: In QDQ form or with quantized types, from any producer, and not yet lowered.
        params: The tree of weights that `quantize` was given, if any. `weights` is the same as a file.
        target: With `integer_only`, how it will be lowered. That decides what is a layer, and how each runs.
        progress: Show a bar on standard error.
        entry: Of several public functions, the one that the samples are for.
    """
    lower = Lower(target, integer_only)
    grouped = load(quantized)
    swap_with_main(grouped, checked_entry(grouped, entry))
    loaded, samples = load_with_samples(model, samples, like=grouped)
    swap_with_main(loaded.module, checked_entry(loaded.module, entry))
    bound = bind(loaded, params, weights)
    floating = bound.program.module
    _require_same_interface(floating, grouped)
    inputs = bound.samples(samples)
    is_lowered = _multiplies_integers(grouped) and not _multiplies_integers(floating)
    _bring_into_line(floating, grouped)
    lower.prepare(grouped)
    kinds = find_rows(grouped)
    layers = list(kinds)
    if is_lowered or not layers or all(map(is_plain, walk(grouped))):
        message = "the second program has no quantized layer; give the float model first, and lower neither"
        raise Error(message, grouped.main.location)
    forms = forms_of(grouped, layers, lower)
    runners = Runner(floating), Runner(grouped)
    counterparts = find_counterparts(*runners, layers, inputs)
    activations = list(find_activations(floating, grouped))
    measurement = Measurement(*runners, layers, counterparts, activations)
    for sample in with_progress(inputs, "comparing", progress):
        measurement.add(sample)
    positions = _positions(grouped, {*(layer.output for layer in layers), *(probe.result for probe in activations)})
    rows = _worst_first(_layer_rows(measurement.probes, forms, kinds, positions))
    between = _worst_first(activation_rows(activations, layers, bound, positions))
    results = tuple(noise.sqnr for noise in measurement.results.values())
    return Report(rows, results, measurement.samples, _name_of(grouped), between)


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


def _multiplies_integers(module: ModuleOp) -> bool:
    """Import reads the rescales of a lowered program as quantization, but its accumulators are no float values."""
    products = (op for op in walk(module) if isinstance(op, Contraction) and is_plain(op))
    return any(type_of(op.inputs[0]).stored.is_integer for op in products)


def _bring_into_line(floating: ModuleOp, quantized: ModuleOp) -> None:
    """Replay the quantizer's edits on the float model, simplify both alike, and pair their dots and convolutions."""
    replay(floating, edits_of(quantized, floating))
    for module in (floating, quantized):
        remove_notes(module)
        keep_only(module, module.main.symbol)
        for step in (Inline(), Import(), DecomposeAttention()):
            step.run(module)
        note_parameters(module)
        Fold().run(module)
    pairs = pair_contractions(floating, quantized)
    number_stages(pairs)
    mark_attention(floating, pairs)
    for op, partner in pairs:
        if not str(partner.location.origin or ""):
            partner.location = replace(partner.location, origin=_origin_of(op))


def _positions(grouped: ModuleOp, results: set[Value]) -> dict[Value, int]:
    """The place of each result along the network, from 1."""
    values = (*grouped.main.block.args, *(value for op in ops_in_view(grouped) for value in op.outputs))
    return {value: position for position, value in enumerate(filter(results.__contains__, values), 1)}


def _worst_first(rows: Iterable[LayerReport]) -> tuple[LayerReport, ...]:
    return tuple(sorted(rows, key=lambda row: math.inf if row.sqnr is None else row.sqnr))


def _layer_rows(
    probes: Sequence[Probe], forms: Sequence[str], kinds: Mapping[Op, str], positions: Mapping[Value, int]
) -> Iterator[LayerReport]:
    labels = labels_of(namesake_of(probe.layer) for probe in probes)
    for index, (probe, form) in enumerate(zip(probes, forms, strict=True), 1):
        layer = probe.layer
        yield LayerReport(
            index=index,
            op=namesake_of(layer).mnemonic,
            location=layer.location.place,
            origin=str(layer.location.origin or ""),
            sqnr=probe.own.sqnr,
            accumulated_sqnr=probe.accumulated.sqnr,
            size=size_of(layer),
            form=form,
            histograms=probe.histograms,
            kind=str(kinds[layer]),
            label=labels[namesake_of(layer)],
            position=positions[layer.output],
        )


def _origin_of(op: Op) -> Origin | None:
    """What the float model says of its own source; failing that, the place in its file."""
    location = op.location
    return location.origin if str(location.origin or "") or not location.source else Origin("file", location.place)


def _name_of(module: ModuleOp) -> str:
    source = module.main.location.source
    return source.name if source and not source.name.startswith("<") else str(module.get("sym_name", "model"))
