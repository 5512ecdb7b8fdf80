"""Elementwise ops whose inputs have few bits become a `qdq.chain`, which is lowered to one table."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import ChainOp
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.values import ops_behind, variables
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.outline import Outline
from qdq_passes.lowering.tables import SmallTable

_MOST_ENTRIES = 2**20
_MOST_DETOURS = 4  # roundings crossed in a row without coming back to one input


@dataclass
class Chain:
    result: Value
    inputs: list[Value]
    bits: int
    """Of all inputs together."""
    ops: list[Op] = field(default_factory=list)

    @property
    def is_costly(self) -> bool:
        return any(isinstance(op, (*SmallTable.root, UnknownOp, hlo.CustomCallOp)) for op in self.ops)

    def group(self, exact: Exact) -> None:
        Outline(self.result, [exact.input(x) for x in self.inputs]).replace(ChainOp)


def is_elementwise(op: Op) -> bool:
    if isinstance(op, hlo.ElementwiseOp):
        return True
    is_function = op.name.startswith("chlo.") or op.get("call_target_name", "").startswith("mhlo.")
    if not is_function or len(op.inputs) != 1 or len(op.outputs) != 1:
        return False
    from qdq_dialect.interpreter import can_evaluate  # slow to load, and few programs have such ops

    return can_evaluate(op)


def find_chain(root: Op, exact: Exact, most_bits: int, most_inputs: int = 1, by_channel: bool = False) -> Chain | None:
    """The longest chain that ends at `root`. It goes on through a rounding that nothing outside it reads.

    Constants and parameters may vary only `by_channel`, which takes a table for each channel.
    """
    best: Chain | None = None
    inputs: list[Value] = []
    inside: dict[Op, None] = {}
    channels: Shape = ()
    following: Op | None = root
    detours = best_length = 0
    while following is not None and detours < _MOST_DETOURS and (found := _stretch(following)) is not None:
        inside |= dict.fromkeys(found[0])
        inputs = list(dict.fromkeys(x for x in (*inputs, *found[1]) if x is not following.output))
        elements = [exact.element(x) if shape_of(x) == shape_of(root.output) else None for x in inputs]
        if not 1 <= len(inputs) <= 2 or None in elements or (varying := _channels(found[0], channels)) is None:
            break
        channels, detours = varying, detours + 1
        rank = type_of(root.output).rank
        shape = np.broadcast_shapes(channels, *(e.parameters(rank)[0].shape for e in elements if e))
        bits = sum(element.bits for element in elements if element)
        most_channels = _MOST_ENTRIES >> bits if by_channel else 1
        if len(inputs) <= most_inputs and bits <= most_bits and prod(shape) <= most_channels:
            best, best_length, detours = Chain(root.output, inputs, bits), len(inside), 0
        following = next(filter(None, (_private_producer(x, inside) for x in inputs)), None)
    if best is not None:
        best.ops = list(inside)[:best_length]
    return best


def why_no_table(root: Op, exact: Exact) -> str:
    """For a `root` at which no chain ends."""
    if (found := _stretch(root)) is None or not found[1]:
        return "it is no function of quantized values"
    for value in found[1]:
        if exact.element(value) is None:
            source = "an argument" if (op := producer(value)) is None else f"the result of {op.name}"
            return f"it depends on {source}, whose values no quantized type holds"
    bits = sum(element.bits for element in map(exact.element, found[1]) if element)
    return f"it depends on {bits} bits" + (", and a table takes at most 16" if bits > 16 else " in too many channels")


def _stretch(last: Op) -> tuple[list[Op], list[Value]] | None:
    """The ops from `last` back to the nearest roundings."""

    def sources(op: Op) -> list[Value] | None:
        if op is not last and (quantized(op.outputs[0]) or not is_elementwise(op)):
            return None
        operands = variables(op)
        is_entry = isinstance(op, hlo.ConvertOp) and is_float(op.output) and not is_float(op.operand)
        return None if is_entry and operands and not _is_computed(operands[0]) else operands

    return ops_behind(last.output, sources)


def _is_computed(value: Value) -> bool:
    """Whether integers or booleans come from real values, as those of a comparison do."""
    op = producer(value)
    return isinstance(op, hlo.ElementwiseOp) and any(is_float(x) or quantized(x) for x in op.inputs)


def _channels(ops: list[Op], shape: Shape) -> Shape | None:
    for op in ops:
        if (element := quantized(op.output)) and element.is_per_axis:
            shape = np.broadcast_shapes(shape, element.parameters(type_of(op.output).rank)[0].shape)
        for constant in filter(is_constant, op.inputs):
            if (array := real_constant(constant)) is None:
                return None
            if (stored := quantized(dequantized(constant) or constant)) and stored.is_per_axis:
                shape = np.broadcast_shapes(shape, stored.parameters(type_of(constant).rank)[0].shape)
            shape = np.broadcast_shapes(shape, array.shape) if array.ndim else shape
    return shape


def _private_producer(value: Value, inside: dict[Op, None]) -> Op | None:
    op = producer(value)
    if op is None or not quantized(value) or not is_elementwise(op):
        return None
    for use in value.uses:
        user = use.operation
        if user not in inside or user.parent is not op.parent:
            return None
        if isinstance(user, hlo.UniformDequantizeOp) and any(u.operation not in inside for u in user.result.uses):
            return None
    return op
