"""Writing TOSA's ops into a block, each once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Block

from qdq_dialect.builtin.attributes import OpaqueAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import OpaqueType, Shape, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.location import Location
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.ir import Op, Value, erase, ops_of, producer, shape_of, type_of
from qdq_dialect.registry import built_in_class
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.chip import Unfit

MOST_DIMENSIONS, MOST_BYTES = 6, 2**31 - 1
"""At TOSA's level 8K."""


class Graph:
    def __init__(self, block: Block, location: Location) -> None:
        self.build, self._block = Builder.at_end(block, location), block
        self._made: dict[Hashable, Value] = {}

    def move_to(self, location: Location) -> None:
        self.build.cursor = self.build.cursor._replace(location=location)

    def op(self, name: str, operands: Sequence[Value], shape: Shape, element: ScalarType, **properties: Any) -> Value:
        if len(shape) > MOST_DIMENSIONS or not 0 < prod(shape) * -(-element.bits // 8) <= MOST_BYTES:
            limits = f"up to {MOST_DIMENSIONS} dimensions and 2 GB, and none that is empty"
            raise Unfit(f"it needs a tensor of shape {list(shape)}; TOSA's have {limits}")
        return self._once(name, operands, TensorType(shape, element), properties)

    def like(self, name: str, x: Value, *others: Value, shape: Shape | None = None, **properties: Any) -> Value:
        """An op whose result has the element type of `x`, and by default its shape."""
        return self.op(name, [x, *others], shape_of(x) if shape is None else shape, type_of(x).stored, **properties)

    def again(self, op: Op, operands: Sequence[Value], element: ScalarType, **properties: Any) -> Value:
        """`op` with other operands and another element type."""
        return self.op(op.mnemonic, operands, shape_of(op.output), element, **op.properties | properties)

    def constant(self, values: ArrayLike, element: ScalarType) -> Value:
        array = np.asarray(values)
        return self.op("const", [], array.shape, element, values=DenseAttr.of(array, element))

    def sizes(self, sizes: Sequence[int]) -> Value:
        values = DenseAttr.of(np.array(sizes, np.int64), ScalarType("index"))
        return self._once("const_shape", [], OpaqueType(f"!tosa.shape<{len(sizes)}>"), {"values": values})

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        if source := made_by(x, "reshape"):
            x = source.inputs[0]
        return x if shape_of(x) == tuple(shape) else self.like("reshape", x, self.sizes(shape), shape=tuple(shape))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        perms = OpaqueAttr(f"array<i32: {', '.join(map(str, order))}>")
        return self.like("transpose", x, shape=tuple(shape_of(x)[dim] for dim in order), perms=perms)

    def remove_unused(self) -> None:
        for op in reversed(ops_of(self._block)):
            if op.outputs and op.output.first_use is None:
                erase(op)

    def _once(self, name: str, operands: Sequence[Value], type: Type, properties: dict[str, Any]) -> Value:
        key, kind = (name, *operands, type, *sorted(properties.items())), built_in_class(f"tosa.{name}")
        if key not in self._made:
            assert kind is not None
            self._made[key] = self.build.op(kind, operands, [type], **properties).output
        return self._made[key]


def made_by(value: Value, *names: str) -> Op | None:
    """The op that gives `value`, if it is one of those."""
    op = producer(value)
    return op if op is not None and op.mnemonic in names else None


def array_of(constant: Value) -> Array:
    op = made_by(constant, "const")
    values = op and op.properties["values"]
    assert isinstance(values, DenseAttr)
    return values.array.astype(np.int64)
