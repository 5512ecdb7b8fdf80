"""Elementwise ops whose inputs have few bits become a `qdq.chain`, which is lowered to one lookup table."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.fused import ChainOp
from qdq_dialect.ir import Op, Value, producer, quantized, shape_of, type_of, users
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis import budgets
from qdq_passes.grouping.exact import ExactValues, why_inexact
from qdq_passes.grouping.outline import Outline
from qdq_passes.grouping.rules import Ending, GroupingRule, Site, Worklist
from qdq_passes.layers.chains import COSTLY_FUNCTIONS, MAYBE_ELEMENTWISE, is_elementwise, match_chain
from qdq_passes.rewriting import Declined


class Chain(NamedTuple):
    ops: list[Op]
    inputs: list[Value]
    bits: int
    """Of all inputs together."""


class _ChainRule(GroupingRule[Chain]):
    def rewrite(self, site: Site, found: Chain, build: Worklist) -> Value:
        return Outline(site.result, [site.facts.exact.input(x) for x in found.inputs]).replace(ChainOp)


class FunctionTable(_ChainRule):
    """A function of one value of up to `most_bits`, where a table is the best form for it.

    That is so if it has a costly op, or if it has several ops and an input of up to `cheap_bits`.
    """

    root = MAYBE_ELEMENTWISE
    endings = Ending.QUANTIZE | Ending.QUANTIZED_OP

    def __init__(self, most_bits: int, cheap_bits: int = 0, benefit: int = 14) -> None:
        self.most_bits, self.cheap_bits, self.benefit = most_bits, cheap_bits, benefit

    def match(self, site: Site) -> Chain | Declined:
        if site.last not in site.facts.in_cheap_chains:
            chain = find_chain(site.last, site.facts.exact, self.most_bits)
            if isinstance(chain, Declined):
                return chain
            is_costly = any(isinstance(op, (*COSTLY_FUNCTIONS, UnknownOp, hlo.CustomCallOp)) for op in chain.ops)
            if len(chain.ops) > 1 and (is_costly or chain.bits <= self.cheap_bits):  # one op has its own patterns
                return chain
            site.facts.in_cheap_chains.update(chain.ops)
        return Declined("a table would save nothing")


class AnyFunctionTable(_ChainRule):
    """Any function of one or two values that a table can hold, with a row for each channel if constants vary."""

    root = MAYBE_ELEMENTWISE
    endings = Ending.QUANTIZE | Ending.DISCRETE
    benefit = 8

    def match(self, site: Site) -> Chain | Declined:
        if isinstance(site.op, hlo.SelectOp) and is_constant(site.op.pred) and site.can_quantize_operands:
            return Declined("a select by a constant mask needs no table")
        chain = find_chain(site.last, site.facts.exact, budgets.TABLE_BITS, by_channel=True)
        if isinstance(chain, Declined):
            return find_chain(site.last, site.facts.exact, budgets.TABLE_BITS, most_inputs=2, by_channel=True)
        return chain


def find_chain(
    last: Op, exact: ExactValues, most_bits: int, most_inputs: int = 1, by_channel: bool = False
) -> Chain | Declined:
    """The longest chain that ends at `last`. It goes on through a rounding that nothing outside it reads.

    Constants and parameters may vary only `by_channel`, which takes a table for each channel.
    """
    best: tuple[int, list[Value], int] | None = None
    reasons: list[str] = []
    inputs: list[Value] = []
    inside: dict[Op, None] = {}
    channels: Shape | None = ()
    following: Op | None = last
    failures = 0  # roundings in a row that gave no chain
    while following is not None and channels is not None and failures < budgets.ROUNDINGS_IN_A_CHAIN:
        found = match_chain(following) if is_elementwise(following) else None
        if found is None:
            break
        inside |= dict.fromkeys(found.ops)
        inputs = list(dict.fromkeys(x for x in (*inputs, *found.inputs) if x is not following.output))
        channels = _varying_shape(found.ops, channels)
        if not inputs or channels is None or any(shape_of(x) != shape_of(last.output) for x in inputs):
            break
        inexact = [x for x in inputs if exact.element(x) is None]
        if inexact or len(inputs) > 2:
            reasons.append(why_inexact(inexact[0]) if inexact else f"it depends on {len(inputs)} values")
            break
        elements = list(filter(None, map(exact.element, inputs)))
        bits, rank = sum(element.bits for element in elements), type_of(last.output).rank
        rows = prod(np.broadcast_shapes(channels, *(element.parameters(rank)[0].shape for element in elements)))
        most_rows = budgets.TABLE_ENTRIES >> bits if by_channel else 1
        failures += 1
        if bits > most_bits:
            reasons.append(f"it depends on {bits} bits, and a table takes at most {most_bits}")
        elif len(inputs) > most_inputs:
            reasons.append(f"it depends on {len(inputs)} values")
        elif rows > most_rows:
            reasons.append(f"it would need a table for each of {rows} channels")
        else:
            best, failures = (len(inside), inputs, bits), 0
        # A longer chain may fit where this one does not, if its inputs come from one value.
        following = next(filter(None, (_private_producer(x, inside) for x in inputs)), None)
    if best is None:
        return Declined(reasons[0] if reasons else "it is no elementwise function of quantized values")
    length, inputs, bits = best
    return Chain(list(inside)[:length], inputs, bits)


def _varying_shape(ops: list[Op], shape: Shape) -> Shape | None:
    """`shape`, broadcast with those of the constants and per-axis parameters of `ops`; `None` if one is unknown."""
    for op in ops:
        constants = list(filter(is_constant, op.inputs))
        for value in (op.output, *(dequantized(x) or x for x in constants)):
            element = quantized(value)
            if element is not None and element.is_per_axis:
                shape = np.broadcast_shapes(shape, element.parameters(type_of(value).rank)[0].shape)
        for array in map(real_constant, constants):
            if array is None:
                return None
            shape = np.broadcast_shapes(shape, array.shape)
    return shape


def _private_producer(value: Value, inside: dict[Op, None]) -> Op | None:
    """The elementwise op that gives the quantized `value`, if only ops `inside` the chain read it."""
    op = producer(value)
    if op is None or not quantized(value) or not is_elementwise(op):
        return None
    for user in users(value):
        if user not in inside or user.parent is not op.parent:
            return None
        if isinstance(user, hlo.UniformDequantizeOp) and any(reader not in inside for reader in users(user.result)):
            return None
    return op
