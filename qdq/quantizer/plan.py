"""What is quantized and how. A plan holds all that was measured, and gives a program for any choice of precisions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from qdq.quantizer.algorithms.bias_correction import MeanError, can_be_corrected
from qdq.quantizer.algorithms.ranges import RangeHistogram, RangeRule
from qdq.quantizer.algorithms.smoothquant import Smoother, smoothed_channels
from qdq.quantizer.algorithms.table_rounding import StoredTable, quantize_embedding, type_for_table
from qdq.quantizer.algorithms.weight_rounding import StoredWeights
from qdq.quantizer.attention_division import bound_of
from qdq.quantizer.between_layers import BetweenLayers
from qdq.quantizer.calibration import Calibrator, Watcher
from qdq.quantizer.chips import takes
from qdq.quantizer.options import Settings, shared_rule
from qdq.quantizer.placement import Reads, SharedType, extend_through_movement, layer_reads, reads_floats
from qdq.quantizer.rounding import Gptq, Rounder
from qdq.quantizer.schemes import IN_FLOAT, LayerPrecision, ladder
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_passes.analysis.values import Edge
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import Chip

Site = Op | Value
"""What has bits of its own: a layer, an op that reads a table, or without floats a value between layers."""
Choice = tuple[Site, LayerPrecision]
Precisions = Mapping[Site, LayerPrecision]
"""A site that is not listed stays float. A value has only the bits of `activations`."""


@dataclass
class Plan:
    module: ModuleOp
    """The prepared float model."""
    precisions: dict[Site, LayerPrecision]
    """Before any is widened."""
    rule: RangeRule
    is_integer_only: bool = False
    is_dynamic: bool = False
    """Whether activations are scaled at run time, so that none has a range or a type."""
    rounder: Rounder = field(default_factory=Rounder)
    chip: Chip | None = None
    leaders: dict[Op, Op] = field(default_factory=dict)
    """For a layer of a function that the samples are not for, the layer with its weights that they reach."""
    corrections: dict[tuple[Site, LayerPrecision], Array] = field(default_factory=dict)
    corrects_biases: bool = True
    """Whether `corrections` are used."""
    settings: dict[Op, Settings] = field(default_factory=dict)
    """What a recipe says of each layer."""
    unsmoothed: set[Op] = field(default_factory=set)
    fixed: set[Site] = field(default_factory=set)
    """The sites that are never widened."""
    _rules: dict[Value, RangeRule] = field(default_factory=dict)
    _histograms: dict[Value, RangeHistogram] = field(default_factory=dict)
    _between_layers: BetweenLayers | None = None
    _types: dict[SharedType, QuantizedType] = field(default_factory=dict)

    @property
    def ops(self) -> dict[Op, LayerPrecision]:
        """The sites that are no values."""
        return ops_among(self.precisions)

    def fix(self, precisions: Precisions) -> None:
        self.precisions.update(precisions)
        self.fixed.update(precisions)

    def with_followers(self, precisions: Precisions) -> dict[Site, LayerPrecision]:
        """Each layer that has a leader, and no scheme of its own, is widened with that."""
        followers = {op: leader for op, leader in self.leaders.items() if op in precisions and op not in self.fixed}
        return {**precisions, **{op: precisions.get(leader, IN_FLOAT) for op, leader in followers.items()}}

    def static_bits(self, precisions: Precisions) -> dict[Op, int]:
        """Of the activations of each layer that has types for them."""
        return {} if self.is_dynamic else _activation_bits(precisions)

    def run_time_bits(self, precisions: Precisions) -> dict[Op, int]:
        """Of the activations of each layer that scales them at run time."""
        return _activation_bits(precisions) if self.is_dynamic else {}

    def wider(self, site: Site, precision: LayerPrecision) -> list[LayerPrecision]:
        """The precisions that a site may move up to, in order."""
        if site in self.fixed or site in self.leaders:
            return []
        if isinstance(site, Op):
            steps = [] if precision == IN_FLOAT else ladder(precision, not self.is_integer_only)[1:]
            return [step for step in steps if takes(self.chip, step, site)]
        assert self._between_layers is not None and precision.activations is not None
        return [LayerPrecision(None, bits) for bits in self._between_layers.wider_bits(site, precision.activations)]

    def smoothing_factors(self, calibrator: Calibrator, scheme: LayerPrecision) -> dict[Op, Array]:
        """The factors of each layer that gains by smoothing.

        Sixteen bits need it too: an outlier magnifies the rounding errors of the weights that it meets.
        """
        ops = [op for op, own in self.ops.items() if own == scheme and op not in self.unsmoothed]
        layers = [FloatContraction(op) for op in ops if is_float_contraction(op)]
        layers = [layer for layer in layers if layer.weight_side is not None and reads_floats(layer.op)]
        smoother = Smoother([layer for layer in layers if layer.op not in self.leaders], self.rounder.group_size)
        watchers = list(smoother.watchers())
        if not watchers:
            return {}
        judged = scheme._replace(activations=None) if self.is_dynamic else scheme
        factors = smoother.choose(self.rule, judged, calibrator.run("outliers", watchers).reached)
        followers = [
            op for op in self.leaders if self.leaders[op] in factors and smoothed_channels(FloatContraction(op))
        ]
        return factors | {op: factors[self.leaders[op]] for op in followers}

    def round_on_samples(self, calibrator: Calibrator) -> None:
        """What `measure_ranges` does for the weights, in a model that needs no ranges."""
        gptq = self._gptq()
        if watchers := list(gptq.watchers()):
            gptq.round(self.rounder, calibrator.run("weights", watchers).reached)

    def measure_ranges(self, calibrator: Calibrator) -> None:
        """Fill the histograms of all quantized operands and round the weights, in one pass over the samples."""
        most_bits = 32 if self.chip is None else self.chip.activation_bits
        between = BetweenLayers(self.module, self.rule, most_bits) if self.is_integer_only else None
        self._between_layers = between
        operands = layer_reads(self.static_bits(self.precisions))
        self._rules = self._rules_for(operands)
        histograms = {shared.value: RangeHistogram() for shared in operands.values()}
        watchers: list[tuple[Value, Watcher]] = []
        if between is not None:
            histograms = {value: own for value, own in histograms.items() if value not in between.histograms}
            watchers += between.watchers()
        watchers += [(value, histogram.add) for value, histogram in histograms.items()]
        gptq = self._gptq()
        reached, fill_sizes = calibrator.run("ranges", [*watchers, *gptq.watchers()])
        gptq.round(self.rounder, reached)
        histograms |= between.histograms if between else {}
        self._histograms = {value: histogram for value, histogram in histograms.items() if value in reached}
        for value, histogram in histograms.items():
            histogram.least_fill = fill_sizes.get(value)
            histogram.bound = bound_of(value)
        reached |= self._lend_ranges(operands, reached)
        for op, precision in self.ops.items():
            if precision.activations and op.output not in reached:
                message = f"no sample reaches this {op.mnemonic}, so it stays float"
                warnings.warn(QdqWarning(message, op.location), stacklevel=2)
                del self.precisions[op]
        if between is not None:
            self._add_values(between, reached)
        self._warn_of_zeros()

    def _lend_ranges(self, operands: Reads, reached: set[Value]) -> set[Value]:
        """Give the activation of each follower the range of its leader's. Returns the results of those layers."""
        results = set()
        for op, leader in self.leaders.items():
            if is_float_contraction(op) and leader.output in reached:
                own, lent = (operands.get(FloatContraction(layer).activations[0]) for layer in (op, leader))
                if own and lent:
                    self._histograms.setdefault(own.value, self._histograms[lent.value])
                    results.add(op.output)
        return results

    def _rules_for(self, operands: Reads) -> dict[Value, RangeRule]:
        readers: dict[Value, list[Settings]] = {}
        for edge, shared in operands.items():
            readers.setdefault(shared.value, []).append(self.settings.get(edge.op, Settings()))
        return {value: shared_rule(self.rule, own) for value, own in readers.items()}

    def _add_values(self, between: BetweenLayers, reached: set[Value]) -> None:
        """Make a site of each value between layers, unless it is only moved on to a layer, whose type it takes."""
        bits = between.first_bits(reached)
        own = between.reads(bits)
        reads = own | layer_reads(self.static_bits(self.precisions))
        moved = extend_through_movement(self.module, reads)
        for edge, shared in own.items():
            if edge not in moved and not self._is_table(edge, self.precisions):
                self.precisions[shared.value] = LayerPrecision(None, bits[shared.value])

    @staticmethod
    def _is_table(edge: Edge, precisions: Precisions) -> bool:
        """A table is stored as weights are, so it is not quantized as an operand too."""
        return not edge.side and edge.op in precisions

    def _warn_of_zeros(self) -> None:
        readers = {shared.value: edge.op for edge, shared in self.reads(self.precisions).items()}
        zeros = [value for value in readers if self._histograms[value].is_empty and not is_constant(value)]
        if zeros:
            op = readers[zeros[0]]
            others = f" (as are {len(zeros) - 1:,} other activations)" if zeros[1:] else ""
            message = (
                f"an operand of this {op.mnemonic} is zero in every sample{others}, so its range is a guess, -1 to 1; "
                "calibrate on samples in which it has real values"
            )
            warnings.warn(QdqWarning(message, op.location), stacklevel=2)

    def warn_of_inexact(self, precisions: Precisions) -> None:
        """Warn of whole numbers that their type rounds. Measuring misses those that lead to a result of integers."""
        if self._between_layers and (edges := self._between_layers.inexact(self.reads(precisions))):
            message = (
                f"an operand of this {edges[0].op.mnemonic} holds ids, or whole numbers that are tested for equality, "
                "which span more than its type keeps exact; give them an integer type, or leave out --integer-only"
            )
            warnings.warn(QdqWarning(message, edges[0].op.location), stacklevel=4)

    def _gptq(self) -> Gptq:
        """A pass of GPTQ for the layers that may gain. Eight bits do so only beside quantized activations."""
        layers = {op: own.weights for op, own in self.ops.items() if own.weights and is_float_contraction(op)}
        has_ranges = bool(self.static_bits(self.precisions))
        return Gptq({op: min(bits, 8) for op, bits in layers.items() if has_ranges or bits < 8})

    def measure_biases(self, calibrator: Calibrator, precisions: Mapping[Op, list[LayerPrecision]]) -> None:
        """Find a correction for each precision that a layer may end up with. Wider weights than 8 bits need none."""
        layers = [FloatContraction(op) for op in precisions if op not in self.leaders and is_float_contraction(op)]
        errors = {}
        for layer in filter(can_be_corrected, layers):
            op, (edge,) = layer.op, layer.activations
            for precision in precisions[op]:
                if precision.weights is not None and precision.weights <= 8:
                    shared = layer_reads(self.static_bits({op: precision})).get(edge)
                    activation = shared and self.type_of(shared, self.precisions)
                    weights = self.weights_of(op, precision.weights)
                    errors[op, precision] = edge.value, MeanError(layer, weights, activation)
        if errors:
            calibrator.run("biases", ((value, error.add) for value, error in errors.values()))
        for key, (_, error) in errors.items():
            correction = error.correction()
            if correction is not None and np.isfinite(correction).all():
                self.corrections[key] = correction
        self._lend_corrections(precisions)

    def _lend_corrections(self, precisions: Mapping[Op, list[LayerPrecision]]) -> None:
        """Give each follower the corrections of its leader."""
        for op, leader in self.leaders.items():
            for precision in precisions.get(leader, ()) if op in precisions else ():
                if (leader, precision) in self.corrections and can_be_corrected(FloatContraction(op)):
                    along_weights = FloatContraction(leader).along_weights(self.corrections[leader, precision])
                    assert along_weights is not None
                    self.corrections[op, precision] = FloatContraction(op).along_result(along_weights)

    def used_corrections(self, corrects_biases: bool | None = None) -> dict[Choice, Array]:
        """Those that a rule asks for are used whatever is measured."""
        if self.corrects_biases if corrects_biases is None else corrects_biases:
            return self.corrections
        asked = {op for op, own in self.settings.items() if own.bias_correction}
        return {choice: correction for choice, correction in self.corrections.items() if choice[0] in asked}

    def reads(self, precisions: Precisions) -> Reads:
        """The operands that are quantized when the layers have `precisions`."""
        bits = {
            site: own.activations for site, own in precisions.items() if not isinstance(site, Op) and own.activations
        }
        between = self._between_layers.reads(bits) if self._between_layers else {}
        reads = {edge: shared for edge, shared in between.items() if not self._is_table(edge, precisions)}
        reads |= layer_reads(self.static_bits(precisions))
        extend_through_movement(self.module, reads)
        return reads

    def weights_of(self, op: Op, bits: int) -> StoredWeights:
        return self.rounder.weights_of(op, bits)

    def table_of(self, reader: Op, bits: int) -> StoredTable:
        is_tied = self.rounder.is_tied(reader)
        return quantize_embedding(reader, bits, self.is_integer_only, is_tied, self.rule.powers_of_two)

    def type_of(self, shared: SharedType, precisions: Precisions) -> QuantizedType:
        """What comes straight from a table gets the range of the whole table."""
        source = producer(shared.value)
        if source is not None and not is_float_contraction(source) and source in precisions:
            bits = precisions[source].weights
            if bits is not None and bits <= shared.bits:
                return type_for_table(source, shared.bits, self.rule.powers_of_two)
        if shared not in self._types:
            special = self._between_layers and self._between_layers.special_type(shared)
            histogram, expressed = self._histograms[shared.value], type_of(shared.value).stored
            rule = self._rules.get(shared.value, self.rule)
            if self._between_layers and shared.value in self._between_layers.quotients:
                rule = replace(rule, is_symmetric=True)
            self._types[shared] = special or rule.type_for(histogram, shared.bits, expressed)
        return self._types[shared]


def op_of(site: Site) -> Op:
    """The layer, or the op that makes the value or has it as an argument."""
    owner = site if isinstance(site, Op) else site.owner
    op = owner if isinstance(owner, Op) else owner.parent_op()
    assert isinstance(op, Op)
    return op


def ops_among(precisions: Precisions) -> dict[Op, LayerPrecision]:
    return {site: precision for site, precision in precisions.items() if isinstance(site, Op)}


def _activation_bits(precisions: Precisions) -> dict[Op, int]:
    return {op: precision.activations for op, precision in ops_among(precisions).items() if precision.activations}
