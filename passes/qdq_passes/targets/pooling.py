"""Max and min pooling as slices, for back ends whose `reduce_window` is a slow loop."""

from functools import reduce

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import element_of, shape_of, terminator
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.lowering.operands import all_quantized
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering


class PoolBySlices(Lowering[hlo.ReduceWindowOp, int]):
    """The extreme of a window is the extreme along each of its dimensions in turn."""

    root = hlo.ReduceWindowOp
    benefit = Benefit.TARGET

    def match(self, op: hlo.ReduceWindowOp) -> int | Declined:
        """Finds the stored initial value."""
        if reducer_of(op) not in (hlo.MaximumOp, hlo.MinimumOp):
            return Declined("the body is not one maximum or minimum")
        values = (*op.inputs, op.output, *op.body.block.args, *terminator(op.body.block).inputs)
        found = all_quantized(values)
        if isinstance(found, Declined):
            return found
        if any(element is not element_of(op.output) for element in found):
            return Declined("the types differ")
        if min(shape_of(op.inputs[0]) + shape_of(op.output), default=0) <= 0:
            return Declined("a size is dynamic or zero")
        if sum(size for size in op.window_dimensions.data if size > 1) > budgets.POOLING_SLICES:
            return Declined("the window would be too many slices")
        initial = constant_number(op.inputs[1])
        return Declined("the initial value is not a constant") if initial is None else int(initial)

    def rewrite(self, op: hlo.ReduceWindowOp, initial: int, build: ConversionBuilder) -> Expr:
        window, is_max = op.window, reducer_of(op) is hlo.MaximumOp
        low, high = zip(*window.padding, strict=True)
        pooled = build.stored(op.inputs[0]).pad(initial, low, high, [step - 1 for step in window.base_dilations])
        for dim, size in enumerate(shape_of(op.output)):
            stride, firsts = window.strides[dim], range(op.window_dimensions.data[dim])
            starts = [first * window.window_dilations[dim] for first in firsts]
            seen = [pooled.slice_along(dim, start, start + (size - 1) * stride + 1, stride) for start in starts]
            pooled = reduce(Expr.maximum if is_max else Expr.minimum, seen)
        element = pooled.element
        return pooled.clamp(initial, element.max) if is_max else pooled.clamp(element.min, initial)
