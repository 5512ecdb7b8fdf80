"""For each quantized layer, the value of the float model that it stands for.

Names and locations may be missing, so none is used. The dots and convolutions of the two programs are paired by order
and shape. A layer's counterpart is one of the float values of its shape that follow the same dot, and one sample tells
which: the dot itself, the sum with the bias, the activation, and so on.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from qdq.io.samples import Sample
from qdq.metrics import Noise
from qdq.reports.rows import result_of
from qdq.reports.runs import Runner, real, stored
from qdq_dialect.builtin.attributes import IntAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, blocks_of, ops_of, shape_of, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction

_STAGE = "report.stage"
_AFTER_NO_DOT = 0
_TURNS = 2
"""On the first turn of a loop its state is often zero, and then a sum cannot be told from one of its terms."""


def number_stages(pairs: Iterable[tuple[Op, Op]]) -> None:
    """Give both dots of each pair one number. It is an attribute, so that grouping carries it into the fused op."""
    for stage, pair in enumerate(pairs, _AFTER_NO_DOT + 1):
        for op in pair:
            op.attributes[_STAGE] = IntAttr(stage)


def find_counterparts(floating: Runner, quantized: Runner, layers: Sequence[Op], sample: Sample) -> dict[Value, Value]:
    """The counterpart of the result of each layer. A layer whose dot has no partner has none."""
    float_stages, stages = _stages(floating.module), _stages(quantized.module)
    paired = [
        layer for layer in layers if all(_STAGE in op.attributes for op in walk(layer) if isinstance(op, Contraction))
    ]
    keys = {result: (stages[result], shape_of(result)) for result in map(result_of, paired) if result in stages}
    wanted = set(keys.values())
    candidates: defaultdict[tuple[int, Shape], dict[Value, list[Array]]] = defaultdict(dict)
    counterparts: dict[Value, Value] = {}
    visits: Counter[Value] = Counter()

    def collect(value: Value, array: Array) -> None:
        key = float_stages.get(value, -1), shape_of(value)
        if key in wanted and type_of(value).stored.is_float:
            turns = candidates[key].setdefault(value, [])
            if len(turns) < _TURNS:
                turns.append(array)

    def choose(value: Value, array: Array) -> Array | None:
        """Take the nearest candidate, and go on from it, so that a bad layer does not blur later choices."""
        turn = visits[value]
        if value not in keys or turn == _TURNS:
            return None
        visits[value] += 1
        seen = {candidate: turns[turn] for candidate, turns in candidates[keys[value]].items() if turn < len(turns)}
        fitting = {candidate: x for candidate, x in seen.items() if x.shape == array.shape}
        if not fitting:
            return None
        counterparts[value] = min(reversed(fitting), key=lambda candidate: _distance(fitting[candidate], value, array))
        return stored(fitting[counterparts[value]], value)

    floating.run(sample, collect)
    quantized.run(sample, choose)
    return counterparts


def _distance(candidate: Array, value: Value, array: Array) -> tuple[float, float]:
    """The error of `array` against a candidate that is rounded and clipped alike, then against the candidate itself.

    The first decides, so that a bad range does not lead to another candidate.
    """
    actual, rounded, plain = real(array, value), Noise(), Noise()
    rounded.add(actual, real(stored(candidate, value), value), ~np.isfinite(actual))
    plain.add(actual, np.asarray(candidate), ~np.isfinite(actual))
    return rounded.noise, plain.noise


def _stages(module: ModuleOp) -> dict[Value, int]:
    """For each tensor that depends on an argument, the stage of the last dot that it depends on."""
    stages: dict[Value, int] = {}

    def mark(values: Iterable[Value], stage: int) -> None:
        if stage >= _AFTER_NO_DOT:
            stages.update((value, stage) for value in values if isinstance(value.type, TensorType))

    def visit(op: Op, around: int) -> int:
        stage = max((stages.get(operand, -1) for operand in op.inputs), default=around)
        latest = max(stage, op.get(_STAGE, -1))
        for block in blocks_of(op):
            mark(block.args, stage)
            latest = max(latest, *(visit(inner, -1) for inner in ops_of(block)))
        mark(op.outputs, latest)
        return latest

    visit(module.main, _AFTER_NO_DOT)
    return stages
