"""Computing constants that folding leaves alone because they would grow, such as the matrix of a resize."""

from collections.abc import Callable

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import BlockDequantizeOp
from qdq_dialect.ir import Op, Value, set_operand, type_of
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis.evaluation import constant_ops, evaluate_ops
from qdq_passes.analysis.graphs import postorder
from qdq_passes.analysis.values import Edge, is_quantizable_float, uses_of
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.cleanup import remove_dead_ops


def precompute_operands(module: ModuleOp, is_wanted: Callable[[Op], bool]) -> None:
    """Give each wanted op a constant for each float operand that depends on no argument."""
    feeders = constant_ops(module, but=(BlockDequantizeOp,))  # those weights are rounded already
    for op in feeders:
        for value in op.outputs:
            edges = [edge for edge in uses_of(value) if edge.op not in feeders and is_wanted(edge.op)]
            if edges and is_quantizable_float(value) and constant_array(value) is None:
                _replace_by_constant(value, postorder([op], feeders), edges)
    remove_dead_ops(module)


def _replace_by_constant(value: Value, ops: list[Op], edges: list[Edge]) -> None:
    """Let `edges` read a constant in the place of `value`, which the last of `ops` gives."""
    constant = Builder(ops[-1]).constant(evaluate_ops(ops)[value], type_of(value).stored).value
    for edge in edges:
        set_operand(*edge, constant)
