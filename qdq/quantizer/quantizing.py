"""`qdq.quantize`: from a float model and a few samples to QDQ form."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from qdq.frontends.loading import ProgramLike, load_with_samples
from qdq.io.entries import checked_entry, public_functions, swap_with_main
from qdq.io.files import FileError, StrPath, require_writable
from qdq.io.program import Program
from qdq.io.samples import SamplesLike
from qdq.io.weights import ParamsLike
from qdq.quantizer.binding import bind, refuse_unbound_weights
from qdq.quantizer.calibration import Calibrator
from qdq.quantizer.chips import fix_sizes
from qdq.quantizer.options import Options
from qdq.quantizer.outcome import accuracies, describe, warn_of_poor_outputs, warn_of_refusals, warn_of_unjudged_outputs
from qdq.quantizer.recipes.matching import check_rules
from qdq.quantizer.recipes.reading import RecipeLike, Rule, read_recipe
from qdq.quantizer.recipes.saving import write_recipe
from qdq.quantizer.results import QuantizedProgram
from qdq.quantizer.steps import Steps
from qdq.quantizer.user_metric import Metric, as_figure, reach_metric
from qdq.quantizer.widening.search import Widening
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.interpreter import Interpreter, UnsupportedError
from qdq_dialect.ir import Op
from qdq_passes.targets.registry import TargetLike
from qdq_passes.transforms.jax_convention import platform_count


def quantize(
    program: ProgramLike,
    calibration: SamplesLike = None,
    *,
    params: ParamsLike | None = None,
    weights: StrPath | None = None,
    scheme: str | None = None,
    symmetric: bool | None = None,
    integer_only: bool | None = None,
    keep_float: str | Sequence[str] | None = None,
    min_sqnr: float | None = None,
    metric: Metric | None = None,
    metric_goal: float | None = None,
    ranges: str | None = None,
    smoothing: bool | None = None,
    bias_correction: bool | None = None,
    dynamic: bool | None = None,
    group_size: int | None = None,
    target: TargetLike | None = None,
    entry: str | None = None,
    recipe: RecipeLike | None = None,
    save_recipe: StrPath | None = None,
    progress: bool = True,
) -> QuantizedProgram:
    """The model in QDQ form, which `lower` turns into integer dots and convolutions.

    An option that is `None` comes from the recipe, or else has its default.

    Args:
        calibration: Samples of the arguments: an iterable, an `.npz` or a folder. `w8`, `w4` and `dynamic` need none.
        params: Weights that the function takes as an argument, as that tree or by name. They become constants.
        weights: The same, from an `.npz`, or a `.safetensors` file, its index or its folder.
        scheme: The bits of weights and activations: `w8a8` (default), `w8a16`, `w4a8`, `w8` or `w4`.
        symmetric: Give activations no zero point.
        integer_only: Quantize everything between the layers too, for `lower(..., integer_only=True)`.
        keep_float: Patterns over op names, source locations and parameter paths, for layers to leave alone.
        min_sqnr: Widen the most harmful layers until each output has this many decibels on the samples. By default
            only those are widened that by themselves take an output under 25; with 0, none is.
        metric: Gives your own figure for a program. Layers are widened until it is within 1% of the float model's.
        metric_goal: The worst figure to accept, in place of that.
        ranges: How the range of an activation is chosen: `least-error` (default), `min-max` or `percentile`.
        smoothing: Move the outliers of activations into the weights. On by default.
        bias_correction: Let each bias make up for the mean error of its layer. On by default.
        dynamic: Scale the activations of `w8a8` or `w4a8` at run time, for each block of a row.
        group_size: How many four-bit weights, and how many such activations, share a scale; 32 by default.
        target: As `lower` takes it. For a chip, all is quantized as with `integer_only`, in types that it has.
        entry: Of several public functions, the one that the samples and the weights are for. All are quantized.
        recipe: Options, and rules for single layers: a TOML file or a dictionary.
        save_recipe: Where to write what was chosen, as a recipe that repeats the run.
        progress: Show a bar on standard error, if that is a terminal.
    """
    passed: dict[str, Any] = {
        "scheme": scheme,
        "symmetric": symmetric,
        "integer_only": integer_only,
        "keep_float": keep_float,
        "min_sqnr": min_sqnr,
        "ranges": ranges,
        "smoothing": smoothing,
        "bias_correction": bias_correction,
        "dynamic": dynamic,
        "group_size": group_size,
        "target": target,
    }
    options, rules = _options_and_rules(passed, recipe, calibration is not None)
    _check_metric(metric, metric_goal, calibration is not None)
    if save_recipe is not None:
        require_writable(save_recipe)

    loaded, calibration = load_with_samples(program, calibration)
    entry = checked_entry(loaded.module, entry)
    if calibration is None and params is None and weights is None and "main" not in loaded.module.functions:
        entry = next(iter(public_functions(loaded.module)), None)  # nothing depends on which
    swap_with_main(loaded.module, entry)
    bound = bind(loaded, params, weights)
    module = bound.program.module
    samples = None if calibration is None else bound.samples(calibration)
    target = options.resolved_target
    is_fixed = samples is not None and target.translate is not None and fix_sizes(module, samples, target.name)
    steps = Steps(Program(module) if is_fixed else bound.program, options, rules, entry)
    refuse_unbound_weights(steps.layers, bound, samples)
    steps.choose_layers()

    widening, figures = None, None
    needs_runs = bool(steps.needs_ranges or options.min_sqnr or metric)
    unmeasured = "there are no samples" if samples is None else "" if needs_runs else _why_it_cannot_run(module)
    if samples is None or unmeasured:
        steps.fix_schemes()
    else:
        samples.on_platforms(platform_count(module.main))
        calibrator = Calibrator(module, samples, progress)
        # Threads of BLAS spin on a busy machine, and their number would change the last bits, and so the roundings.
        with threadpool_limits(1, "blas"):
            steps.calibrate(calibrator)
            steps.fix_schemes()
            widening = steps.widen(calibrator)
            if metric is not None:
                figures = reach_metric(widening, steps.program_for, metric, metric_goal)

    result = _result(steps, widening, figures, unmeasured, options)
    if save_recipe is not None:
        try:
            write_recipe(result.recipe, save_recipe)
        except FileError as error:  # raising would lose the model
            warnings.warn(QdqWarning(f"{error.message}; the result has it as `recipe`"), stacklevel=2)
    return result


def _options_and_rules(
    passed: Mapping[str, Any], recipe: RecipeLike | None, has_samples: bool
) -> tuple[Options, Sequence[Rule]]:
    read = read_recipe(recipe)
    options = Options(**read.options | {key: value for key, value in passed.items() if value is not None})
    options.check(has_samples)
    check_rules(read.rules, options, has_samples)
    return options, read.rules


def _result(
    steps: Steps,
    widening: Widening | None,
    figures: tuple[float, float] | None,
    unmeasured: str,
    options: Options,
) -> QuantizedProgram:
    plan = steps.plan
    chosen, reasons = (
        (plan.with_followers(widening.precisions), widening.reasons) if widening else (plan.precisions, {})
    )
    choices = describe(list(dict.fromkeys([*(layer.op for layer in steps.layers), *chosen])), chosen, reasons)
    outputs = accuracies(widening.measurement) if widening else ()
    if widening:
        warn_of_unjudged_outputs(widening.measurement, options.min_sqnr)
        warn_of_poor_outputs(widening, choices, plan.is_integer_only)
    quantized = steps.program_for(chosen)
    if plan.is_integer_only:
        plan.warn_of_inexact(chosen)
        warn_of_refusals(quantized.module, options.resolved_target)
    return QuantizedProgram(
        quantized.module,
        quantized.jax,
        layers=tuple(choice for site, choice in choices.items() if isinstance(site, Op)),
        values=tuple(choice for site, choice in choices.items() if not isinstance(site, Op)),
        sqnr=widening.measurement.worst if widening else None,
        outputs=outputs,
        metric=figures,
        unmeasured=unmeasured or ("" if outputs else "no result holds floats other than zeros"),
        recipe=steps.recipe_for(chosen),
    )


def _why_it_cannot_run(module: ModuleOp) -> str:
    try:
        Interpreter(module).require_support(module.main.symbol)
    except UnsupportedError as error:
        return error.message
    return ""


def _check_metric(metric: Metric | None, goal: float | None, has_samples: bool) -> None:
    if metric is None and goal is not None:
        raise Error("metric_goal needs a metric")
    if goal is not None and not math.isfinite(as_figure(goal, "metric_goal")):
        raise Error(f"metric_goal must be finite, not {goal}")
    if metric is not None and not callable(metric):
        raise Error(f"metric must be a function from a program to a number, not {type(metric).__name__}")
    if metric is not None and not has_samples:
        raise Error("metric needs samples, which tell the most harmful layers")
