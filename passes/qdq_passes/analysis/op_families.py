"""Ops by what they do with quantized values."""

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import CallOp, FuncOp, ReturnOp
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import Element
from qdq_dialect.ir import Op, element_of, quantized
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import Contraction, TakesQuantizedWeights
from qdq_passes.analysis.movement import MOVEMENTS

QDQ_OPS = (hlo.UniformQuantizeOp, hlo.UniformDequantizeOp)
"""The ops that lead into and out of quantized types."""

COMPUTING: tuple[type[Op], ...] = (
    *(hlo.ElementwiseOp, Contraction, TakesQuantizedWeights, hlo.CholeskyOp, hlo.TriangularSolveOp),
    *(hlo.BatchNormInferenceOp, hlo.BatchNormTrainingOp, hlo.BatchNormGradOp),
)
"""On quantized values these mean: dequantize, compute in float, quantize."""

MOVING: tuple[type[Op], ...] = (
    *MOVEMENTS,
    hlo.CollectiveBroadcastOp,
    hlo.CollectivePermuteOp,
    hlo.SetDimensionSizeOp,
)
"""Every quantized operand of these is data for their one result. Only a `collective_broadcast` may have more."""

PASSING_ON = (
    *(FuncOp, CallOp, ReturnOp, hlo.CompositeOp, hlo.CustomCallOp, hlo.ReturnOp),
    *(hlo.IfOp, hlo.CaseOp, hlo.WhileOp, hlo.MapOp, hlo.SortOp, hlo.AsyncStartOp, hlo.AsyncDoneOp),
    *(hlo.TupleOp, hlo.GetTupleElementOp, hlo.GetDimensionSizeOp),
    *(hlo.InfeedOp, hlo.OutfeedOp, hlo.SendOp, hlo.RecvOp),
    UnknownOp,
)
"""These hand whole values to a region, a callee or another device."""

CONTROL_FLOW = (hlo.WhileOp, hlo.IfOp, hlo.CaseOp)
"""Their regions hold parts of the program, and may use values from outside."""

REDUCTIONS = (hlo.ReduceOp, hlo.ReduceWindowOp)

COMBINING = (
    *(*REDUCTIONS, hlo.ScatterOp, hlo.SelectAndScatterOp),
    *(hlo.AllReduceOp, hlo.CollectiveReduceOp, hlo.ReduceScatterOp),
)
"""These convert elements to the types of a body, and combine them with it."""


def combining_body(op: Op) -> Block:
    """The body of one of the `COMBINING` ops."""
    return op.regions[-1].block


def combined_operands(op: Op) -> dict[int, int]:
    """For each operand whose elements the body combines, the index of the result that it goes into."""
    count, positions = len(op.outputs), range(len(op.inputs))
    if isinstance(op, hlo.ScatterOp):  # the inputs, the indices, then the updates
        return {i: i % (count + 1) for i in positions if i != count}
    if isinstance(op, hlo.SelectAndScatterOp):  # its first operand is only compared
        positions = positions[1:]
    if isinstance(op, hlo.CollectiveReduceOp):  # a last operand may hold the roots
        positions = positions[:count]
    return {i: i % count for i in positions}


def body_element(op: Op, result: int) -> Element:
    """The type in which the body combines the elements that go into a result. A collective has one for them all."""
    arguments = combining_body(op).args
    return element_of(arguments[result % (len(arguments) // 2)])


def rounded_operands(op: Op) -> dict[int, QuantizedType]:
    """The operands whose values change as they are converted to the body's quantized type, each with that type."""
    if not isinstance(op, COMBINING):
        return {}
    found = {}
    for index, result in combined_operands(op).items():
        source, inside = quantized(op.inputs[index]), body_element(op, result)
        if source is not None and isinstance(inside, QuantizedType) and not _holds_every_value(inside, source):
            found[index] = inside
    return found


def _holds_every_value(wide: QuantizedType, narrow: QuantizedType) -> bool:
    """Whether both have one scale, the same, and the range of `wide` covers that of `narrow`."""
    if wide.is_per_axis or narrow.is_per_axis or wide.scale != narrow.scale:
        return False
    shift = wide.zero_point - narrow.zero_point
    return wide.storage_min <= narrow.storage_min + shift and narrow.storage_max + shift <= wide.storage_max
