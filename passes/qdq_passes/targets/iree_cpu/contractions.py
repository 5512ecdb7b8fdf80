"""Barriers around the integer dots and convolutions that IREE would fuse into kernels that it gets wrong."""

from collections.abc import Iterator

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.ir import Value, producer, shape_of, type_of, users
from qdq_dialect.stablehlo.constant_values import constant_chain, constant_number
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis import budgets
from qdq_passes.analysis.movement import moves_data, reducer_of
from qdq_passes.lowering.contraction.forms import is_depthwise
from qdq_passes.rewriting import Benefit, Builder, Declined, Expr
from qdq_passes.rewriting.patterns import Workaround
from qdq_passes.targets.iree_cpu.base import IREE_3_14, comes_from_barrier, goes_into_barrier, rebuilt

_NOT_INTEGER = Declined("it is not in integers")
_HAS_BARRIER = Declined("it has its barrier")


def _is_integer(op: Contraction) -> bool:
    return all(type_of(value).stored.is_integer for value in (*op.inputs, op.output))


class IsolateBatchedDot(Workaround[hlo.DotGeneralOp, None]):
    """In attention, IREE fuses the packing for a dot into the softmax's reductions, and overruns its stack."""

    root = hlo.DotGeneralOp
    needed_by = IREE_3_14

    def match(self, op: hlo.DotGeneralOp) -> Declined | None:
        if not _is_integer(op):
            return _NOT_INTEGER
        is_computed = all(producer(operand) and not constant_chain(operand) for operand in op.inputs)
        if not (op.dimensions.lhs_batching_dimensions and is_computed):
            return Declined("it is not a batched dot of two computed operands")
        return _HAS_BARRIER if all(map(comes_from_barrier, op.inputs)) else None

    def rewrite(self, op: hlo.DotGeneralOp, found: None, build: Builder) -> Expr:
        return rebuilt(op, [build.expr(operand).barrier() for operand in op.inputs], build).barrier()


class IsolateRowDot(Workaround[hlo.DotGeneralOp, None]):
    """A dot with a vector or with ones gives one number for each row, as the sums for a zero point do.

    IREE fuses it with the packing for another dot or with the broadcast of its result, and miscomputes or refuses it.
    """

    root = hlo.DotGeneralOp
    needed_by = IREE_3_14

    def match(self, op: hlo.DotGeneralOp) -> Declined | None:
        if not _is_integer(op):
            return _NOT_INTEGER
        columns = [dim for dim in op.geometry.rhs.kept if dim not in op.dimensions.rhs_batching_dimensions]
        is_vector = all(shape_of(op.rhs)[dim] == 1 for dim in columns)
        if not (is_vector or constant_number(op.rhs) == 1):
            return Declined("the rhs is neither a vector nor ones")
        return _HAS_BARRIER if goes_into_barrier(op.output) else None

    def rewrite(self, op: hlo.DotGeneralOp, found: None, build: Builder) -> Expr:
        return rebuilt(op, op.inputs, build).barrier()


class IsolateRowSum(Workaround[hlo.ReduceOp, None]):
    """IREE fuses the sum of a dot's operand with the packing for the dot, and miscomputes it or overruns its stack."""

    root = hlo.ReduceOp
    needed_by = IREE_3_14

    def match(self, op: hlo.ReduceOp) -> Declined | None:
        if reducer_of(op) is not hlo.AddOp or not type_of(op.output).stored.is_integer:
            return Declined("it is not a sum of integers")
        # The operand is widened, and may be centered, before it is summed.
        summed = op.inputs[0]
        for kinds in ((hlo.AddOp, hlo.SubtractOp), hlo.ConvertOp):
            source = producer(summed)
            summed = source.inputs[0] if isinstance(source, kinds) else summed
        if not any(isinstance(user, hlo.DotGeneralOp) for user in users(summed)):
            return Declined("no dot takes what it sums")
        return None

    def rewrite(self, op: hlo.ReduceOp, found: None, build: Builder) -> Expr:
        return rebuilt(op, [build.expr(op.inputs[0]).barrier(), op.inputs[1]], build).barrier()


class IsolateDepthwiseConvolution(Workaround[hlo.ConvolutionOp, None]):
    """IREE miscomputes a depthwise convolution with operands narrower than its result, and looks through converts."""

    root = hlo.ConvolutionOp
    benefit = Benefit.INTEGER + 1  # its barriers serve for a pad too
    needed_by = IREE_3_14

    def match(self, op: hlo.ConvolutionOp) -> Declined | None:
        if not _is_integer(op):
            return _NOT_INTEGER
        if not is_depthwise(op):
            return Declined("it is not depthwise")
        wide = type_of(op.output).stored
        is_isolated = all(comes_from_barrier(operand) and type_of(operand).stored is wide for operand in op.inputs)
        return _HAS_BARRIER if is_isolated else None

    def rewrite(self, op: hlo.ConvolutionOp, found: None, build: Builder) -> Expr:
        wide = type_of(op.output).stored
        return rebuilt(op, [build.expr(operand).to(wide).barrier() for operand in op.inputs], build)


class IsolateUnsignedOperands(Workaround[Contraction, None]):
    """IREE widens the unsigned operands of a product as signed ones, and looks through converts."""

    root = Contraction
    benefit = Benefit.INTEGER - 1  # the barriers of the others serve too
    needed_by = IREE_3_14

    def match(self, op: Contraction) -> Declined | None:
        if not _is_integer(op):
            return _NOT_INTEGER
        narrow = (x for operand in op.inputs for x in _types_behind(operand) if x.bits < type_of(op.output).stored.bits)
        return None if any(x.is_unsigned for x in narrow) else Declined("no operand is widened from unsigned integers")

    def rewrite(self, op: Contraction, found: None, build: Builder) -> Expr:
        operands = list(map(build.expr, op.inputs))
        if any(x.element.is_unsigned for x in operands):
            operands = [x.to(type_of(op.output).stored) for x in operands]
        return rebuilt(op, [x.barrier() for x in operands], build)


def _types_behind(value: Value) -> Iterator[ScalarType]:
    """The element type of `value`, and those that it had before any converts and data movement."""
    for _ in range(budgets.MOVES_IN_A_LAYER):
        yield type_of(value).stored
        op = producer(value)
        if op is None or not (isinstance(op, hlo.ConvertOp) or moves_data(op)):
            return
        value = op.inputs[0]


class IsolatePaddedConvolution(Workaround[hlo.ConvolutionOp, None]):
    """IREE fuses a quantize, a pad and a convolution into one kernel, which is past its stack limit."""

    root = hlo.ConvolutionOp
    needed_by = IREE_3_14

    def match(self, op: hlo.ConvolutionOp) -> Declined | None:
        if not _is_integer(op):
            return _NOT_INTEGER
        return None if isinstance(producer(op.lhs), hlo.PadOp) else Declined("the lhs does not come from a pad")

    def rewrite(self, op: hlo.ConvolutionOp, found: None, build: Builder) -> Expr:
        return rebuilt(op, [build.expr(op.lhs).barrier(), op.rhs], build)
