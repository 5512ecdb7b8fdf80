"""Layer, group, RMS and L2 normalization."""

from math import inf, prod
from typing import ClassVar

import numpy as np
from xdsl.irdl import irdl_op_definition, prop_def

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import BoolAttr, FloatAttr, I64Array
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.fused.epilogue import EpilogueOp
from qdq_dialect.ir import shape_of


@irdl_op_definition
class NormOp(EpilogueOp):
    """The one term of the epilogue is `d / sqrt(max(mean(d * d) + epsilon, floor))`, with means along `dimensions`.

    `d` is the first operand, less its mean if `centered`. A group norm has its groups as a dimension of their own.
    """

    name = "qdq.norm"
    SLACK_STEPS: ClassVar[int] = 1

    dimensions = prop_def(I64Array)
    centered = prop_def(BoolAttr)
    epsilon = prop_def(FloatAttr)
    floor = prop_def(FloatAttr)

    @property
    def count(self) -> int:
        """The elements of one row."""
        return prod(shape_of(self.output)[dim] for dim in self.dimensions.data)

    def _check_layer(self) -> None:
        self._check_quantized("the operand", self.inputs[0], per_tensor=True)
        self._check_quantized("the result", self.output)
        self._check_result_shape("the operand", self.inputs[0])
        self._check_row_dimensions(self.dimensions.data)
        if any(shape_of(self.output)[dim] in (0, DYNAMIC) for dim in self.dimensions.data):
            raise self.fault("", "the size of a row must be static, and not zero")
        if not (0 <= self.epsilon.data < inf and 0 <= self.floor.data < inf):
            raise self.fault("", "epsilon and floor must be finite, and not negative")
        sums = [op for op in self.source_ops if isinstance(op, hlo.ReduceOp)]
        counts = {prod(shape_of(op.inputs[0])[dim] for dim in op.dimensions.data) for op in sums}
        if counts != {self.count}:
            raise self.fault("", f"its region must sum rows of {self.count} elements, not of {sorted(counts)}")
        self._check_epilogue()
        if len(self.epilogue.factors) != 1:
            raise self.fault("", f"the epilogue has {len(self.epilogue.factors)} factors for 1 term")
        is_clamped = not (np.isneginf(self.epilogue.low).all() and np.isposinf(self.epilogue.high).all())
        clamps = (hlo.MaximumOp, hlo.MinimumOp, hlo.ClampOp)
        if is_clamped and not any(isinstance(op, clamps) for op in self.source_ops):
            raise self.fault("", "the epilogue has a clamp, and its region has none")
