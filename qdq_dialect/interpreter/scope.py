"""The loop that runs a block."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from xdsl.ir import Block, Region

from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.location import Location
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import expand, recast
from qdq_dialect.interpreter.errors import RunError
from qdq_dialect.interpreter.kernels import Kernel, kernel_of
from qdq_dialect.interpreter.schedule import Step, elementwise_ops, is_broadcast_or_reshape, schedule
from qdq_dialect.ir import Op, Value, terminator, type_of
from qdq_dialect.stablehlo.checks import shapes_agree

Observer = Callable[[Value, Array], Array | None]
"""Sees each tensor as it is made. An array that it returns takes the tensor's place."""


@dataclass(slots=True)
class Scope:
    """The live values of one call of a function."""

    functions: Mapping[str, Op] = field(default_factory=dict)
    observe: Observer | None = None
    schedules: dict[Block, list[Step]] = field(default_factory=dict)
    values: dict[Value, Any] = field(default_factory=dict)

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        return replace(self, values={}).run(self.functions[name].regions[0], arguments)

    def run(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        block, values = region.block, self.values
        steps = self.schedules.get(block)
        if steps is None:
            steps = self.schedules[block] = schedule(block)
        self._define(block.args, arguments)
        for op, kernel, is_dynamic, last_uses in steps:
            self._define(op.outputs, self.execute(op, kernel, [values[v] for v in op.inputs], is_dynamic))
            for value in last_uses:
                del values[value]
        returned = terminator(block).inputs
        results = [values[value] for value in returned]
        for value in returned:
            if value.owner is block or value.owner.parent is block:
                values.pop(value, None)
        return results

    def _define(self, names: Sequence[Value], values: Sequence[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            self.values[name] = value
            if self.observe and isinstance(value, np.ndarray):
                replacement = self.observe(name, value)
                if replacement is not None:
                    self.values[name] = replacement

    def execute(self, op: Op, kernel: Kernel, operands: Sequence[Any], is_dynamic: bool = False) -> list[Any]:
        """The results of one op. An error gains the op's name and place."""
        try:
            if not is_dynamic:
                return kernel.run(self, op, operands)
            return self._execute_dynamic(op, kernel, operands)
        except RunError as error:
            if error.location is not None:
                raise
            raise type(error)(f"{_title(op)}: {error.message}", op.location) from None
        except MemoryError:
            raise RunError(f"{_title(op)}: out of memory", op.location) from None

    def _execute_dynamic(self, op: Op, kernel: Kernel, operands: Sequence[Any]) -> list[Any]:
        shapes = [list(x.shape) for x in operands if isinstance(x, np.ndarray)]
        if kernel.is_elementwise and len({tuple(shape) for shape in shapes if shape}) > 1:
            raise RunError(f"the operands have different shapes, {shapes}")
        try:
            results = kernel.run(self, op, operands)
        except (ValueError, IndexError) as error:
            raise RunError(f"operands of shapes {shapes} do not fit: {error}") from None
        for value, result in zip(op.outputs, results, strict=True):
            check_shape(result, value.type, "the result")
        return results

    def apply(self, region: Region, arguments: Sequence[Array], results: Sequence[Value] | None = None) -> list[Array]:
        """A region over scalars, at each position of `arguments`. `results` may name other values than it returns."""
        block = region.block
        results = terminator(block).inputs if results is None else results
        shape = np.broadcast_shapes(*[x.shape for x in arguments])
        ops = elementwise_ops(block, results)
        if ops is None:
            return replace(self, observe=None)._apply_one_by_one(region, [expand(x, shape) for x in arguments])
        inner: dict[Value, Array] = dict(zip(block.args, arguments, strict=True))

        def find(value: Value) -> Array:
            return inner[value] if value in inner else self.values[value]

        for op in ops:
            if is_broadcast_or_reshape(op):
                inner[op.output] = recast(find(op.inputs[0]), type_of(op.inputs[0]), type_of(op.output))
                continue
            kernel = kernel_of(op)
            assert kernel is not None
            (result,) = self.execute(op, kernel, [find(value) for value in op.inputs])
            inner[op.output] = result if op.inputs else compact(result).reshape(())
        return [expand(x, np.broadcast_shapes(shape, x.shape)) for x in map(find, results)]

    def _apply_one_by_one(self, region: Region, arguments: Sequence[Array]) -> list[Array]:
        shape = arguments[0].shape
        results = [np.empty(shape, type_of(value).stored.dtype) for value in terminator(region.block).inputs]
        for index in np.ndindex(shape):
            scalars = self.run(region, [np.asarray(x[index]) for x in arguments])
            for result, scalar in zip(results, scalars, strict=True):
                result[index] = scalar
        return results


def check_shape(array: Any, type: object, what: str, location: Location | None = None) -> None:
    if isinstance(type, TensorType) and not shapes_agree(array.shape, type.shape):
        raise RunError(f"{what} has shape {list(array.shape)}, which is not that of {type}", location)


def _title(op: Op) -> str:
    return str(op.get("call_target_name", op.name))
