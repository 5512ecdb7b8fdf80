"""Layers that are not linear."""

from typing import ClassVar

from xdsl.irdl import irdl_op_definition, prop_def

from qdq_dialect.builtin.attributes import BoolAttr, FloatAttr, I64Array, IntAttr
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.sums import AffineOp
from qdq_dialect.ir import Op, ops_of
from qdq_dialect.stablehlo import BinaryOp


@irdl_op_definition
class ChainOp(FusedOp):
    """Elementwise ops on one or two quantized operands and constants, with few enough inputs for a table."""

    name = "qdq.chain"


@irdl_op_definition
class MixedOp(FusedOp):
    """One binary op on storage types that the specification does not let it mix, such as `ui16` over `i8`."""

    name = "qdq.mixed"

    @property
    def binary(self) -> Op:
        return next(op for op in ops_of(self.body.block) if isinstance(op, BinaryOp))


@irdl_op_definition
class SoftmaxOp(FusedOp):
    """The operands are quantized scores and biases, then the integers or booleans that its masks are made of."""

    name = "qdq.softmax"
    SLACK_STEPS: ClassVar[int] = 1

    dimensions = prop_def(I64Array)
    # The position in the region of the op that gives the scaled and masked scores.
    logits = prop_def(IntAttr)


@irdl_op_definition
class NormOp(AffineOp):
    """The one term is `d / sqrt(max(mean(d * d) + epsilon, floor))`, with means along `dimensions`.

    `d` is the first operand, less its mean if `centered`. So this is a layer, an RMS or an L2 normalization.
    """

    name = "qdq.norm"
    SLACK_STEPS: ClassVar[int] = 1

    dimensions = prop_def(I64Array)
    centered = prop_def(BoolAttr)
    epsilon = prop_def(FloatAttr)
    floor = prop_def(FloatAttr)
