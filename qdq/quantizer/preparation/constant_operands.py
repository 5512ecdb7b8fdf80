"""Computing constants that folding leaves alone because they would grow, such as the matrix of a resize."""

from collections.abc import Callable

from qdq.quantizer.contractions import is_quantizable_float, uses_of
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import can_evaluate, evaluate
from qdq_dialect.ir import Op, Value, producer, set_operand, type_of, walk
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.cleanup import remove_dead_ops

_MAX_ELEMENTS = 1 << 26
_NEVER = (hlo.WhileOp, hlo.RngOp, hlo.CustomCallOp)


def precompute_operands(module: ModuleOp, is_wanted: Callable[[Op], bool]) -> None:
    """Give each wanted op a constant for each float operand that depends on no argument."""
    known: dict[Value, None] = {}
    for op in walk(module):
        if all(operand in known for operand in op.inputs) and _is_computable(op):
            known.update(dict.fromkeys(op.outputs))
    wanted = {
        value: edges
        for value in known
        if is_quantizable_float(value) and constant_array(value) is None
        if (edges := [e for e in uses_of(value) if is_wanted(e.op) and not any(r in known for r in e.op.outputs)])
    }
    for value, edges in wanted.items():
        source = producer(value)
        assert source is not None
        constant = Builder(source).constant(_compute(value), type_of(value).stored).value
        for edge in edges:
            set_operand(*edge, constant)
    remove_dead_ops(module)


def _is_computable(op: Op) -> bool:
    types = [value.type for value in op.outputs]
    if not all(isinstance(t, TensorType) and 0 <= t.size <= _MAX_ELEMENTS and not t.has_quantized for t in types):
        return False
    return bool(types) and not op.has_effects and not isinstance(op, _NEVER) and can_evaluate(op)


def _compute(value: Value) -> Array:
    arrays: dict[Value, Array] = {}
    stack = [value]
    while stack:
        op = producer(stack[-1])
        assert op is not None
        if missing := [operand for operand in op.inputs if operand not in arrays]:
            stack += missing
        elif stack.pop() not in arrays:
            arrays.update(zip(op.outputs, evaluate(op, [arrays[operand] for operand in op.inputs]), strict=True))
    return arrays[value]
