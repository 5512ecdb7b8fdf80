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


class LayerKind(StrEnum):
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


_FUSED_KINDS: dict[type[Op], LayerKind] = {
    fused.ContractOp: LayerKind.CONTRACTION,
    fused.BlockContractOp: LayerKind.CONTRACTION,
    fused.SoftmaxOp: LayerKind.SOFTMAX,
    fused.NormOp: LayerKind.NORM,
    fused.SumOp: LayerKind.SUM,
    fused.PoolOp: LayerKind.POOL,
    fused.ChainOp: LayerKind.FUNCTION,
    fused.MixedOp: LayerKind.FUNCTION,
}


def kind_by_itself(op: Op) -> LayerKind:
    """The kind of a layer that is `op` alone."""
    if isinstance(op, Contraction):
        return LayerKind.CONTRACTION
    if moves_data(op) or chooses_elements(op) or isinstance(op, (*CHOICES, hlo.SortOp)):
        return LayerKind.CHOICE
    if isinstance(op, POOLING):
        return LayerKind.POOL
    if isinstance(op, hlo.AddOp | hlo.SubtractOp | hlo.NegateOp):
        return LayerKind.SUM
    return LayerKind.FUNCTION if is_elementwise(op) else _FUSED_KINDS.get(type(op), LayerKind.OTHER)


def layer_kind_of(op: Op) -> LayerKind | None:
    """The kind of layer that an op of a grouped program is: a fused op, a contraction, or a quantized op that rounds.

    It is `None` for any other op, such as a conversion or data movement. Attention is found by `attention_dots`.
    """
    if isinstance(op, fused.FusedOp | Contraction):
        return kind_by_itself(op)
    if len(op.outputs) != 1 or not quantized(op.output) or chooses_elements(op):
        return None
    is_conversion = isinstance(op, hlo.UniformQuantizeOp | hlo.ConvertOp)
    return kind_by_itself(op) if isinstance(op, (hlo.ElementwiseOp, *POOLING)) and not is_conversion else None
