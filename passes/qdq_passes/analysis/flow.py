"""Data flow through calls, loops and branches, which forward values unchanged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.ir import Op, Value, blocks_of, terminator
from qdq_passes.analysis.calls import callee_of


def passed_on(op: Op, functions: Mapping[str, FuncOp]) -> list[tuple[Value, Value]] | None:
    """Each value that `op` forwards, with the argument or result that gets it; `None` for an op that computes."""
    links: list[tuple[Sequence[Value], Sequence[Value]]]
    callee = functions.get(callee_of(op) or "")
    if callee is not None and len(blocks_of(callee)) == 1:
        links = [(op.inputs, callee.block.args), (terminator(callee.block).inputs, op.outputs)]
    elif isinstance(op, hlo.WhileOp):
        condition, body = blocks_of(op)
        sources = (op.inputs, terminator(body).inputs)
        links = [(source, target) for source in sources for target in (condition.args, body.args, op.outputs)]
    elif isinstance(op, hlo.IfOp | hlo.CaseOp):
        links = [(terminator(branch).inputs, op.outputs) for branch in blocks_of(op)]
    elif isinstance(op, hlo.OptimizationBarrierOp):
        links = [(op.inputs, op.outputs)]
    else:
        return None
    return [pair for sources, targets in links for pair in zip(sources, targets, strict=False)]
