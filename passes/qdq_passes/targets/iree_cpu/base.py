"""What IREE's workarounds share."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Value, producer, users

IREE_3_14 = "IREE 3.14.0"


def comes_from_barrier(value: Value) -> bool:
    return isinstance(producer(value), hlo.OptimizationBarrierOp)


def goes_into_barrier(value: Value) -> bool:
    """Whether barriers alone read `value`."""
    return all(isinstance(user, hlo.OptimizationBarrierOp) for user in users(value))
