"""What is worked out once for a block: its steps, and when each value is needed no more."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Block

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.interpreter.kernels import Kernel, kernel_of
from qdq_dialect.ir import Op, Value, ops_of, producer, quantized, type_of, walk

_BROADCASTS_AND_RESHAPE = frozenset(
    f"stablehlo.{name}" for name in ("broadcast", "broadcast_in_dim", "dynamic_broadcast_in_dim", "reshape")
)


class Step(NamedTuple):
    op: Op
    kernel: Kernel
    is_dynamic: bool
    """Its shapes could not be verified before the run."""
    last_uses: list[Value]


def schedule(block: Block) -> list[Step]:
    """A step for each op before the terminator."""
    *ops, end = ops_of(block)
    alive = {value for op in ops for value in op.outputs}.union(block.args).difference(end.inputs)
    steps = []
    for op in reversed(ops):
        last_uses = [value for value in dict.fromkeys((*op.outputs, *_uses(op))) if value in alive]
        alive.difference_update(last_uses)
        kernel = kernel_of(op)
        assert kernel is not None
        types = (value.type for value in (*op.inputs, *op.outputs))
        is_dynamic = "dynamic" in op.name or any(isinstance(t, TensorType) and not t.is_static for t in types)
        steps.append(Step(op, kernel, is_dynamic, last_uses))
    return steps[::-1]


def _uses(op: Op) -> Iterator[Value]:
    for inner in walk(op) if op.regions else (op,):
        yield from inner.inputs


def is_broadcast_or_reshape(op: Op) -> bool:
    return op.name in _BROADCASTS_AND_RESHAPE


def elementwise_ops(block: Block, results: Sequence[Value]) -> list[Op] | None:
    """The ops that `results` depend on, if each element of them depends only on that element of the arguments.

    Splat constants and broadcasts of one value count as that value.
    """
    needed, ops = set(results), []
    for op in reversed(ops_of(block)[:-1]):
        if op.has_effects:
            return None
        if needed.isdisjoint(op.outputs):
            continue
        kernel = kernel_of(op)
        if not ((kernel and kernel.is_elementwise) or _is_uniform(op.outputs[0])):
            return None
        needed.update(op.inputs[:1] if is_broadcast_or_reshape(op) else op.inputs)
        ops.append(op)
    return ops[::-1]


def _is_uniform(value: Value) -> bool:
    """Whether it is a splat constant, or a broadcast of one or of a single element."""
    while op := producer(value):
        element = quantized(value)
        if element is not None and element.is_per_axis:
            return False
        if op.name == "stablehlo.constant":
            data = op.properties["value"]
            return isinstance(data, DenseAttr) and data.is_splat
        if is_broadcast_or_reshape(op) and type_of(op.inputs[0]).size == 1:
            return True
        kernel = kernel_of(op) if len(op.inputs) == 1 else None
        if not (is_broadcast_or_reshape(op) or (kernel and kernel.is_elementwise)):
            return False
        value = op.inputs[0]
    return False
