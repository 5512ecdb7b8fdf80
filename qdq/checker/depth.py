"""Whether the contract, which is for one op or layer, applies to a whole function."""

from xdsl.ir import Block

from qdq.checker import op_kinds
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.fused import BlockQuantizeOp
from qdq_dialect.interpreter import can_evaluate
from qdq_dialect.interpreter.custom_calls import has_reference
from qdq_dialect.ir import Op, Value, blocks_of, ops_of, walk
from qdq_dialect.stablehlo.traits import SumsProducts

Depth = tuple[int, int]
"""The most roundings, and the most dots or convolutions, on a path to a value."""


def is_bounded(function: FuncOp) -> bool:
    """Whether the oracle can follow it: it has only real, integer and boolean tensors, and no calls."""
    for op in list(walk(function))[1:]:
        types = [value.type for value in (*op.inputs, *op.outputs, *(function.block.args if op.IS_TERMINATOR else ()))]
        if not all(isinstance(type, TensorType) and not type.stored.is_complex for type in types):
            return False
        is_structure = op.IS_TERMINATOR or op.name in op_kinds.BRANCHES or op.name == "stablehlo.while"
        if not (is_structure or can_evaluate(op) or has_reference(op)):
            return False
    return True


def rounds_once(function: FuncOp) -> bool:
    return is_bounded(function) and max(depth_of(function)) <= 1


def depth_of(function: FuncOp) -> Depth:
    """The greatest over its results."""
    depths = _depths(function.block, {})
    return max((depth[0] for depth in depths), default=0), max((depth[1] for depth in depths), default=0)


def keeps_order(source: FuncOp, lowered: FuncOp) -> bool:
    """Whether each op of `source` whose body rounds is still there, and so combines its elements in the same order."""
    kept = {op.name for op in walk(lowered)}
    return all(op.name in kept for op in walk(source) if op_kinds.rounds_each_step(op))


def _depths(block: Block, known: dict[Value, Depth]) -> list[Depth]:
    *ops, end = ops_of(block)
    for op in ops:
        sources = [known.get(value, (0, 0)) for value in op.inputs]
        if op.name in op_kinds.BRANCHES:
            sources += [depth for inner in blocks_of(op) for depth in _depths(inner, known)]
            added = [(0, 0)]
        elif op.name == "stablehlo.while":
            sources += [known.get(value, (0, 0)) for inner in walk(op) for value in inner.inputs]
            added = [_added(inner) for inner in walk(op) if inner.name not in op_kinds.STRUCTURE] * 2
        else:
            added = [_added(op)]
        roundings, products = (max((d[i] for d in sources), default=0) + sum(d[i] for d in added) for i in (0, 1))
        known.update(dict.fromkeys(op.outputs, (roundings, products)))
    return [known.get(value, (0, 0)) for value in end.inputs]


def _added(op: Op) -> Depth:
    is_quantized = any(value.type.has_quantized for value in op.outputs)
    rounds = is_quantized and not op_kinds.is_exact(op) and op.name != "stablehlo.bitcast_convert"
    return 1 if rounds or isinstance(op, BlockQuantizeOp) else 0, 1 if isinstance(op, SumsProducts) else 0
