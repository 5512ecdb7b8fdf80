"""An update that is read from the tensor that it goes into. jaxlib 0.10.2 may write it while it still reads."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Value, producer, set_operand, walk
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import MOVEMENTS
from qdq_passes.rewriting import Builder


def separate_overlapping_updates(module: ModuleOp) -> None:
    """Let each such update go into a copy. The fault needs a reshape before it, and lowering makes many."""
    for op in [op for op in walk(module) if isinstance(op, hlo.DynamicUpdateSliceOp | hlo.ScatterOp)]:
        update = op.inputs[-1 if isinstance(op, hlo.ScatterOp) else 1]
        if producer(op.inputs[0]) is not None and _is_read_from(update, _before_reshapes(op.inputs[0])):
            operand = Builder(op).expr(op.inputs[0])
            set_operand(op, 0, operand.maximum(operand.barrier()).value)


def _before_reshapes(value: Value) -> Value:
    while isinstance(op := producer(value), (*RESHAPES, hlo.TransposeOp)):
        value = op.inputs[0]
    return value


def _is_read_from(update: Value, source: Value) -> bool:
    """Whether ops that XLA fuses into one loop lead from `source` to `update`, or may."""
    seen, pending = {update}, [update]
    while pending and source not in seen and len(seen) < budgets.VALUES_ABOVE_AN_UPDATE:
        op = producer(pending.pop())
        if op is not None and isinstance(op, (*MOVEMENTS, hlo.ElementwiseOp)):
            pending += (x for x in op.inputs if x not in seen)
            seen.update(op.inputs)
    return source in seen or bool(pending)
