"""Which ops the kernels take from XLA: the products, and all around them that they can compute."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import prod

from qdq.native.codegen.elementwise import is_known, operations_of
from qdq.native.kernel import DATA_TYPES
from qdq.native.planning.memory import VIEWS
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import f32, i1, i32, i64
from qdq_dialect.ir import Op, producer, shape_of, type_of, users
from qdq_dialect.stablehlo.constant_values import constant_number, is_constant
from qdq_passes.analysis.movement import is_lookup, reducer_of

_MOST_ROWS = 8
"""Of a float dot. With more than a tile of them, XLA's own product uses each element that it loads more often."""
_REDUCERS = (hlo.AddOp, hlo.MaximumOp, hlo.MinimumOp, hlo.AndOp, hlo.OrOp)


def select(ops: Sequence[Op], products: Collection[Op]) -> set[Op]:
    """Those of a block's `ops` that follow from a product, and those that serve only such ops."""
    chosen: set[Op] = set()
    for op in ops:
        if op in products or (any(producer(x) in chosen for x in op.inputs) and _can_compute(op)):
            chosen.add(op)
    for op in reversed(ops):
        if _can_compute(op) and not is_constant(op.output) and chosen.issuperset(users(op.output)):
            chosen.add(op)
    return chosen


def _can_compute(op: Op) -> bool:
    types = [value.type for value in (*op.inputs, *op.outputs)]
    if len(op.outputs) != 1 or not op.inputs:
        return False
    if not all(isinstance(t, TensorType) and t.is_static and t.size and t.element in DATA_TYPES for t in types):
        return False
    element = type_of(op.output).stored
    if isinstance(op, hlo.PadOp):
        cuts_off = min((*op.edge_padding_low.data, *op.edge_padding_high.data), default=0) < 0
        return not cuts_off and constant_number(op.padding_value) is not None
    if isinstance(op, hlo.ReduceOp | hlo.ReduceWindowOp):
        return _can_reduce(op)
    if isinstance(op, hlo.GatherOp):
        return (
            is_lookup(op)
            and op.slice_sizes.data == (1,)
            and type_of(op.start_indices).element is i32
            and element is not i1
        )
    if isinstance(op, hlo.ElementwiseOp) or (op.name in ("chlo.erf", "chlo.erfc") and types == [types[0]] * 2):
        if op.get("compare_type") == "TOTALORDER" or "result_accuracy" in op.properties:
            return False
        return op.name.startswith(("stablehlo.", "chlo.")) and is_known(op.mnemonic, element)
    if isinstance(op, hlo.DotOp | hlo.DotGeneralOp):
        return all(type_of(x).element is f32 for x in (*op.inputs, op.output)) and _has_few_rows(op)
    if isinstance(op, hlo.DynamicUpdateSliceOp):
        return all(type_of(start).element in (i32, i64) for start in op.inputs[2:])
    return isinstance(op, (*VIEWS, hlo.ConcatenateOp))


def _has_few_rows(op: hlo.DotOp | hlo.DotGeneralOp) -> bool:
    """Whether it is a dot of activations that reading them bounds, as attention's are in a decoding step."""
    if len(op.dimensions[2]) != 1 or any(map(is_constant, op.inputs)):
        return False
    batches = prod(shape_of(op.lhs)[dim] for dim in op.dimensions[0])
    return min(type_of(x).size for x in op.inputs) // (batches * op.geometry.depth) <= _MOST_ROWS


def _can_reduce(op: hlo.ReduceOp | hlo.ReduceWindowOp) -> bool:
    reducer, element = reducer_of(op), type_of(op.output).stored
    if reducer not in _REDUCERS or reducer.name.removeprefix("stablehlo.") not in operations_of(element):
        return False
    if isinstance(op, hlo.ReduceWindowOp):
        window = op.window
        if any(dilation > 1 for dilation in window.base_dilations) or any(min(edges) < 0 for edges in window.padding):
            return False
    return type_of(op.inputs[0]).element is element and constant_number(op.inputs[1]) is not None
