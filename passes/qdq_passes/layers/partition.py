"""Cuts a float function into layers, each of which grouping takes whole once its edges are quantized."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import i32, ui16
from qdq_dialect.fused.affine import Affine, affine_result, may_be_affine
from qdq_dialect.ir import Op, Value, blocks_of, ops_of, producer, users
from qdq_dialect.stablehlo.constant_values import constant_number, is_constant
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis import budgets
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.analysis.values import is_quantizable_float, is_shared, variables
from qdq_passes.layers.attention import attention_dots
from qdq_passes.layers.chains import is_elementwise
from qdq_passes.layers.epilogue import Stage, float_epilogue, follow_epilogue
from qdq_passes.layers.kinds import LayerKind, kind_by_itself
from qdq_passes.layers.normalization import match_norm
from qdq_passes.layers.pools import summed_count
from qdq_passes.layers.softmax import match_softmax


@dataclass(frozen=True)
class Layer:
    kind: LayerKind
    ops: Sequence[Op]
    """Each after those that feed it, and without constants. Only a softmax or a norm may share some."""
    holds_constants: bool = True
    """Whether its constants are part of it. If not, they are operands like any other."""


def ops_with_control_flow(function: Op) -> list[Op]:
    """The ops of a function in order, with those inside loops and branches but not those inside reducers."""
    found, stack = [], [op for block in blocks_of(function) for op in ops_of(block)][::-1]
    while stack:
        op = stack.pop()
        found.append(op)
        if isinstance(op, CONTROL_FLOW):
            stack += [inner for block in blocks_of(op) for inner in ops_of(block)][::-1]
    return found


@np.errstate(all="ignore")
def find_layers(ops: Iterable[Op]) -> list[Layer]:
    """The layers of `ops`, which are in order. Each op that is needed and is no constant is in one."""
    variable_ops = [op for op in ops if len(op.outputs) != 1 or not is_constant(op.output)]
    layers, others = _row_layers(variable_ops)
    read = {x for layer in layers for x in _inputs(layer.ops)}
    cutter = _Cutter(others, read)
    layers += cutter.linear_layers()
    layers += cutter.functions()
    return layers


def _inputs(ops: Sequence[Op]) -> list[Value]:
    members = set(ops)
    return [x for op in ops for x in variables(op) if producer(x) not in members]


def _row_layers(ops: Sequence[Op]) -> tuple[list[Layer], list[Op]]:
    """Each softmax and norm, and the other ops. One of theirs whose value is read elsewhere is among the others too."""
    layers, others = [], []
    inside: set[Op] = set()
    needed: set[Value] = set()
    for op in reversed(ops):
        if op in inside and needed.isdisjoint(op.outputs):
            continue
        layer = _row_layer(op)
        if layer is None:
            others.append(op)
            needed.update(() if isinstance(op, hlo.GetDimensionSizeOp) else op.inputs)
        else:
            layers.append(layer)
            inside.update(layer.ops)
            needed.update(_inputs(layer.ops))
    return layers, others[::-1]


def _row_layer(op: Op) -> Layer | None:
    if (softmax := match_softmax(op)) is not None:
        return Layer(LayerKind.SOFTMAX, softmax.ops)
    norm = match_norm(op) if all(map(is_quantizable_float, op.outputs)) else None
    if norm is None or (norm.centered and norm.count > budgets.CENTERED_ROW):
        return None
    return Layer(LayerKind.NORM, norm.ops)


class _Cutter:
    """Finds the layers among ops that are in no softmax or norm. No op is in two of them."""

    def __init__(self, ops: Sequence[Op], ends: set[Value]) -> None:
        self._ops, self._free = ops, set(ops)
        self._ends = ends
        """The values that other layers read, and that so cannot be inside one."""
        self._origins: dict[Value, Value] = {}
        """For each value that is an elementwise function of one float value, that value."""

    def linear_layers(self) -> Iterator[Layer]:
        """From first to last, since each takes in the epilogue that follows it."""
        attention = attention_dots(self._ops)
        for op in self._ops:
            if op not in self._free:
                continue
            if (origin := only_origin(op, self._origins)) is not None:
                self._origins[op.output] = origin
            elif isinstance(op, Contraction) and is_float(op.output):
                kind = LayerKind.ATTENTION if op in attention else LayerKind.CONTRACTION
                yield self._with_epilogue(kind, op, float_epilogue(op))
            elif _has_exact_sums(op):
                yield self._with_epilogue(LayerKind.POOL, op, follow_epilogue(op.output, lambda _: True))
            elif (form := affine_form(op)) is not None:
                yield self._with_epilogue(LayerKind.SUM, op, follow_epilogue(op.output, lambda _: True, form=form))

    def _with_epilogue(self, kind: LayerKind, first: Op, stages: Iterable[Stage]) -> Layer:
        ops, move_count = [first], 0
        for stage in stages:
            added = [*stage.moves[move_count:], stage.op]
            crosses_an_end = any(op.output in self._ends for op in (ops[-1], *added[:-1]))
            if crosses_an_end or not self._free.issuperset(added) or not is_quantizable_float(stage.op.output):
                break
            ops, move_count = ops + added, len(stage.moves)
        self._free.difference_update(ops)
        return Layer(kind, ops)

    def functions(self) -> Iterator[Layer]:
        """From last to first, so that each function of one value is met at its end. What is left stands alone."""
        positions = {op: index for index, op in enumerate(self._ops)}
        for op in reversed(self._ops):
            if op not in self._free:
                continue
            ops = self._chain(op, positions) if op.outputs and op.outputs[0] in self._origins else []
            self._free.difference_update(ops or [op])
            if ops:
                yield Layer(LayerKind.FUNCTION, ops)
            else:
                yield Layer(kind_by_itself(op), [op], holds_constants=affine_form(op) is not None)

    def _chain(self, last: Op, positions: dict[Op, int]) -> list[Op]:
        """The most ops up to `last` that read one float value, and whose other values nothing else reads."""
        inside, inputs = {last: None}, set[Value]()
        candidates: list[int] = []  # a heap of negated positions, so that an op comes after all its users
        op, best = last, 0
        shared = 1 if is_shared(last.output) else 0
        while shared < budgets.SHARED_VALUES:
            inside[op] = None
            inputs.discard(op.output)
            for operand in set(variables(op)) - inputs:
                inputs.add(operand)
                source = producer(operand)
                if source is not None and source in self._free and operand in self._origins:
                    heappush(candidates, -positions[source])
            if len(inputs) == 1 and is_float(next(iter(inputs))):
                best = len(inside)
            if not candidates:
                break
            op = self._ops[-heappop(candidates)]
            if op.output in self._ends or not inside.keys() >= set(users(op.output)):
                break
            if is_shared(op.output):
                shared += 1
        return list(inside)[:best][::-1]


def only_origin(op: Op, origins: dict[Value, Value]) -> Value | None:
    """The one float value of which the result of `op` is an elementwise function, given those of earlier values."""
    if len(op.outputs) != 1 or not is_elementwise(op) or op.output.type.has_quantized:
        return None
    if is_float(op.output, least_bits=0) and not is_quantizable_float(op.output):  # the convert to a narrow result
        return None
    found = {origins.get(value, value) for value in op.inputs if constant_number(value) is None}
    origin = found.pop() if len(found) == 1 else None
    return origin if origin is not None and is_quantizable_float(origin) else None


def _has_exact_sums(op: Op) -> bool:
    """Whether it sums floats, and so few that i32 holds the sums of 16-bit ones. Only then can an epilogue follow."""
    count = summed_count(op)
    return count is not None and is_float(op.output) and count * ui16.max <= i32.max


def affine_form(op: Op) -> Affine | None:
    """What `op` computes, if that is a sum of its float operands."""
    if not may_be_affine(op) or not all(is_quantizable_float(x) for x in (*op.inputs, op.output)):
        return None
    return affine_result(op, [Affine.of(x) for x in op.inputs])
