"""Recording a run, and walking it backwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block

from qdq.quantizer.gradients.rules import operand_gradient
from qdq.quantizer.gradients.step import Step
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.mapped import release_pages
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import FusedOp
from qdq_dialect.interpreter import Interpreter, tensors_in
from qdq_dialect.interpreter.elements import load
from qdq_dialect.ir import Op, Value, producer, type_of

_PASS_ON = (
    hlo.WhileOp,
    hlo.IfOp,
    hlo.CaseOp,
    hlo.CompositeOp,
    hlo.GetTupleElementOp,
    hlo.OptimizationBarrierOp,
    FusedOp,
)
_READ_SHAPES = ("stablehlo.get_dimension_size", "shape.shape_of", "chlo.constant_like")
"""What is made of constants and sizes is a constant, as it would be if the shapes were static."""


class Visit(NamedTuple):
    value: Value
    """A float value: an op's result, or an argument of a block."""
    array: Array
    """What it held on this execution. A value in a loop is visited once a turn."""
    gradient: Array
    """Of `sum(seed * result)` with respect to it, all uses summed. What would not be finite is zero."""
    operands: Sequence[Array]
    """The arrays that its op read; none for block arguments and the results of control flow."""


@dataclass(eq=False, slots=True)
class _Node:
    """One execution of a value that depends on an argument."""

    value: Value
    array: Array
    operands: Sequence[Array]
    source: _Node | None
    """The node whose array was passed on unchanged, if one was."""


class Tape:
    """One run of a function, with every array that depends on its arguments."""

    def __init__(self, interpreter: Interpreter, name: str, arguments: Sequence[Array]) -> None:
        self._name = name
        self._in_tuples = {id(x): x for x in tensors_in([x for x in arguments if isinstance(x, tuple)])}
        self._latest: dict[Value, Array] = {}
        self._nodes: dict[int, _Node] = {}
        """By the `id` of the array, in the order of the run."""
        self.results: list[Array] = tensors_in(interpreter.run(name, arguments, self._observe))
        self._latest.clear()

    def backward(self, seeds: Sequence[Array | None]) -> Iterator[Visit]:
        """The float values that depend on an argument and that a gradient reaches, last first. A seed is a result's."""
        gradients: dict[_Node, Array] = {}
        for result, seed in zip(self.results, seeds, strict=True):
            if seed is not None and (end := self._float_node(result)):
                _accumulate(gradients, end, np.broadcast_to(seed, result.shape))
        for node in reversed(self._nodes.values()):
            if node in gradients:
                gradient = gradients.pop(node)
                yield Visit(node.value, node.array, gradient, node.operands)
                self._pass_back(node, gradient, gradients)
                _release(node.operands)

    def _observe(self, value: Value, array: Array) -> Array:
        op, source = producer(value), self._nodes.get(id(array))
        operands: tuple[Array, ...] = ()
        depends = source is not None or id(array) in self._in_tuples or self._is_argument(value)
        if op is not None and _computes(op):
            operands = tuple(self._latest[operand] for operand in op.inputs if operand in self._latest)
            depends = depends or any(id(operand) in self._nodes for operand in operands)
            _release(operands)
        if depends:
            # A view of its own tells this value's uses from those of the others that hold the same array.
            array = array.view()
            self._nodes[id(array)] = _Node(value, array, operands, source)
        self._latest[value] = array
        return array

    def _is_argument(self, value: Value) -> bool:
        function = value.owner.parent_op() if isinstance(value.owner, Block) else None
        return isinstance(function, Op) and function.get("sym_name") == self._name

    def _float_node(self, array: Array) -> _Node | None:
        node = self._nodes.get(id(array))
        return node if node and is_float(node.value) else None

    def _pass_back(self, node: _Node, gradient: Array, gradients: dict[_Node, Array]) -> None:
        if node.source:
            _accumulate(gradients, node.source, gradient)
            return
        op = producer(node.value)
        wanted = {side: found for side, x in enumerate(node.operands) if (found := self._float_node(x))}
        if op is None or not wanted or not gradient.size or len(node.operands) != len(op.inputs):
            return
        numbers = [load(x, type_of(value)) for x, value in zip(node.operands, op.inputs, strict=True)]
        step = Step(op, numbers, load(node.array, type_of(node.value)), op.outputs.index(node.value), gradient)
        for side, operand in wanted.items():
            with np.errstate(all="ignore"):
                part = operand_gradient(step, side) if operand.array.size else None
            if part is not None:
                _accumulate(gradients, operand, part)


def _release(operands: Sequence[Array]) -> None:
    """The tape holds on to every weight, so the pages of mapped ones would stay."""
    for operand in operands:
        release_pages(operand)


def _computes(op: Op) -> bool:
    """Whether its results are made of the elements of its operands, rather than passed on or made of their shapes."""
    return not (isinstance(op, _PASS_ON) or op.name in ("func.call", *_READ_SHAPES))


def _accumulate(gradients: dict[_Node, Array], node: _Node, part: Array) -> None:
    """Each part is made finite by itself, so that a `0 * inf` on one path does not wipe out the others."""
    with np.errstate(all="ignore"):
        part = _finite(np.asarray(part, np.float64 if node.array.dtype == np.float64 else np.float32))
        gradients[node] = _finite(np.asarray(gradients[node] + part)) if node in gradients else part


def _finite(array: Array) -> Array:
    is_finite = np.isfinite(array)
    return array if is_finite.all() else np.where(is_finite, array, 0)
