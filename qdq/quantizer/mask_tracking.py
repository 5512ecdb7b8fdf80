"""Telling the fills of masks from data while a model runs, for calibration, `min_sqnr` and the report.

`layers.masks` says where a fill may come in. From there the tracker computes a *variant* of each value: what it would
be with a fill of another size. The elements in which the variant differs are made of the fill. If the variant dies out
before it reaches anything that the results depend on, the size did not matter, and it was a fill. If not, it was data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from weakref import WeakValueDictionary, finalize

import numpy as np

from qdq.quantizer.fills import EPSILON, HIDING_GAP, fills_among_zeros, is_huge
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_float, is_real
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.interpreter import Interpreter, can_evaluate, evaluate, tensors_in
from qdq_dialect.ir import Op, Value, captured_by, producer
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_passes.analysis.graphs import reachable
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.layers.masks import find_masks, mixes, takes_extreme

_DWARFING_RATIO = 2 ** (16 - 8)
"""A range of 16 bits that holds a fill of this many times the data leaves the data 8."""
_EMPTY_ROW = (
    "a row holds nothing but this fill, which so becomes its maximum or minimum; what that reaches will saturate"
)
_RETURNED = "a result holds a large fill, which is taken for a mask; where it is quantized it will saturate"
_DWARFING = "a large fill is taken for data, since the results may depend on it; it leaves the other values few bits"

FillWatcher = Callable[[Array, Array | None], None]
"""Gets an array, and where it holds fills or is not finite; `None` if nowhere."""


class Tracked(NamedTuple):
    results: list[Array]
    """The tensors that the model returned."""
    fills: list[Array | None]
    """Of each result."""
    reached: set[Value]
    """The values that were computed."""


class MaskTracker:
    """Runs a model on one sample after another. What has once proved to be data is not followed again.

    With `for_ranges`, watchers see a fill that the model returns only if it has to saturate: if a range of 16 bits that
    held it would leave the data fewer than 8. Otherwise, and in the results, it always counts, since it is no signal.
    """

    def __init__(self, module: ModuleOp, for_ranges: bool = False) -> None:
        self.masks = find_masks(module)
        self.least_returned_ratio = _DWARFING_RATIO if for_ranges else 2
        self.refuted: set[Value] = set()
        """The origins that are no masks."""
        self.emptying: set[Value] = set()
        """The origins that mask a row throughout, whose maximum or minimum the results then depend on."""
        self.returned: set[Value] = set()
        """The origins whose fills count as such in a result."""
        self.dwarfing: set[Value] = set()
        """The origins whose fills are more than `_DWARFING_RATIO` times their data."""
        self._name, self._interpreter = module.main.symbol, Interpreter(module)

    def run(self, arguments: Sequence[Any], watchers: Mapping[Value, FillWatcher] | None = None) -> Tracked:
        """Run `@main`, and show each watcher the arrays of its value in order, as soon as their fills are known."""
        run = _Run(self, watchers or {})
        return run.finish(tensors_in(self._interpreter.run(self._name, arguments, run.observe)))

    def doubts(self, watched: Iterable[Value]) -> Iterator[tuple[Value, str]]:
        """A warning for each origin whose fill saturates in the results, or sets the range of a watched value."""
        for origin in self.emptying - self.refuted:
            yield origin, _EMPTY_ROW
        before_watched = reachable(watched, self.masks.carried_from)
        for origin in (self.returned - self.refuted) & before_watched:
            yield origin, _RETURNED
        for origin in self.dwarfing & self.refuted & before_watched:
            yield origin, _DWARFING


@dataclass(frozen=True)
class _Variant:
    """A value as it would be if the fill from one origin had another size."""

    array: Array
    fill: float
    """The size of the fill, after the factors and layers that it has been through."""
    is_mixed: bool = False
    """It has been through an op that `mixes`."""
    is_of_empty_rows: bool = False
    """All that is left of the fill is the maximum or minimum of rows that held nothing else."""


class _Run:
    """The state of one run. Variants go with the arrays themselves, and so through calls, loops and tuples."""

    def __init__(self, tracker: MaskTracker, watchers: Mapping[Value, FillWatcher]) -> None:
        self._tracker, self._masks, self._watchers = tracker, tracker.masks, watchers
        self._reached: set[Value] = set()
        self._live: WeakValueDictionary[Value, Array] = WeakValueDictionary()
        self._variants: dict[int, dict[Value, _Variant]] = {}
        """By the `id` of a live array, and then by origin."""
        self._waiting: dict[Value, list[tuple[Array, dict[Value, Array]]]] = {}
        """Watched arrays, with the elements that each origin affects, until it is known which origins are masks."""

    def observe(self, value: Value, array: Array) -> None:
        self._reached.add(value)
        self._live[value] = array
        variants = self._variants_of(array) or self._propagated(value, array)
        started = self._started(value, array, variants)
        if started is not None:
            variants = variants | {value: started}
        if variants and value in self._masks.exposed and is_float(value):
            variants = {o: variant for o, variant in variants.items() if self._may_go_on(o, variant, array)}
        self._attach(variants, array)
        if value not in self._watchers:
            return
        if variants or value in self._waiting:
            self._waiting.setdefault(value, []).append((array, _affected(array, variants)))
        else:
            self._watchers[value](array, self._fills(array, {}))

    def finish(self, results: list[Array]) -> Tracked:
        """Judge the fills that were returned, and then serve the watchers that waited."""
        results_affected = [_affected(result, self._variants_of(result)) for result in results]
        too_small = {origin for result in results if _holds_floats(result) for origin in self._judge_returned(result)}
        for value, arrays in self._waiting.items():
            for array, affected in arrays:
                self._watchers[value](array, self._fills(array, affected, too_small))
        fills = [self._fills(*pair) for pair in zip(results, results_affected, strict=True)]
        self._waiting.clear()
        self._variants.clear()
        return Tracked(results, fills, self._reached)

    def _variants_of(self, array: Array | None) -> dict[Value, _Variant]:
        variants = self._variants.get(id(array), {})
        return {origin: variant for origin, variant in variants.items() if origin not in self._tracker.refuted}

    def _attach(self, variants: dict[Value, _Variant], array: Array) -> None:
        if variants and id(array) not in self._variants:
            finalize(array, self._variants.pop, id(array), None)
        if variants or id(array) in self._variants:
            self._variants[id(array)] = variants

    def _fills(self, array: Array, affected: dict[Value, Array], ignored: set[Value] | None = None) -> Array | None:
        if not _holds_floats(array):
            return None
        no_masks = self._tracker.refuted | (ignored or set())
        fills = _union([~np.isfinite(array), *(where for o, where in affected.items() if o not in no_masks)])
        return fills if fills.any() else None

    def _started(self, value: Value, array: Array, others: dict[Value, _Variant]) -> _Variant | None:
        """The first variant, if `value` is an origin and holds fills that stand out from its data."""
        varied = None if value in self._tracker.refuted else self._at_origin(value, array, 0.5)
        if varied is None:
            return None
        affected = _differs(array, varied)
        fill = _peak(array, affected)
        data = _peak(array, ~_union([affected, *_affected(array, others).values()]))
        if fill <= 2 * data:
            return None
        if fill > _DWARFING_RATIO * data > 0:
            self._tracker.dwarfing.add(value)
        # A fill that is to be outranked must stay on its side of the data. One that is to be discarded changes sides,
        # since a function that saturates would hide a mere change of size.
        if value in self._masks.before_layers and value not in self._masks.before_outranking:
            varied = self._at_origin(value, array, -0.5)
        return None if varied is None else _Variant(varied, fill)

    def _at_origin(self, value: Value, array: Array, factor: float) -> Array | None:
        """The array with `factor` times the fills that come in at `value`; `None` if none do."""
        if value in self._masks.chosen:
            return self._with_other_fills(value, factor)
        if value in self._masks.initial and is_huge(abs(constant_number(value) or 0), 0):
            return _varied(array, np.isfinite(compact(array)), factor)
        if value not in self._masks.added:
            return None
        varied = _varied(array, fills_among_zeros(compact(array)), factor)
        if varied is None and constant_array(value) is not None:
            self._tracker.refuted.add(value)
        return varied

    def _with_other_fills(self, value: Value, factor: float) -> Array | None:
        """The result of an op that chooses elements, with `factor` times the fills that it chooses from."""
        op = producer(value)
        assert op is not None
        operands = [self._live.get(operand) for operand in op.inputs]
        is_varied = False
        for side in self._masks.chosen[value]:
            operand = operands[side]
            if operand is not None and operand.size:
                least = compact(operand)
                is_one_number = least.min() == least.max()
                varied = _varied(operand, np.isfinite(least) if is_one_number else fills_among_zeros(least), factor)
                if varied is not None:
                    operands[side], is_varied = varied, True
        return _evaluated(op, operands, value) if is_varied else None

    def _propagated(self, value: Value, array: Array) -> dict[Value, _Variant]:
        """The variants of a result, from those of the operands."""
        op = producer(value)
        if not self._variants or op is None or not is_real(value) or not _computes(op):
            return {}
        operands = [self._live.get(operand) for operand in op.inputs]
        given = [self._variants_of(operand) for operand in operands]
        variants = {}
        for origin in {origin: None for some in given for origin in some}:
            own = [some.get(origin) for some in given]
            sources = [(x, v) for x, v in zip(operands, own, strict=True) if x is not None and v is not None]
            varied = _evaluated(op, [x if v is None else v.array for x, v in zip(operands, own, strict=True)], value)
            if varied is None or _outranks_data(op, operands[0], given[0], _differs(array, varied)):
                self._tracker.refuted.add(origin)
            elif _lives_on(op, array, varied, max(variant.fill for _, variant in sources)):
                variants[origin] = _variant_after(op, array, varied, sources)
        return variants

    def _may_go_on(self, origin: Value, variant: _Variant, array: Array) -> bool:
        """Judge a fill that has arrived where results depend on it. That makes it data, however large it is.

        Only the extreme of a row that is masked throughout is no quantity. It too is kept if a range can hold it.
        """
        if not _matters(array, variant.array, variant.fill):
            return False
        is_mask = variant.is_of_empty_rows and origin in self._tracker.dwarfing
        (self._tracker.emptying if is_mask else self._tracker.refuted).add(origin)
        return is_mask

    def _judge_returned(self, result: Array) -> set[Value]:
        """Refute what is not the fill of a masked result, and return the origins of fills that a range can hold."""
        variants = self._variants_of(result)
        data = _data_peak(result, variants) if variants else 0
        too_small = set()
        for origin, variant in variants.items():
            if not _matters(result, variant.array, variant.fill):
                continue
            fills = result[_differs(result, variant.array)].astype(np.float64)
            least = np.abs(fills).min()
            is_bias = origin not in self._masks.chosen and fills.max() > 0  # what is added to hide something lowers it
            if variant.is_mixed or is_bias or least <= 2 * data or not (data or least > HIDING_GAP):
                self._may_go_on(origin, variant, result)
            elif least <= self._tracker.least_returned_ratio * data:
                too_small.add(origin)
            else:
                self._tracker.returned.add(origin)
        return too_small


def _computes(op: Op) -> bool:
    """Whether its results are new arrays. Those of a call, a loop or a tuple have their variants already."""
    is_control = bool(op.regions) and not isinstance(op, hlo.ReduceOp | hlo.ReduceWindowOp | hlo.ScatterOp | hlo.SortOp)
    return not (is_control or op.name == "func.call" or isinstance(op, hlo.CompositeOp | hlo.GetTupleElementOp))


def _evaluated(op: Op, operands: Sequence[Array | None], result: Value) -> Array | None:
    """One result of `op` on other operands; `None` if it cannot be computed apart from its program."""
    constants = {value: array for value in captured_by(op) if (array := constant_array(value)) is not None}
    if any(operand is None for operand in operands) or op.has_effects or not can_evaluate(op, constants):
        return None
    return np.asarray(evaluate(op, operands, constants)[op.outputs.index(result)])


def _varied(array: Array, fills: Array | None, factor: float) -> Array | None:
    if fills is None or not fills.any():
        return None
    least = compact(array)
    return np.broadcast_to(np.where(fills, least * factor, least).astype(array.dtype), array.shape)


def _outranks_data(op: Op, operand: Array | None, variants: dict[Value, _Variant], affected: Array) -> bool:
    """Whether a fill has decided the maximum of a row that holds data. A softmax would subtract that unnoticed."""
    if not isinstance(op, hlo.ReduceOp) or mixes(op) or operand is None or not variants or not affected.any():
        return False
    is_fill = _union([~np.isfinite(operand), *_affected(operand, variants).values()])
    is_before_layers = any(variant.is_mixed for variant in variants.values())
    return not is_before_layers and bool((affected & ~is_fill.all(op.dimensions.data)).any())


def _variant_after(op: Op, array: Array, varied: Array, sources: list[tuple[Array, _Variant]]) -> _Variant:
    """The variant of a result, given each operand that has one."""
    fill = max(variant.fill for _, variant in sources)
    if mixes(op) or isinstance(op, hlo.MultiplyOp | hlo.DivideOp):  # a sum, in which fills may cancel, scales nothing
        fill = _change(array, varied) * min(
            v.fill / (_change(operand, v.array) or v.fill or 1) for operand, v in sources
        )
    is_mixed = mixes(op) or any(variant.is_mixed for _, variant in sources)
    is_of_empty_rows = all(variant.is_of_empty_rows for _, variant in sources)
    if takes_extreme(op) and not is_mixed:  # a fill on the losing side is picked only for want of data
        picked = array[_differs(array, varied)]
        is_of_empty_rows = bool((picked > 0 if reducer_of(op) is hlo.MinimumOp else picked < 0).all())
    return _Variant(varied, fill, is_mixed, is_of_empty_rows)


def _lives_on(op: Op, array: Array, varied: Array, fill: float) -> bool:
    """Whether a variant is worth following. In a row that is masked throughout, a softmax leaves only its rounding."""
    is_exponential = isinstance(op, hlo.ExponentialOp | hlo.Exp2Op)
    return _matters(array, varied, fill) if is_exponential else bool(_differs(array, varied).any())


def _matters(array: Array, varied: Array, fill: float) -> bool:
    """Whether a variant differs by more than the rounding error of a sum with the fill."""
    change = _change(array, varied)
    return bool(change) and not change <= EPSILON * fill < np.inf


def _change(array: Array, varied: Array) -> float:
    """The most by which an element differs in the variant."""
    differs = _differs(array, varied)
    with np.errstate(all="ignore"):
        change = np.abs(array[differs].astype(np.float64) - varied[differs]).max(initial=0)
    return float(change) if np.isfinite(change) else np.inf


def _differs(array: Array, varied: Array) -> Array:
    """Where a finite element is another in the variant."""
    return np.asarray((array != varied) & np.isfinite(array))


def _affected(array: Array, variants: dict[Value, _Variant]) -> dict[Value, Array]:
    return {origin: _differs(array, variant.array) for origin, variant in variants.items()}


def _data_peak(array: Array, variants: dict[Value, _Variant]) -> float:
    """The greatest size of an element that no fill affects."""
    return _peak(array, ~_union(list(_affected(array, variants).values())))


def _peak(array: Array, where: Array) -> float:
    return float(np.abs(array[where & np.isfinite(array)]).max(initial=0))


def _union(arrays: Sequence[Array]) -> Array:
    return np.asarray(reduce(np.logical_or, arrays))


def _holds_floats(array: Array) -> bool:
    return ScalarType.of(array.dtype).is_float
