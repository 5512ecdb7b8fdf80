"""Sums of tensors, and sums and products within one."""

import numpy as np
from xdsl.irdl import irdl_op_definition

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.epilogue import EpilogueOp
from qdq_dialect.ir import Op, ops_of, quantized
from qdq_dialect.stablehlo.constant_values import real_number

POOLING = (hlo.ReduceOp, hlo.ReduceWindowOp, hlo.ScatterOp)
NEUTRAL_ELEMENTS: dict[type[Op], int] = {hlo.AddOp: 0, hlo.MultiplyOp: 1}


def pooled_axis(op: Op, axis: int) -> int | None:
    """The dimension of the result that `axis` becomes, if a `reduce` or `reduce_window` leaves it alone."""
    if not isinstance(op, hlo.ReduceWindowOp):
        summed = op.get("dimensions")
        return None if axis in summed else axis - sum(dim < axis for dim in summed)
    window = op.window
    steps = (op.window_dimensions.data, window.strides, window.base_dilations)
    return axis if all(step[axis] == 1 for step in steps) and window.padding[axis] == (0, 0) else None


@irdl_op_definition
class SumOp(EpilogueOp):
    """The terms of the epilogue are the operands, quantized or integer: a residual add, or the division of a mean."""

    name = "qdq.sum"

    def _check_layer(self) -> None:
        self._check_quantized("the result", self.output)
        self._check_epilogue()
        count = len(self.epilogue.factors)
        for index, term in enumerate(self.inputs[:count]):
            self._check_result_shape(f"term {index}", term)
            if not is_discrete(term):
                self._check_quantized(f"term {index}", term)
        self._check_epilogue_against_region(self.body.block.args[:count])


@irdl_op_definition
class PoolOp(FusedOp):
    """A `reduce`, `reduce_window` or `scatter` that adds or multiplies quantized elements, and rounds once.

    The operands are the data, or those of the scatter. A reduction starts from zero, or from one if it multiplies.
    A scatter may also subtract its updates.
    """

    name = "qdq.pool"

    @property
    def reduction(self) -> Op:
        return next(op for op in self.source_ops if isinstance(op, POOLING))

    @property
    def combiner(self) -> type[Op]:
        """`AddOp`, `SubtractOp` or `MultiplyOp`."""
        return type(ops_of(self.reduction.regions[0].block)[0])

    @property
    def SLACK_STEPS(self) -> int:
        """A product goes through logarithms."""
        return 1 if self.combiner is hlo.MultiplyOp else 0

    def _check_layer(self) -> None:
        if sum(isinstance(op, POOLING) for op in self.source_ops) != 1:
            raise self.fault("", "its region must hold one reduce, reduce_window or scatter")
        reduction = self.reduction
        body = reduction.regions[0].block
        first, *rest = ops_of(body)
        combines_arguments = set(first.inputs) == set(body.args) and [op.inputs for op in rest] == [first.outputs]
        is_scatter = isinstance(reduction, hlo.ScatterOp)
        subtracts_updates = is_scatter and self.combiner is hlo.SubtractOp and first.inputs == body.args
        if not (self.combiner in NEUTRAL_ELEMENTS or subtracts_updates) or not combines_arguments:
            raise self.fault("", f"its {reduction.mnemonic} must add or multiply its two arguments")
        read = reduction.inputs if is_scatter else reduction.inputs[:1]
        if list(map(self._argument_behind, read)) != list(range(len(self.inputs))):
            raise self.fault("", f"its {reduction.mnemonic} must read the operands, in order")
        if not is_scatter and real_number(reduction.inputs[1]) != NEUTRAL_ELEMENTS[self.combiner]:
            raise self.fault("", f"its {reduction.mnemonic} must start from {NEUTRAL_ELEMENTS[self.combiner]}")
        for data in self.inputs[::2]:
            self._check_quantized("the data", data, per_tensor=is_scatter)
        self._check_quantized("the result", self.output)
        source, result = quantized(self.inputs[-1]), quantized(self.output)
        if source and result and source.axis is not None:
            axis = pooled_axis(reduction, source.axis)
            if axis is None or axis != result.axis or not np.array_equal(source.scales, result.scales):
                raise self.fault("", "the result must keep the axis and the scales of data that is quantized per axis")
        self._check_ends_in(reduction)
