"""A target is a list of extra patterns. It changes the form of the output, and never its values."""

from typing import Any, Literal

from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.lowering.tables import SmallTable
from qdq_passes.rewriting import Lowering
from qdq_passes.targets import products as tuned
from qdq_passes.targets.pooling import PoolBySlices

Target = Literal["portable", "xla-cpu", "iree-cpu"]

_XLA_PRODUCTS = (tuned.PatchesAndDot(), tuned.OneBatchDimension())
TARGETS: dict[str, list[Lowering[Any]]] = {
    "portable": [],
    "xla-cpu": [
        SmallTable(),
        PoolBySlices(),
        *_XLA_PRODUCTS,
        tuned.ProductOfBytes(*_XLA_PRODUCTS),
        tuned.ShiftedMultiplyAdds(),
        tuned.MultiplyAndReduceUnlessConstant(),
    ],
    "iree-cpu": [
        SmallTable(),
        tuned.PatchesAndDot(),
        tuned.CenteredHalves(),
        tuned.ShiftedMultiplyAdds(),
        tuned.MultiplyAndReduce(),
    ],
}


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise Error(f"unknown target '{target}'{suggestion(target, TARGETS)}")
