"""Moves the ops of a layer into the region of a fused op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Location
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import (
    Op,
    Value,
    clone,
    erase,
    insert,
    producer,
    quantized,
    region_of,
    replace_uses,
    set_operand,
    shape_of,
    type_of,
)
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.checks import shapes_agree
from qdq_dialect.stablehlo.constant_values import constant_array, is_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.greedy import erase_with_feeders

Fused = TypeVar("Fused", bound=FusedOp)


class Input(NamedTuple):
    source: Value
    """What the layer's ops read."""
    operand: Value
    """What the fused op gets: the same value, or a quantized one that stands for the same numbers."""


class Outline:
    """A copy of the ops between `inputs` and `result`. Their constants are copied too, sharing their data.

    The first inputs may be the operands of a `main` op. Its copy then reads each by its own argument, also where one
    value is given twice.
    """

    def __init__(self, result: Value, inputs: Sequence[Input], main: Op | None = None) -> None:
        root = producer(result)
        assert root is not None
        self._root, self._inputs = root, inputs
        self._operands = [given.operand for given in inputs]
        self._body = region_of(argument_types=map(type_of, self._operands))
        self._build = Builder.at_end(self._body.block, root.location)
        self._entries = [self._enter(*pair) for pair in zip(self._body.block.args, inputs, strict=True)]
        """Each input inside the region, in the type that the ops read."""
        self._copies: dict[Value, Value] = dict(zip(self._operands, self._body.block.args, strict=True))
        self._copies |= {given.source: entry for given, entry in zip(inputs, self._entries, strict=True)}
        self._originals: list[Op] = []
        self._copy_ops()
        if main is not None:
            self._read_in_order(main)

    def _enter(self, argument: Value, given: Input) -> Value:
        """`argument` in the type and the shape of the value that it stands for."""
        source = type_of(given.source)
        if not shapes_agree(shape_of(argument), source.shape):
            argument = reshaped(self._build, argument, source.shape)
        # The op that gave the source may have made a size dynamic or static, and so does the one made here.
        if type_of(argument) == source or quantized(given.source):
            return argument
        if quantized(argument):
            return real_value(self._build, argument, source)
        return self._build.make(hlo.ConvertOp, [argument], source).value

    def _read_in_order(self, op: Op) -> None:
        copy = producer(self._copies[op.output])
        assert copy is not None
        for index, (entry, operand) in enumerate(zip(self._entries, op.inputs, strict=False)):
            if operand is self._inputs[index].source:
                set_operand(copy, index, entry)

    def _copy_ops(self) -> None:
        """Copy the ops behind the result into the region, each after those that feed it."""
        stack = [self._root]
        while stack:
            op = stack[-1]
            missing = [x for x in op.inputs if x not in self._copies and not self._bring_in(x, op)]
            if missing:
                sources = list(filter(None, map(producer, missing)))
                if len(sources) < len(missing):
                    raise Error("the layer reads a value that is not among its inputs", self._root.location)
                stack += sources
            elif stack.pop().output not in self._copies:
                self._copy(op)

    def _bring_in(self, value: Value, user: Op) -> bool:
        """Whether `value` gets into the region without a copy of its ops.

        A shape does, as one more operand, which is added here. So does a dynamic constant, which `_copy` builds anew.
        """
        if not type_of(value).is_static:
            return _sibling(value, user) is not None
        is_shape = is_discrete(value) and "dynamic" in user.name and value is not user.inputs[0]
        if not is_shape or is_constant(value):
            return False
        self._operands.append(value)
        self._copies[value] = self._body.block.insert_arg(value.type, len(self._body.block.args))
        return True

    def _copy(self, op: Op) -> None:
        for operand in op.inputs:
            if operand not in self._copies:
                self._copies[operand] = self._broadcast(operand, self._copies[_sibling(operand, op) or operand])
        insert(clone(op, self._copies), self._body.block)
        self._originals.append(op)

    def _broadcast(self, constant: Value, model: Value) -> Value:
        """A constant of dynamic shape takes that shape from the operand beside it, and so needs no input."""
        build, source = self._build, dequantized(constant) or constant
        array = constant_array(source)
        assert array is not None
        made = build_constant(build, array, type_of(source), build.sizes(build.expr(model)))
        return made if source is constant else real_value(build, made, type_of(constant))

    def beside(self, kind: type[Fused], element: QuantizedType, **properties: Any) -> Value:
        """A fused op that gives the float result in `element`. The ops stay for their other users."""
        real = self._build.expr(self._copies[self._root.output]).to(element.expressed)
        result = self._build.make(hlo.UniformQuantizeOp, [real], real.type.with_element(element))
        return self._close(kind, result.value, self._root.location, properties).output

    def replace(
        self, kind: type[Fused], location: Location | None = None, shape: Shape | None = None, **properties: Any
    ) -> Value:
        """Put a fused op in the place of the result, and erase the ops that nothing else uses.

        With a `shape`, the op gives its result in that shape, and a reshape follows it.
        """
        root = self._root
        shape = shape_of(root.output) if shape is None else shape
        inner = reshaped(self._build, self._copies[root.output], shape)
        fused = self._close(kind, inner, location or root.location, properties)
        for op in self._originals:  # the last op's sharding wins, and one of another shape would not fit
            if op.attributes and shape_of(op.output) == shape and not is_constant(op.output):
                fused.attributes |= op.attributes
        replace_uses(root.output, reshaped(Builder(root), fused.output, shape_of(root.output)))
        for op in reversed(self._originals):
            if op.parent is not None and op.output.first_use is None:
                erase(op)
        for given in self._inputs:
            feeder = producer(given.source)
            if given.source.first_use is None and feeder is not None and feeder.parent is not None:
                erase_with_feeders(feeder)
        return fused.output

    def _close(self, kind: type[Fused], result: Value, location: Location, properties: dict[str, Any]) -> Fused:
        self._build.op(hlo.ReturnOp, [result], ())
        fused = Builder(self._root).op(kind, self._operands, [type_of(result)], [self._body], **properties)
        fused.location = location
        return fused


def _sibling(constant: Value, user: Op) -> Value | None:
    """For a constant, an operand of the same shape that is no constant."""
    if not isinstance(user, hlo.ElementwiseOp) or constant_array(dequantized(constant) or constant) is None:
        return None
    return next((x for x in user.inputs if type_of(x).rank and not is_constant(x)), None)


def reshaped(build: Builder, value: Value, shape: Shape) -> Value:
    """`value`, which may be quantized per tensor, in `shape`."""
    if shape_of(value) == shape:
        return value
    return build.op(hlo.ReshapeOp, [value], [type_of(value).with_shape(shape)]).output


def real_value(build: Builder, value: Value, real: TensorType) -> Value:
    """`value` in the float type `real`: dequantize, and convert if the expressed type is another."""
    element = quantized(value)
    assert element is not None
    return build.make(hlo.UniformDequantizeOp, [value], real.with_element(element.expressed)).to(real.stored).value
