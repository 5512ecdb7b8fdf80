"""Layer, group, RMS and L2 normalization."""

from math import inf, prod
from typing import ClassVar

import numpy as np
from xdsl.irdl import irdl_op_definition, prop_def

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import BoolAttr, FloatAttr, I64Array
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.fused.affine import affine_form, may_be_affine
from qdq_dialect.fused.epilogue import Epilogue, EpilogueOp, are_close
from qdq_dialect.ir import Op, Value, producer, shape_of
from qdq_dialect.stablehlo.constant_values import is_constant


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
        self._check_sums()
        self._check_epilogue()
        if len(self.epilogue.factors) != 1:
            raise self.fault("", f"the epilogue has {len(self.epilogue.factors)} factors for 1 term")
        self._check_limits()

    def _check_sums(self) -> None:
        sums = [op for op in self.source_ops if isinstance(op, hlo.ReduceOp)]
        counts = {prod(shape_of(op.inputs[0])[dim] for dim in op.dimensions.data) for op in sums}
        if counts != {self.count}:
            raise self.fault("", f"its region must sum rows of {self.count} elements, not of {sorted(counts)}")
        if any(isinstance(op, hlo.TransposeOp) for op in self.source_ops):
            return
        shape = shape_of(self.output)
        for op in sums:
            differing = set(op.dimensions.data) ^ set(self.dimensions.data)
            if shape_of(op.inputs[0]) == shape and any(shape[dim] != 1 for dim in differing):
                raise self.fault("", f"its region must sum along {list(self.dimensions.data)}")

    def _check_limits(self) -> None:
        """The region's last ops give the limits. Its factor and bias may be spread over all of it."""
        value = self.returned
        last = producer(value)
        if isinstance(last, hlo.ReshapeOp):  # into groups
            value = last.operand
        term, ops = _affine_tail(value)
        with np.errstate(all="ignore"):
            form = affine_form(value, ops, [term])
        if form is None:
            raise self.fault("", "its region does not end in factors, a bias and a clamp")
        stated, found = self.epilogue, Epilogue.of(form)
        for name, limit, actual in (("low", stated.low, found.low), ("high", stated.high, found.high)):
            if not are_close(limit.ravel(), actual.ravel()):
                raise self.fault("", f"the epilogue's {name} is not that of its region")


def _affine_tail(value: Value) -> tuple[Value, list[Op]]:
    """The value from which affine ops with constants make `value`, and those ops in order."""
    ops: list[Op] = []
    op = producer(value)
    while op is not None and may_be_affine(op):
        variables = [x for x in op.inputs if not is_constant(x)]
        if len(variables) != 1:
            break
        ops.append(op)
        (value,) = variables
        op = producer(value)
    return value, ops[::-1]
