"""The kinds of layer."""

from __future__ import annotations

from enum import StrEnum

from qdq_dialect import fused
from qdq_dialect import stablehlo as hlo
from qdq_dialect.fused.sums import POOLING
from qdq_dialect.ir import Op, quantized
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.movement import moves_data
from qdq_passes.layers.chains import CHOICES, is_elementwise
from qdq_passes.layers.pools import chooses_elements


class Kind(StrEnum):
    CONTRACTION = "contraction"
    """A dot or a convolution, with its epilogue."""
    ATTENTION = "attention"
    """Either of the two dots around a softmax, with its epilogue."""
    SOFTMAX = "softmax"
    NORM = "norm"
    SUM = "sum"
    """Of tensors, with constant factors, a bias and a clamp."""
    POOL = "pool"
    """A sum or a product within one tensor."""
    FUNCTION = "function"
    """Any other elementwise ops."""
    CHOICE = "choice"
    """Each element of the result is one of an operand: data movement, a select, a maximum or a sort."""
    OTHER = "other"


_FUSED_KINDS: dict[type[Op], Kind] = {
    fused.ContractOp: Kind.CONTRACTION,
    fused.SoftmaxOp: Kind.SOFTMAX,
    fused.NormOp: Kind.NORM,
    fused.SumOp: Kind.SUM,
    fused.PoolOp: Kind.POOL,
    fused.ChainOp: Kind.FUNCTION,
    fused.MixedOp: Kind.FUNCTION,
}


def kind_by_itself(op: Op) -> Kind:
    """The kind of a layer that is `op` alone."""
    if isinstance(op, Contraction):
        return Kind.CONTRACTION
    if moves_data(op) or chooses_elements(op) or isinstance(op, (*CHOICES, hlo.SortOp)):
        return Kind.CHOICE
    if isinstance(op, POOLING):
        return Kind.POOL
    if isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.NegateOp):
        return Kind.SUM
    return Kind.FUNCTION if is_elementwise(op) else _FUSED_KINDS.get(type(op), Kind.OTHER)


def kind_of(op: Op) -> Kind | None:
    """The kind of layer that an op of a grouped program is: a fused op, a contraction, or a quantized op that rounds.

    It is `None` for any other op, such as a conversion or data movement. Attention is found by `attention_dots`.
    """
    if isinstance(op, fused.FusedOp | Contraction):
        return kind_by_itself(op)
    if len(op.outputs) != 1 or not quantized(op.output) or chooses_elements(op):
        return None
    is_conversion = isinstance(op, hlo.UniformQuantizeOp | hlo.ConvertOp)
    return kind_by_itself(op) if isinstance(op, (hlo.ElementwiseOp, *POOLING)) and not is_conversion else None
