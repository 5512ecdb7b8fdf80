"""What IREE's workarounds share."""

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, Value, producer, users
from qdq_passes.rewriting import Builder, Expr

IREE_3_14 = "IREE 3.14.0"


def rebuilt(op: Op, operands: Sequence[Expr | Value], build: Builder) -> Expr:
    """The one result of `op`, computed from other operands."""
    return build.expr(build.like(op, operands, [op.output.type]).output)


def comes_from_barrier(value: Value) -> bool:
    return isinstance(producer(value), hlo.OptimizationBarrierOp)


def goes_into_barrier(value: Value) -> bool:
    """Whether barriers alone read `value`."""
    return all(isinstance(user, hlo.OptimizationBarrierOp) for user in users(value))
