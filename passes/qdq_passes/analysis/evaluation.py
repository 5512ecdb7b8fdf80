"""Computing at compile time: a list of ops, run on the interpreter."""

from collections.abc import Iterable, Mapping

from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value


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
