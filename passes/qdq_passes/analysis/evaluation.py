"""Computing at compile time: a list of ops, run on the interpreter."""

from collections.abc import Iterable, Mapping

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_passes.analysis import budgets

_NEVER_COMPUTED = (hlo.WhileOp, hlo.CustomCallOp)


def evaluate_ops(ops: Iterable[Op], given: Mapping[Value, Array] | None = None) -> dict[Value, Array]:
    """The results of `ops`, each of which reads only `given` values and the results of those before it.

    An op whose results are given is skipped.
    """
    from qdq_dialect.interpreter import evaluate  # slow to load, and most programs never need it

    arrays = dict(given or {})
    for op in ops:
        if not all(result in arrays for result in op.outputs):
            arrays.update(zip(op.outputs, evaluate(op, [arrays[x] for x in op.inputs]), strict=True))
    return arrays


def constant_ops(module: ModuleOp, but: tuple[type[Op], ...] = ()) -> dict[Op, list[Op]]:
    """Each op that depends on no argument and can be computed now, with the ops that give its operands."""
    feeders: dict[Op, list[Op]] = {}
    for op in walk(module):
        sources = [source for source in map(producer, op.inputs) if source is not None and source in feeders]
        if len(sources) < len(op.inputs) or isinstance(op, (*but, *_NEVER_COMPUTED)):
            continue
        if not any(value.type.has_quantized for value in op.outputs) and is_computable(
            op, budgets.PRECOMPUTED_ELEMENTS
        ):
            feeders[op] = sources
    return feeders


def is_computable(op: Op, most_elements: int) -> bool:
    """Whether `op` may be run at compile time: it has no effect, and results of up to `most_elements` each."""
    from qdq_dialect.interpreter import can_evaluate  # slow to load

    types = [value.type for value in op.outputs]
    if not all(isinstance(type, TensorType) and 0 <= type.size <= most_elements for type in types):
        return False
    return bool(types) and not op.has_effects and can_evaluate(op)
