"""The steps of one run of the quantizer."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from qdq.io.entries import swap_with_main
from qdq.io.program import Program
from qdq.quantizer.attention_division import wide_for_probabilities
from qdq.quantizer.calibration import Calibrator
from qdq.quantizer.candidates import find_candidates, find_tables
from qdq.quantizer.chips import takes
from qdq.quantizer.edits import Editor
from qdq.quantizer.emission import emit
from qdq.quantizer.equal_weights import find_leaders
from qdq.quantizer.heads import find_heads, tied_heads
from qdq.quantizer.measuring import Judge
from qdq.quantizer.options import Options
from qdq.quantizer.plan import Plan, Precisions
from qdq.quantizer.recipes.matching import Matcher
from qdq.quantizer.recipes.reading import Rule
from qdq.quantizer.recipes.saving import recipe_of
from qdq.quantizer.recipes.site_names import name_sites
from qdq.quantizer.rounding import Rounder
from qdq.quantizer.run_time_scales import can_scale_at_run_time
from qdq.quantizer.schemes import LAYER_SCHEMES, LayerPrecision, ladder
from qdq.quantizer.widening.search import Widening
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.ir import Op, walk
from qdq_passes.layers.contractions import float_contractions, is_float_contraction
from qdq_passes.transforms.blocks.composites import write_composites


class Steps:
    """Prepares the float model in place. The other steps are its methods, in order."""

    def __init__(self, program: Program, options: Options, rules: Sequence[Rule], entry: str | None) -> None:
        """`entry` is the name of the function that is now `@main`."""
        self._program, self._options, self._entry, module = program, options, entry, program.module
        self._editor, self._matcher = Editor(module), Matcher(rules)
        self._editor.prepare(options.kept_patterns, options.integer_only, self._matcher.tag_layers)
        rounder = Rounder(options.group_size, options.range_rule.powers_of_two)
        if options.dynamic or options.precision.weights == 4:
            self._editor.tie_heads()
            rounder.tied = tied_heads(module)
        self._heads = find_heads(module) if options.precision.weights == 4 else {}
        self.layers = float_contractions(module)
        sites = {*(layer.op for layer in self.layers), *find_tables(module)}
        self._names = name_sites([op for op in walk(module) if op in sites])
        settings = self._matcher.layer_settings(module, self._names, options)
        self._asked = {op: self._applied(LAYER_SCHEMES[own.scheme], op) for op, own in settings.items() if own.scheme}
        self.plan = Plan(
            module,
            {},
            options.range_rule,
            options.integer_only,
            options.dynamic,
            rounder,
            options.chip,
            settings=settings,
        )

    def choose_layers(self) -> None:
        plan, options = self.plan, self._options
        plan.precisions.update(find_candidates(plan.module, self._first_precision).items())
        if not (plan.precisions or options.integer_only or options.keep_float):
            warnings.warn(QdqWarning("there is no dot, convolution or table to quantize"), stacklevel=3)
        if not options.integer_only:  # there a softmax is lowered as a whole
            self._editor.divide_after(plan.ops)
        wide = wide_for_probabilities(plan.ops)
        plan.precisions.update((op, own) for op, own in wide.items() if takes(plan.chip, own, op))

    def _first_precision(self, op: Op) -> LayerPrecision:
        """A layer is calibrated in the model's scheme if widening could lead from there to that of its rule.

        So a rule gives just the program that widening gave.
        """
        scheme = self._applied(self._options.precision, op)
        scheme = scheme._replace(weights=8) if op in self._heads else scheme
        asked = self._asked.get(op, scheme)
        return scheme if asked in ladder(scheme, True) else asked

    def _applied(self, scheme: LayerPrecision, op: Op) -> LayerPrecision:
        """Where activations cannot be scaled at run time, they stay floats."""
        return scheme._replace(activations=None) if self._options.dynamic and not can_scale_at_run_time(op) else scheme

    @property
    def needs_ranges(self) -> bool:
        schemes = (self._options.precision, *self.plan.precisions.values())
        return not self._options.dynamic and any(own.activations for own in schemes)

    def calibrate(self, calibrator: Calibrator) -> None:
        plan = self.plan
        plan.leaders = find_leaders(plan.ops, plan.module.main)
        plan.unsmoothed = {op for op in plan.ops if op in plan.rounder.tied or not self._is_on("smoothing", op)}
        for scheme in dict.fromkeys(own for op, own in plan.ops.items() if is_float_contraction(op)):
            self._editor.smooth(plan.smoothing_factors(calibrator, scheme))
        if self._options.integer_only:
            self._editor.separate_layers()
        if self.needs_ranges:
            plan.measure_ranges(calibrator)
        else:
            plan.round_on_samples(calibrator)
        corrected = [op for op in plan.ops if self._is_on("bias_correction", op)]
        plan.measure_biases(calibrator, {op: self._likely_precisions(op) for op in corrected})

    def _is_on(self, key: str, op: Op) -> bool:
        return bool(self.plan.settings[op].given.get(key, getattr(self._options, key)))

    def _likely_precisions(self, op: Op) -> list[LayerPrecision]:
        if op in self._asked:
            return [self._asked[op]]
        own = self.plan.precisions[op]
        return ladder(own, False) if self._options.min_sqnr else [own]

    def fix_schemes(self) -> None:
        """Give each site the scheme of its rule, for good."""
        plan = self.plan
        values = name_sites([site for site in plan.precisions if not isinstance(site, Op)])
        self._names |= values
        plan.fix(self._matcher.value_precisions(plan, values))
        plan.fix({op: asked for op, asked in self._asked.items() if op in plan.precisions})

    def widen(self, calibrator: Calibrator) -> Widening:
        widening, min_sqnr = Widening(Judge(self.plan, calibrator)), self._options.min_sqnr
        if min_sqnr != 0:
            widening.mend()
        if min_sqnr:
            widening.reach_sqnr(min_sqnr)
        return widening

    def program_for(self, precisions: Precisions) -> Program:
        quantized = emit(self.plan, self.plan.with_followers(precisions))
        write_composites(quantized)
        self._editor.store(quantized)
        swap_with_main(quantized, self._entry)
        return Program(quantized, self._program.jax)

    def recipe_for(self, precisions: Precisions) -> dict[str, Any]:
        return recipe_of(self._options, self.plan, precisions, self._names)
